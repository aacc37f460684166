"""The `models` block, and how models are fitted."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ehrdrift.errors import suggestion
from ehrdrift.registry import IMPORTED_MODEL, MODELS
from ehrdrift.study.base import Duration, Settings, Text
from ehrdrift.study.groups import Features

Reference = Literal["held_out", "first_period"]
Device = Literal["cpu", "cuda"]
Refits = Annotated[int, Field(ge=1, le=100)]


class ModelSettings(Settings):
    """A model to train or, with `type: scores`, a deployed model's scores."""

    type: str
    params: dict[str, Any] = {}
    column: Text | None = None
    code: Text | None = None
    window: Duration | None = None

    @property
    def given(self) -> bool:
        return self.type == "scores"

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
        if not self.given and (self.column or self.code or self.window):
            raise ValueError("`column`, `code` and `window` need `type: scores`.")
        return self


class Training(Settings):
    """All that a fit depends on, but for its rows and features."""

    model: ModelSettings
    refits: Refits
    reference: Reference
    device: Device
    seed: int
    keep_negatives: float = 1.0
