"""The shape that all networks share: any branches, then dense layers, then one logit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn

from ehrdrift.models.neural.inputs import Batch
from ehrdrift.models.neural.layers import Dropout, Linear, SparseLinear

if TYPE_CHECKING:
    from ehrdrift.models.neural.branches import Branch
    from ehrdrift.study.networks import NetworkParams


class Outputs(NamedTuple):
    logits: Tensor
    """Members by rows."""
    hidden: Tensor
    """The last dense layer, before its activation and dropout."""


class Network(nn.Module):
    """The first dense layer is a sum of parts, so that its static part can stay sparse.

    Without branches it can hold several `members`: independent networks that run as one.
    """

    def __init__(
        self,
        columns: int,
        branches: Sequence["Branch"],
        dense_layers: int,
        params: "NetworkParams",
        log_odds: float,
        members: int = 1,
    ) -> None:
        super().__init__()
        assert members == 1 or not branches
        self.members, width = members, params.width
        self.static = SparseLinear(members, columns, width)
        self.branches = nn.ModuleList(
            nn.Sequential(
                branch, Dropout(params.dropout), nn.Linear(branch.outputs, width, bias=False)
            )
            for branch in branches
        )
        self.activation = nn.Sequential(nn.LeakyReLU(), Dropout(params.dropout))
        self.dense = nn.ModuleList(Linear(members, width, width) for _ in range(dense_layers - 1))
        self.output = Linear(members, width, 1)
        # Otherwise the first epochs of a rare outcome go to learning its rate.
        nn.init.constant_(self.output.bias, log_odds)

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    @property
    def early_layers(self) -> list[nn.Module]:
        """What reads the sequences or, with none, the first dense layer."""
        return [next(branch.children()) for branch in self.branches] or [self.static]

    def forward(self, batch: Batch) -> Outputs:
        hidden = self.static(batch.static)
        for branch, sequences in zip(self.branches, batch.sequences, strict=True):
            hidden = hidden + branch(torch.from_numpy(sequences).to(hidden))
        for layer in self.dense:
            hidden = layer(self.activation(hidden))
        return Outputs(self.output(self.activation(hidden)).squeeze(2), hidden)
