"""Layers for several networks at once. The first keeps its input sparse, both ways."""

from typing import Any, NamedTuple, Self

import torch
from scipy.sparse import csc_matrix, csr_matrix
from torch import Tensor, nn


class SparseRows(NamedTuple):
    """A CSR matrix as tensors, so that a GPU can gather its own batches."""

    starts: Tensor
    columns: Tensor
    values: Tensor | None
    """None where all are 1, which spares gathering and multiplying them."""

    @classmethod
    def of(cls, matrix: csr_matrix, device: torch.device | str) -> Self:
        starts, columns, values = (
            torch.as_tensor(part, device=device)
            for part in (matrix.indptr, matrix.indices, matrix.data)
        )
        return cls(starts, columns, None if (matrix.data == 1).all() else values)

    def take(self, places: Tensor) -> Self:
        first = self.starts[places]
        lengths = self.starts[places + 1] - first
        starts = _starts(lengths)
        cells = (first - starts[:-1]).repeat_interleave(lengths)
        cells += torch.arange(len(cells), dtype=cells.dtype, device=cells.device)
        return type(self)(starts, self.columns.index_select(0, cells), self._values_at(cells))

    def transposed(self, width: int) -> Self:
        if not self.columns.is_cpu:
            return self.sorted_by_column(width)
        # SciPy counts where torch would sort, in a fraction of the time.
        values = (
            torch.ones_like(self.columns, dtype=torch.bool) if self.values is None else self.values
        )
        parts = (values.numpy(), self.columns.numpy(), self.starts.numpy())
        return self.of(csc_matrix(parts, (width, len(self.starts) - 1)).tocsr(), "cpu")

    def sorted_by_column(self, width: int) -> Self:
        order, rows = (
            self.columns.argsort(stable=True),
            torch.repeat_interleave(self.starts.diff(), output_size=len(self.columns)),
        )
        starts = _starts(self.columns.bincount(minlength=width).to(rows.dtype))
        return type(self)(starts, rows[order], self._values_at(order))

    def _values_at(self, cells: Tensor) -> Tensor | None:
        return None if self.values is None else self.values.index_select(0, cells)

    def times(self, dense: Tensor) -> Tensor:
        return nn.functional.embedding_bag(
            self.columns,
            dense,
            self.starts,
            mode="sum",
            per_sample_weights=None if self.values is None else self.values.to(dense),
            include_last_offset=True,
        )


def _starts(lengths: Tensor) -> Tensor:
    return nn.functional.pad(lengths.cumsum(0, dtype=lengths.dtype), (1, 0))


def _uniform(inputs: int, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-(inputs**-0.5), inputs**-0.5))


class Linear(nn.Module):
    """From members by rows by inputs to members by rows by outputs."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = _uniform(inputs, members, outputs, inputs)
        self.bias = _uniform(inputs, members, 1, outputs)

    def forward(self, rows: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, rows, self.weight.mT)


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        """Uniform draws take a third of the time of torch's Bernoulli ones on a CPU."""
        if not (self.training and self.p):
            return input
        return input * torch.rand_like(input).ge_(self.p).div_(1 - self.p)


class SparseLinear(nn.Module):
    """Takes the first member's rows, then the next one's, and so on: as many for each."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.members, self.inputs = members, inputs
        self.weight = _uniform(inputs, members * inputs, outputs)
        self.bias = _uniform(inputs, members, 1, outputs)

    def forward(self, rows: SparseRows) -> Tensor:
        if self.members > 1:
            cells_each = rows.starts[:: (len(rows.starts) - 1) // self.members].diff()
            owner = torch.repeat_interleave(cells_each, output_size=len(rows.columns))
            rows = rows._replace(columns=rows.columns + self.inputs * owner)
        product: Tensor = _Product.apply(rows, self.weight)  # type: ignore[no-untyped-call]
        return product.view(self.members, -1, product.shape[1]) + self.bias


class _Product(torch.autograd.Function):
    """The gradient is one more sparse product, which is quicker than EmbeddingBag's own."""

    @staticmethod
    def forward(ctx: Any, rows: SparseRows, weight: Tensor) -> Tensor:
        ctx.rows, ctx.width = rows, len(weight)
        return rows.times(weight.detach())

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, ctx.rows.transposed(ctx.width).times(gradients[0].contiguous())
