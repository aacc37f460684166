"""The settings of the `adaptation` analysis."""

import math
import random
from itertools import product
from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, ValidationInfo, field_validator, model_validator

from ehrdrift.errors import suggestion
from ehrdrift.study.base import Settings, Several, Text
from ehrdrift.study.metrics import Metrics
from ehrdrift.study.models import ModelSettings
from ehrdrift.study.networks import network_params

PENALTIES = {
    "group_dro": (0.001, 0.01, 0.1),
    "irm": (0.1, 1, 10),
    "coral": (0.1, 1, 10),
    "mmd": (0.1, 1, 10),
    "adversarial": (0.01, 0.1, 1),
}
LABEL_FREE = ("coral", "mmd", "adversarial")
SEARCH: dict[str, Any] = {"dropout": (0.25, 0.5), "learning_rate": (0.001, 0.0003)}
PARAMS = {"batches_per_epoch": 50, "patience": 5}
COMPARED = ("auroc", "auprc", "ace", "brier", "timely_auroc")
MOST_DRAWS, MOST_POINTS = 200, 100_000

Strength = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Penalties = dict[str, Annotated[Several[Strength], Field(min_length=1)]]


class Adaptation(Settings):
    """Would a shift-robust algorithm help?"""

    network: ModelSettings = Field(default={}, validate_default=True)
    """Any network, with its `params`, `groups` and `positive_weight`. It has 50 batches an epoch
    and a patience of 5 by default."""
    search: dict[str, Annotated[Several[Any], Field(min_length=1)]] | None = None
    """The `params` to try; by default, `{dropout: [0.25, 0.5], learning_rate: [0.001, 0.0003]}`."""
    draws: Annotated[int, Field(ge=1, le=MOST_DRAWS)] = MOST_DRAWS
    """The most points of `search` to try, drawn at random."""
    generalisation: Penalties = Field(default=PENALTIES, validate_default=True)
    """Algorithms that take the earlier periods as environments, each with its penalties."""
    adaptation: Penalties = {name: PENALTIES[name] for name in LABEL_FREE}
    """Algorithms that align those periods with unlabelled target rows, likewise."""
    unlabelled: Annotated[Several[PositiveInt], Field(min_length=1)] = (100, 500, 1000, 1500)
    """How many such rows. A size that the target cannot supply is skipped."""
    seeds: Annotated[int, Field(ge=3, le=100)] = 5
    """Fits of each choice."""
    metrics: Metrics = ("auroc", "auprc", "ace")
    """The metrics in which the algorithms are compared."""
    target: Text | None = None
    """The period to adapt to; by default, the last full one with enough test outcomes."""

    def candidates(self, seed: int) -> list[ModelSettings]:
        """The network at each point of the search, or at a random `draws` of them."""
        search = self._searched
        points = list(product(*search.values()))
        drawn = sorted(random.Random(seed).sample(range(len(points)), min(self.draws, len(points))))
        params = (dict(zip(search, points[index], strict=True)) for index in drawn)
        return [
            self.network.model_copy(update={"params": PARAMS | self.network.params | p})
            for p in params
        ]

    @property
    def _searched(self) -> dict[str, Any]:
        unset = {name: values for name, values in SEARCH.items() if name not in self.network.params}
        return dict(sorted((unset if self.search is None else self.search).items()))

    @field_validator("network", mode="before")
    @classmethod
    def _dense_by_default(cls, given: Any) -> Any:
        return {"type": "mlp"} | (given or {}) if isinstance(given, dict | None) else given

    @field_validator("generalisation", "adaptation", mode="before")
    @classmethod
    def _names_have_default_penalties(cls, given: Any, field: ValidationInfo) -> Any:
        known = ["erm", *(LABEL_FREE if field.field_name == "adaptation" else PENALTIES)]
        if not isinstance(given, dict):
            names = (
                known if given is None else given if isinstance(given, list | tuple) else [given]
            )
            given = dict.fromkeys(map(str, names))
        for name in given:
            if name not in known:
                raise ValueError(f"'{name}' is no algorithm here. {suggestion(str(name), known)}")
        # Pooled ERM is what the others are compared with, so it always runs.
        return {
            name: PENALTIES[name] if own in (None, {}) else own
            for name, own in given.items()
            if name != "erm"
        }

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if not self.network.neural or self.network.grid:
            raise ValueError("`network` takes a neural `type`, and its grid goes under `search`.")
        if twice := sorted(self._searched.keys() & self.network.params.keys()):
            raise ValueError(f"'{twice[0]}' is in both `network.params` and `search`. Keep one.")
        if math.prod(map(len, self._searched.values())) > MOST_POINTS:
            raise ValueError(f"`search` has over {MOST_POINTS:,} points. List fewer values.")
        for name, values in self._searched.items():
            for value in values:
                network_params(self.network.type, self.network.params | {name: value})
        if any(network.params["patience"] == 0 for network in self.candidates(0)):
            raise ValueError("selection needs validation rows, so `patience` must be above 0.")
        if self.network.oversample != 1:
            raise ValueError(
                "oversampled sources would differ from the target even where nothing has shifted. "
                "Give the network a `positive_weight` in place of `oversample`."
            )
        if not (self.generalisation or self.adaptation):
            raise ValueError("name an algorithm under `generalisation` or `adaptation`.")
        if others := [name for name in self.metrics if name not in COMPARED]:
            raise ValueError(f"metrics: {others[0]} is not compared. Use {', '.join(COMPARED)}.")
        return self
