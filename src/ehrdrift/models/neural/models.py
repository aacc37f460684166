"""The networks as Models. Each shows only how it differs from the others."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.cohorts.cohort import Index
from ehrdrift.errors import StudyError
from ehrdrift.features.block import Block
from ehrdrift.features.sequences import SequenceEncoder
from ehrdrift.models.base import Encoder, Ensemble, Model, Tuning
from ehrdrift.models.examples import Examples
from ehrdrift.models.neural import branches, loop
from ehrdrift.models.neural.deferred import Deferred, SequenceRows
from ehrdrift.models.neural.inputs import Inputs
from ehrdrift.models.neural.network import Network
from ehrdrift.registry import ALGORITHMS, load
from ehrdrift.study.networks import NetworkParams, network_params
from ehrdrift.threads import job_threads

MOST_WEIGHTS_TOGETHER = 200_000_000  # about 4 GB, with their gradients and Adam's state


class Perceptron(Model):
    """Dense layers on sparse input. It takes sequences flattened, as the boosters do."""

    networks: list[Network]
    tuning: Tuning | None = None
    ensemble: Ensemble | None = None

    @property
    def params(self) -> NetworkParams:
        params = network_params(self.settings.type, self.settings.params)
        rate = params.learning_rate * (self.tuning.rate_factor if self.tuning else 1)
        return params.model_copy(update={"learning_rate": rate})

    @property
    def stops_early(self) -> bool:
        return bool(self.params.patience)

    def join(self, groups: Sequence[Any]) -> Inputs:
        sequences = [group for group in groups if isinstance(group, SequenceRows)]
        static = [group for group in groups if not isinstance(group, SequenceRows)]
        static = static or [csr_matrix((len(sequences[0].rows), 0), dtype=np.float32)]
        return Inputs(super().join(static), sequences)

    def build(self, inputs: Inputs, log_odds: float, members: int) -> Network:
        depth = self.params.depth or 2
        return Network(inputs.static.shape[1], [], depth, self.params, log_odds, members)

    def fit(self, training: Examples, validation: Examples | None) -> None:
        ensemble = self.ensemble or Ensemble(range(1))
        seeds = [self.seed + number for number in ensemble.seeds]
        together = self.most_together(training.features)
        networks, self.validation_losses = [], []
        for first in range(0, len(seeds), together):
            own, objective = seeds[first : first + together], load(ALGORITHMS[ensemble.algorithm])
            with self._running(own[0]):
                with torch.device(self.device):
                    network = self._starting_network(training, len(own)).to(self.device)
                losses = loop.train(
                    network, training, validation, self.params, own, objective(ensemble.strength)
                )
            networks.append(network.cpu())
            self.validation_losses += list(losses.T)
        self.networks = networks

    def most_together(self, inputs: Inputs) -> int:
        """One small network leaves a GPU idle. A CPU gains nothing, and would lose its cache."""
        if self.device == "cpu" or inputs.branches:
            return 1
        return max(MOST_WEIGHTS_TOGETHER // (inputs.static.shape[1] * self.params.width), 1)

    def predict(self, features: Inputs) -> NDArray[np.floating]:
        # In single precision a score's last bits depend on its place in the batch. That would
        # break the ties between equal rows, and so move the AUROC of a group with few values.
        with self._running(self.seed):
            exact = (deepcopy(each).to(self.device, torch.float64) for each in self.networks)
            scores = torch.cat([loop.logits(each, features) for each in exact]).float().cpu()
        return (scores if self.ensemble else scores[0]).numpy()

    def fine_tuning(self, tuning: Tuning, seed: int) -> Self:
        model = copy(self)
        model.tuning, model.seed = tuning, seed
        return model

    def as_ensemble(self, ensemble: Ensemble) -> Self:
        model = copy(self)
        model.ensemble = ensemble
        return model

    def _starting_network(self, training: Examples, members: int) -> Network:
        if self.tuning is None:
            labels = np.ma.masked_invalid(training.labels)
            rate = float(np.ma.average(labels, weights=training.weights))
            return self.build(training.features, math.log(rate / (1 - rate)), members)
        [network] = deepcopy(self.networks)
        for layer in network.early_layers:
            layer.requires_grad_(not self.tuning.freeze)
        return network

    @contextmanager
    def _running(self, seed: int) -> Iterator[None]:
        if self.device == "cuda" and not torch.cuda.is_available():
            raise StudyError(
                f"device: torch {torch.__version__} finds no CUDA device. Set `device: cpu`, or "
                "run a CUDA build of torch on a machine with a GPU."
            )
        torch.set_num_threads(job_threads())
        with torch.random.fork_rng([0] if self.device == "cuda" else []):
            torch.manual_seed(seed)
            yield


class SequenceNetwork(Perceptron):
    """Sequences pass through branches, and join the other groups at one dense layer."""

    branch: type[branches.Branch]

    def fit_encoder(self, block: Block, rows: Index) -> Encoder:
        if block.steps:
            return Deferred(SequenceEncoder.fit(block, rows))
        return super().fit_encoder(block, rows)

    def build(self, inputs: Inputs, log_odds: float, members: int) -> Network:
        shapes = inputs.channels_by_steps.items()
        built = [self.branch(steps, channels, self.params) for steps, channels in shapes]
        return Network(inputs.static.shape[1], built, 1, self.params, log_odds, members)


class GRU(SequenceNetwork):
    branch = branches.Recurrent


class CNN(SequenceNetwork):
    branch = branches.Convolutional


class ATCN(SequenceNetwork):
    branch = branches.AttentiveConvolutional


class ATRN(SequenceNetwork):
    branch = branches.AttentiveRecurrent
