"""The layers that turn samples by steps by channels into one vector for each sample."""

import math

import torch
from torch import Tensor, nn

from ehrdrift.study.networks import ATTENTION_HEADS, NetworkParams

MOST_POOLED_STEPS = 8


class Branch(nn.Module):
    def __init__(self, steps: int, channels: int, params: NetworkParams) -> None:
        super().__init__()
        self.outputs = params.width


class Recurrent(Branch):
    """Stacked GRUs, read at the newest step."""

    def __init__(self, steps: int, channels: int, params: NetworkParams) -> None:
        super().__init__(steps, channels, params)
        depth = params.depth or 2
        self.layers = nn.GRU(
            channels, params.width, depth, dropout=params.dropout if depth > 1 else 0
        )

    def forward(self, sequences: Tensor) -> Tensor:
        # Contiguous steps let torch project all inputs in one product.
        _, last = self.layers(sequences.transpose(0, 1).contiguous())
        return last[-1]


class Convolutional(Branch):
    """Convolutions, averaged over a few stretches so that early and late stay apart."""

    def __init__(self, steps: int, channels: int, params: NetworkParams) -> None:
        super().__init__(steps, channels, params)
        stretches = min(steps, MOST_POOLED_STEPS)
        self.layers = nn.Sequential()
        for layer in range(params.depth or 2):
            inputs = params.width if layer else channels
            self.layers.extend([nn.Conv1d(inputs, params.width, 3, padding=1), nn.ReLU()])
        self.layers.extend([nn.AdaptiveAvgPool1d(stretches), nn.Flatten()])
        self.outputs = stretches * params.width

    def forward(self, sequences: Tensor) -> Tensor:
        return self.layers(sequences.transpose(1, 2))


class Attentive(Branch):
    """Attention over the channels, a temporal block, and then attention over the steps."""

    def __init__(self, steps: int, channels: int, params: NetworkParams) -> None:
        super().__init__(steps, channels, params)
        self.channel_attention = nn.Linear(channels, channels)
        self.embedding = nn.Linear(channels, params.width)
        self.temporal = nn.Sequential()
        self.step_attention = nn.Linear(params.width, 1, bias=False)

    def forward(self, sequences: Tensor) -> Tensor:
        # Weights that average one keep the scale of the input, however many channels it has.
        weights = self.channel_attention(sequences).softmax(2) * sequences.shape[2]
        states = self.temporal(self.embedding(sequences * weights))
        return (self.step_attention(states).softmax(1) * states).sum(1)


class AttentiveConvolutional(Attentive):
    def __init__(self, steps: int, channels: int, params: NetworkParams) -> None:
        super().__init__(steps, channels, params)
        # Dilations double, until the newest step sees the whole window.
        depth = params.depth or max(2, math.ceil(math.log2(steps)))
        self.temporal.extend(
            _CausalConvolution(params.width, min(2**layer, steps)) for layer in range(depth)
        )


class AttentiveRecurrent(Attentive):
    def __init__(self, steps: int, channels: int, params: NetworkParams) -> None:
        super().__init__(steps, channels, params)
        self.temporal.append(_Positions(steps, params.width))
        self.temporal.extend(_SelfAttention(params.width) for _ in range(params.depth or 1))
        self.temporal.append(_Recurrence(params.width))


class _CausalConvolution(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.ConstantPad1d((dilation, 0), 0.0),
            nn.Conv1d(width, width, 2, dilation=dilation),
            nn.ReLU(),
        )

    def forward(self, states: Tensor) -> Tensor:
        return states + self.layers(states.transpose(1, 2)).transpose(1, 2)


class _Positions(nn.Module):
    def __init__(self, steps: int, width: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(0.1 * torch.randn(steps, width))

    def forward(self, states: Tensor) -> Tensor:
        return states + self.positions


class _SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.split, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, states: Tensor) -> Tensor:
        heads = self.split(states).unflatten(2, (3, ATTENTION_HEADS, -1))
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(query, key, value)
        return states + self.merge(attended.transpose(1, 2).flatten(2))


class _Recurrence(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = nn.GRU(width, width, batch_first=True)

    def forward(self, states: Tensor) -> Tensor:
        return self.layer(states)[0]
