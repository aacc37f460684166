"""The settings of the retraining back-test. A policy is an update and a when."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from ehrdrift.errors import suggestion
from ehrdrift.study.base import Duration, Name, Settings, Several, Text

BUILT_IN: dict[str, dict[str, Any]] = {
    "never": {"update": "none"},
    "recalibrate": {"update": "recalibrate"},
    "recalibrate_slope": {"update": "recalibrate", "slope": True},
    "cumulative": {"update": "refit"},
    "sliding": {"update": "refit", "window": "training"},
    "weighted": {"update": "refit", "half_life": 1},
    "triggered": {"update": "refit", "when": "decayed"},
    "relabelled": {"update": "refit", "relabel": True},
    "fine_tune": {"update": "fine_tune"},
    "fine_tune_slowly": {"update": "fine_tune", "freeze": False, "rate_factor": 0.1},
}
DEFAULT_POLICIES = ["never", "recalibrate", "cumulative", "sliding", "triggered"]
OWN_KEYS = {
    "recalibrate": ("slope",),
    "refit": ("half_life", "relabel"),
    "fine_tune": ("freeze", "rate_factor"),
}


class Policy(Settings):
    update: Literal["none", "recalibrate", "refit", "fine_tune"]
    """What is done to the model. A built-in policy brings its own."""
    slope: bool = False
    """For `recalibrate`: fits the slope as well as the intercept."""
    window: PositiveInt | Literal["training"] | None = None
    """The latest periods to learn from; `training` is as many as the first model had."""
    half_life: PositiveFloat | None = None
    """For `refit`: a row's weight halves with each this many periods of age."""
    relabel: bool = False
    """For `refit`: once a label's definition has changed, older rows take the new one."""
    freeze: bool = True
    """For `fine_tune`: leaves the layers that read sequences, or else the first, as they are."""
    rate_factor: Annotated[float, Field(gt=0, le=10)] = 1.0
    """For `fine_tune`: a factor on the learning rate."""
    every: PositiveInt = 1
    """The fewest periods between updates."""
    when: Literal["always", "decayed"] = "always"
    """`decayed` updates only after such a verdict on the model in use. Not for `fine_tune`."""
    models: Several[Text] = ()
    """The models to try it on; by default, all that it suits."""

    @property
    def trains(self) -> bool:
        return self.update in ("refit", "fine_tune")

    @property
    def keeps_everything(self) -> bool:
        return self.update == "refit" and not (self.window or self.half_life or self.relabel)

    def covers(self, model: str) -> bool:
        return model in self.models or not self.models

    @model_validator(mode="after")
    def _keys_suit_the_update(self) -> Self:
        for update, keys in OWN_KEYS.items():
            for key in keys:
                if update != self.update and getattr(self, key) != Policy.model_fields[key].default:
                    raise ValueError(f"`{key}` belongs to `update: {update}`. Remove it.")
        if self.update == "fine_tune" and self.when != "always":
            raise ValueError("fine-tuning follows a schedule. Give `every` in place of `when`.")
        return self


class Retraining(Settings):
    """What would updating have bought?"""

    policies: dict[Name, Policy] = Field(
        default_factory=lambda: _expanded(DEFAULT_POLICIES), validate_default=True
    )
    """Built-in policies, with any keys changed, or your own. `never` always runs."""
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
                "One of your own needs an `update`: recalibrate, refit or fine_tune."
            )
        if name != "never":
            policies[name] = BUILT_IN.get(name, {}) | keys
    return policies
