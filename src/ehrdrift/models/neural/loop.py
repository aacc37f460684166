"""The one training loop: Adam on an objective, stopped early on the validation rows' log loss.

It and the modules that it imports need only torch, NumPy and SciPy.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ehrdrift.errors import StudyError
from ehrdrift.models.examples import Examples
from ehrdrift.models.neural.adam import Adam
from ehrdrift.models.neural.inputs import Inputs, Places
from ehrdrift.models.neural.network import Network
from ehrdrift.models.neural.objectives import ERM, Seen

if TYPE_CHECKING:
    from ehrdrift.study.networks import NetworkParams

MOST_EPOCHS, EPOCHS_WITHOUT_VALIDATION = 200, 20
SMALLEST_BATCH, LARGEST_BATCH, FEWEST_BATCHES = 32, 256, 16


def train(
    network: Network,
    training: Examples,
    validation: Examples | None,
    params: "NetworkParams",
    seeds: Sequence[int],
    objective: ERM,
) -> NDArray[np.floating]:
    """Leave each member at its best epoch, and return the validation losses, epochs by members."""
    rows = int((~np.isnan(training.labels)).sum())
    # With only a few steps an epoch, patience would run out before learning began.
    size = params.batch_size or int(np.clip(rows // FEWEST_BATCHES, SMALLEST_BATCH, LARGEST_BATCH))
    batches = zip(*(_endless_batches(training.labels, size, seed) for seed in seeds), strict=True)
    targets = _targets(training, network.device)
    environments = int(targets[-1].max()) + 1
    optimiser = Adam(network.parameters(), params.learning_rate)
    stopping = _Stopping(network, params.patience)
    for _ in range(params.epochs or (MOST_EPOCHS if validation else EPOCHS_WITHOUT_VALIDATION)):
        network.train()
        for places in map(np.stack, islice(batches, params.batches_per_epoch or -(-rows // size))):
            outputs = network(training.features.take(places, network.device))
            index = torch.as_tensor(places, device=network.device)
            labels, weights, environment = (target[index] for target in targets)
            seen = Seen(outputs.logits, outputs.hidden, labels, weights, environment, environments)
            # Members share no weight, and Adam treats each weight alone, so a sum trains them all.
            torch.autograd.backward(objective.loss(seen).sum())
            optimiser.step()
        optimiser.rate *= params.rate_decay
        if validation and stopping.is_due(_validation_loss(network, validation)):
            break
    return stopping.restore_best()


@torch.no_grad()
def logits(network: Network, inputs: Inputs) -> Tensor:
    """Members by rows."""
    network.eval()
    places = np.tile(np.arange(len(inputs)), (network.members, 1))
    batches = np.split(places, range(LARGEST_BATCH, len(inputs), LARGEST_BATCH), axis=1)
    scores = torch.cat([network(inputs.take(some, network.device)).logits for some in batches], 1)
    if not scores.isfinite().all():
        raise StudyError("models: a network's training diverged. Lower its `learning_rate`.")
    return scores


class _Stopping:
    """Each member stops on its own: once out of patience, later epochs no longer count for it."""

    def __init__(self, network: Network, patience: int) -> None:
        self.patience, members = patience, network.members
        self.weights = [weight.detach().view(members, -1) for weight in network.parameters()]
        self.best = [torch.empty_like(weight) for weight in self.weights]
        self.lowest, self.waited = np.full(members, np.inf), np.zeros(members)
        self.losses: list[NDArray[np.floating]] = []

    def is_due(self, losses: NDArray[np.floating]) -> bool:
        self.losses.append(losses)
        improved = (losses < self.lowest) & (self.waited < max(self.patience, 1))
        for member in np.flatnonzero(improved):
            for best, weight in zip(self.best, self.weights, strict=True):
                best[member] = weight[member]
        self.lowest = np.where(improved, losses, self.lowest)
        self.waited = np.where(improved, 0, self.waited + 1)
        return bool((self.waited >= max(self.patience, 1)).all())

    def restore_best(self) -> NDArray[np.floating]:
        for best, weight in zip(self.best, self.weights, strict=True) if self.losses else ():
            weight.copy_(best)
        return np.array(self.losses)


def _endless_batches(labels: NDArray[np.float32], size: int, seed: int) -> Iterator[Places]:
    """Of nearly equal size, since a last batch of a few rows would be a very noisy step.

    Each is followed by as many unlabelled rows, if there are any.
    """
    labelled, unlabelled = np.flatnonzero(~np.isnan(labels)), np.flatnonzero(np.isnan(labels))
    shuffler, sampler = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    while True:
        for batch in np.array_split(
            shuffler.permutation(labelled), math.ceil(len(labelled) / size)
        ):
            yield np.append(batch, sampler.choice(unlabelled, min(size, len(unlabelled)), False))


def _targets(examples: Examples, device: torch.device) -> list[Tensor]:
    """Each row's label, weight and environment."""
    ones = np.ones_like(examples.labels)
    weights = ones if examples.weights is None else examples.weights.astype(ones.dtype)
    _, environment = np.unique(
        ones if examples.environments is None else examples.environments, return_inverse=True
    )
    return [
        torch.as_tensor(part, device=device) for part in (examples.labels, weights, environment)
    ]


def _validation_loss(network: Network, validation: Examples) -> NDArray[np.floating]:
    scores, (labels, weights, _) = (
        logits(network, validation.features),
        _targets(validation, network.device),
    )
    log_loss = torch.nn.functional.binary_cross_entropy_with_logits
    losses = log_loss(scores, labels.expand_as(scores), weights, reduction="none")
    return losses.mean(1).cpu().numpy()
