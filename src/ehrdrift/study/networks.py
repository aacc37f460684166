"""The `params` of the neural networks. They are checked here, without importing torch."""

from typing import Annotated, Any

from pydantic import Field, ValidationError

from ehrdrift.study.base import Settings

WIDTHS = {"mlp": 128, "gru": 48, "cnn": 64, "atcn": 64, "atrn": 64}
"""Each type of network, with its default width."""
ATTENTION_HEADS = 4

Count = Annotated[int, Field(ge=1, strict=True)]


class NetworkParams(Settings):
    """What is left unset depends on the type of network, or on its training rows."""

    width: Count
    """Units in a layer. The default depends on the type."""
    depth: Count | None = None
    """The number of layers. The default depends on the type."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    """Applies between GRUs, after each branch and after each dense layer."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.001
    """Adam's learning rate."""
    rate_decay: Annotated[float, Field(gt=0, le=1)] = 1.0
    """A factor on that rate after each epoch."""
    batch_size: Count | None = None
    """By default a 16th of the rows, from 32 to 256."""
    batches_per_epoch: Count | None = None
    """By default one pass. Fewer let a very large cohort stop sooner."""
    epochs: Count | None = None
    """The most epochs: by default 200, or 20 without validation rows."""
    patience: Annotated[int, Field(ge=0, strict=True)] = 10
    """Epochs without a lower validation loss before it stops and keeps the best. 0 trains on the
    validation rows too."""


def network_params(kind: str, given: dict[str, Any]) -> NetworkParams:
    try:
        params = NetworkParams.model_validate({"width": WIDTHS[kind]} | given)
    except ValidationError as error:
        fault = error.errors()[0]
        if not fault["loc"]:
            raise ValueError(fault["msg"].removeprefix("Value error, ")) from None
        raise ValueError(f"`{fault['loc'][0]}` is {fault['input']!r}. {fault['msg']}.") from None
    if kind == "atrn" and params.width % ATTENTION_HEADS:
        raise ValueError(
            f"`width` is {params.width}. Give a multiple of its {ATTENTION_HEADS} attention heads."
        )
    return params
