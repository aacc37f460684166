"""The settings of the retraining back-test. A policy is an update and a when."""

from datetime import timedelta
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from ehrdrift.errors import suggestion
from ehrdrift.study.base import Duration, Name, Settings

BUILT_IN: dict[str, dict[str, Any]] = {
    "never": {"update": "none"},
    "recalibrate": {"update": "recalibrate"},
    "recalibrate_slope": {"update": "recalibrate", "slope": True},
    "cumulative": {"update": "refit"},
    "sliding": {"update": "refit", "window": "training"},
    "weighted": {"update": "refit", "half_life": 1},
    "triggered": {"update": "refit", "when": "decayed"},
}
DEFAULT_POLICIES = ["never", "recalibrate", "cumulative", "sliding", "triggered"]


class Policy(Settings):
    update: Literal["none", "recalibrate", "refit"]
    slope: bool = False
    window: PositiveInt | Literal["training"] | None = None
    """The periods that an update learns from; `training` is as many as the first model had."""
    half_life: PositiveFloat | None = None
    every: PositiveInt = 1
    when: Literal["always", "decayed"] = "always"

    @model_validator(mode="after")
    def _keys_suit_the_update(self) -> Self:
        if self.slope and self.update != "recalibrate":
            raise ValueError("`slope` belongs to `update: recalibrate`. Remove it.")
        if self.half_life and self.update != "refit":
            raise ValueError("`half_life` belongs to `update: refit`. Remove it.")
        return self


class Retraining(Settings):
    """What would updating have bought?"""

    policies: dict[Name, Policy] = Field(
        default_factory=lambda: _expanded(DEFAULT_POLICIES), validate_default=True
    )
    delay: Duration = timedelta(0)
    """How much later than it is known a label can be used."""

    @field_validator("policies", mode="before")
    @classmethod
    def _built_in_names(cls, given: Any) -> Any:
        return _expanded(given)


def _expanded(given: Any) -> Any:
    """Names stand for built-in policies, whose keys can be changed. `never` always comes first."""
    if isinstance(given, str | list | tuple):
        given = dict.fromkeys([given] if isinstance(given, str) else map(str, given))
    if not isinstance(given, dict):
        return given
    policies = {"never": BUILT_IN["never"]}
    for name, keys in given.items():
        keys = dict(keys) if isinstance(keys, dict | Policy) else {}
        if name not in BUILT_IN and "update" not in keys:
            raise ValueError(
                f"'{name}' is not a policy. {suggestion(str(name), BUILT_IN)} "
                "One of your own needs `update: recalibrate` or `update: refit`."
            )
        if name != "never":
            policies[name] = BUILT_IN.get(name, {}) | keys
    return policies
