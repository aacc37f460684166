"""torch's fused Adam without its class, whose first use imports a compiler for over a second."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    def __init__(self, weights: Iterable[Tensor], rate: float) -> None:
        self.weights, self.rate = [weight for weight in weights if weight.requires_grad], rate
        self.means = [torch.zeros_like(weight) for weight in self.weights]
        self.squares = [torch.zeros_like(weight) for weight in self.weights]
        self.steps = [torch.zeros((), device=weight.device) for weight in self.weights]

    @torch.no_grad()
    def step(self) -> None:
        """Also clears the gradients."""
        every = zip(self.weights, self.means, self.squares, self.steps, strict=True)
        moved = [(w, w.grad, *state) for w, *state in every if w.grad is not None]
        weights, gradients, means, squares, steps = map(list, zip(*moved, strict=True))
        adam(
            *(weights, gradients, means, squares, [], steps),
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.rate,
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )
        for weight in weights:
            weight.grad = None
