"""The one training loop: Adam on the weighted log loss, stopped early on the validation rows."""

import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from ehrdrift.cohorts.cohort import Index
from ehrdrift.errors import StudyError
from ehrdrift.models.base import Examples
from ehrdrift.models.neural.inputs import Inputs
from ehrdrift.models.neural.network import Network, Outputs
from ehrdrift.study.networks import NetworkParams

MOST_EPOCHS, EPOCHS_WITHOUT_VALIDATION = 200, 20
SMALLEST_BATCH, LARGEST_BATCH, FEWEST_BATCHES = 32, 256, 16

Penalty = Callable[[Outputs, Index], Tensor]
"""A term added to a batch's loss, from its outputs and its places among the training rows."""


def train(
    network: Network,
    training: Examples,
    validation: Examples | None,
    params: NetworkParams,
    shuffler: np.random.Generator,
    penalty: Penalty | None = None,
) -> list[float]:
    """Leave the network at its best epoch, and return each epoch's validation loss."""
    rows = len(training.labels)
    # With only a few steps an epoch, patience would run out before learning began.
    size = params.batch_size or int(np.clip(rows // FEWEST_BATCHES, SMALLEST_BATCH, LARGEST_BATCH))
    batches = _endless_batches(rows, size, shuffler)
    optimiser = torch.optim.Adam(network.parameters(), params.learning_rate, fused=True)
    losses: list[float] = []
    best_epoch, best_state = 0, None
    for epoch in range(params.epochs or (MOST_EPOCHS if validation else EPOCHS_WITHOUT_VALIDATION)):
        network.train()
        for places in islice(batches, params.batches_per_epoch or math.ceil(rows / size)):
            optimiser.zero_grad()
            outputs = network(training.features.take(places))
            loss = _log_loss(outputs.logits, training, places)
            if penalty:
                loss = loss + penalty(outputs, places)
            torch.autograd.backward(loss)
            optimiser.step()
        if validation:
            scores = logits(network, validation.features)
            losses.append(_log_loss(scores, validation, np.arange(len(scores))).item())
            if best_state is None or losses[-1] < losses[best_epoch]:
                best_epoch, best_state = epoch, deepcopy(network.state_dict())
            elif epoch - best_epoch >= params.patience:
                break
    optimiser.zero_grad()
    if best_state:
        network.load_state_dict(best_state)
    return losses


@torch.no_grad()
def logits(network: Network, inputs: Inputs) -> Tensor:
    network.eval()
    batches = np.split(np.arange(len(inputs)), range(LARGEST_BATCH, len(inputs), LARGEST_BATCH))
    scores = torch.cat([network(inputs.take(places)).logits for places in batches])
    if not scores.isfinite().all():
        raise StudyError("models: a network's training diverged. Lower its `learning_rate`.")
    return scores


def _endless_batches(rows: int, size: int, shuffler: np.random.Generator) -> Iterator[Index]:
    """Of nearly equal size, since a last batch of a few rows would be a very noisy step."""
    while True:
        yield from np.array_split(shuffler.permutation(rows), math.ceil(rows / size))


def _log_loss(scores: Tensor, examples: Examples, places: Index) -> Tensor:
    labels = torch.from_numpy(examples.labels[places]).to(scores)
    weights = (
        None if examples.weights is None else torch.from_numpy(examples.weights[places]).to(scores)
    )
    return torch.nn.functional.binary_cross_entropy_with_logits(scores, labels, weights)
