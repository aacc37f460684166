"""The `models` block, and how models are fitted."""

import math
from collections.abc import Collection
from importlib.util import find_spec
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from ehrdrift.errors import suggestion
from ehrdrift.registry import IMPORTED_MODEL, MODELS
from ehrdrift.study.base import Duration, Settings, Several, Text
from ehrdrift.study.calendar import Span
from ehrdrift.study.groups import Features
from ehrdrift.study.networks import WIDTHS, Count, network_params

Reference = Literal["held_out", "first_period"]
Device = Literal["cpu", "cuda"]
Refits = Annotated[int, Field(ge=1, le=100)]
MOST_CANDIDATES = 64


class ModelSettings(Settings):
    """A model to train or, with `type: scores`, a deployed model's scores."""

    type: str
    """A built-in model, or a classifier's import path; by default, the model's name."""
    groups: Several[Text] = ()
    """The groups that it reads; by default, all."""
    params: dict[str, Any] = {}
    """Passed to the library or the network. A misspelt one is an error."""
    grid: dict[str, Annotated[Several[Any], Field(min_length=1)]] = {}
    """Values to try for any of the `params`, in at most 64 combinations."""
    oversample: Count | Literal["balanced"] = 1
    """Copies of each positive training row."""
    positive_weight: Annotated[float, Field(gt=0, allow_inf_nan=False)] | Literal["balanced"] = 1.0
    """The weight of a positive in the loss."""
    column: Text | None = None
    """For `scores` in a table: their column."""
    code: Text | None = None
    """For `scores` in events: the code whose latest value is the score."""
    window: Duration | None = None
    """How old that value may be; one day by default."""
    threshold: FiniteFloat | None = None
    """For `scores`: where alerts begin today, on their own scale."""
    live_from: Span | None = None
    """When clinicians began to act on the model."""

    @property
    def given(self) -> bool:
        return self.type == "scores"

    @property
    def neural(self) -> bool:
        return self.type in WIDTHS

    @property
    def boosted(self) -> bool:
        return self.type in ("lightgbm", "xgboost")

    @property
    def rebalanced(self) -> bool:
        return (self.oversample, self.positive_weight) != (1, 1)

    @property
    def candidates(self) -> list[Self]:
        """These settings at each point of the grid, whatever the order of its keys."""
        names = sorted(self.grid)
        points = product(*(self.grid[name] for name in names))
        params = (self.params | dict(zip(names, point, strict=True)) for point in points)
        return [self.model_copy(update={"params": each, "grid": {}}) for each in params]

    def groups_among(self, groups: Collection[str]) -> list[str]:
        return [name for name in groups if name in (self.groups or groups)]

    @property
    def implementation(self) -> str:
        return MODELS.get(self.type, IMPORTED_MODEL)

    @property
    def score_features(self) -> Features:
        """Given scores are read like any feature: a column, or a code's latest value."""
        if self.column:
            return Features(columns=(self.column,))
        return Features(codes=self.code, window=self.window or "1d", values=("last",))

    @model_validator(mode="after")
    def _keys_suit_the_type(self) -> Self:
        if self.type not in MODELS and "." not in self.type:
            raise ValueError(
                f"'{self.type}' is not a type of model. {suggestion(self.type, MODELS)} "
                "An import path, such as sklearn.ensemble.RandomForestClassifier, works too."
            )
        if self.given and (self.params or bool(self.column) == bool(self.code)):
            raise ValueError("scores take `column` for a table or `code` for events, no `params`.")
        if not self.given and (
            self.column or self.code or self.window or self.threshold is not None
        ):
            raise ValueError("`column`, `code`, `window` and `threshold` need `type: scores`.")
        if self.given and (self.groups or self.grid or self.rebalanced):
            raise ValueError(
                "scores are not trained. Drop `groups`, `grid`, `oversample`, `positive_weight`."
            )
        return self

    @model_validator(mode="after")
    def _grid_is_small(self) -> Self:
        if twice := sorted(self.grid.keys() & self.params.keys()):
            raise ValueError(f"'{twice[0]}' is in both `params` and `grid`. Keep one.")
        if (points := math.prod(map(len, self.grid.values()))) > MOST_CANDIDATES:
            raise ValueError(
                f"the grid has {points:,} points, and every fit tries them all. "
                f"Keep {MOST_CANDIDATES} or fewer."
            )
        return self

    @model_validator(mode="after")
    def _network_can_run(self) -> Self:
        if not self.neural:
            return self
        for candidate in self.candidates:
            network_params(self.type, candidate.params)
        if not find_spec("torch"):
            raise ValueError(
                f"{self.type} needs torch, which is not installed. In ehrdrift's folder, run: "
                "pip install -c envs/constraints.txt -e '.[neural]'"
            )
        return self


class Training(Settings):
    """All that a fit depends on, but for its rows and features."""

    model: ModelSettings
    refits: Refits
    reference: Reference
    device: Device
    seed: int
    keep_negatives: float = 1.0

    @property
    def holds_none_out(self) -> bool:
        return bool(self.model.given) or (self.refits == 1 and self.reference == "first_period")
