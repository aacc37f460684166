"""A linear layer whose input stays sparse, forwards and backwards."""

from typing import Any

import torch
from scipy.sparse import csr_matrix
from torch import Tensor, nn


class SparseLinear(nn.Module):
    def __init__(self, columns: int, width: int) -> None:
        super().__init__()
        bound = columns**-0.5
        self.weight = nn.Parameter(torch.empty(columns, width).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(width).uniform_(-bound, bound))

    def forward(self, rows: csr_matrix) -> Tensor:
        return _Product.apply(rows, self.weight) + self.bias  # type: ignore[no-untyped-call]


class _Product(torch.autograd.Function):
    """The gradient is one more sparse product, which is quicker than EmbeddingBag's own."""

    @staticmethod
    def forward(ctx: Any, rows: csr_matrix, weight: Tensor) -> Tensor:
        ctx.rows = rows
        return _product(rows, weight.detach())

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, _product(ctx.rows.T.tocsr(), gradients[0].contiguous())


def _product(sparse: csr_matrix, dense: Tensor) -> Tensor:
    return nn.functional.embedding_bag(
        torch.as_tensor(sparse.indices, device=dense.device),
        dense,
        torch.as_tensor(sparse.indptr, device=dense.device),
        mode="sum",
        per_sample_weights=torch.as_tensor(sparse.data).to(dense),
        include_last_offset=True,
    )
