"""The `groups` and `subgroups` blocks: sets of features, and sets of patients."""

from datetime import timedelta
from typing import Any, Literal, Self, get_args

from pydantic import model_validator

from ehrdrift.study.base import Duration, Settings, Several, Text

Statistic = Literal["min", "max", "first", "last", "mean", "sd", "slope"]
DEFAULT_WINDOW = timedelta(days=365)


class Features(Settings):
    """What a block of features is made of: columns of a table, or events in a window."""

    columns: Several[Text] = ()
    code_columns: Several[Text] = ()
    codes: Several[Text] = ()
    window: Duration | Literal["all"] | None = None
    values: Several[Statistic] = ()
    optional: bool = False
    """Patterns may match nothing, as those of a default group do in a sparse export."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.codes) == bool(self.columns or self.code_columns):
            raise ValueError("give `columns` or `code_columns` for a table, or `codes` for events.")
        if not self.codes and (self.window is not None or self.values):
            raise ValueError("`window` and `values` apply to `codes`, not to columns.")
        if self.window == timedelta(0):
            raise ValueError("the window is empty. Give it a length, as in `window: 14d`.")
        return self


class Group(Features):
    """A player in the Shapley game."""

    category: Text | None = None

    @property
    def features(self) -> Features:
        return Features(**self.model_dump(exclude={"category"}))


def _paper_group(category: str, code: str, window: str, values: bool = False) -> dict[str, Any]:
    statistics = get_args(Statistic) if values else ()
    return {
        "category": category,
        "codes": code,
        "window": window,
        "values": statistics,
        "optional": True,
    }


DEFAULT_GROUPS = {
    "demographics": {
        "category": "physiology",
        "codes": ["MEDS_BIRTH", "GENDER//*"],
        "optional": True,
    },
    "labs": _paper_group("physiology", "LAB//*", "14d", values=True),
    "vitals": _paper_group("physiology", "VITAL//*", "3d", values=True),
    "diagnoses": _paper_group("process", "DIAGNOSIS//*", "365d"),
    "procedures": _paper_group("process", "PROCEDURE//*", "28d"),
    "medications": _paper_group("process", "MEDICATION//*", "28d"),
    "lab_orders": _paper_group("process", "LAB_ORDER//*", "28d"),
}


class LookBack(Settings):
    """How much history a sample needs before it."""

    longest: Duration = timedelta(0)
    # Patterns that get the default window if the data shows that they are not static.
    if_timed: tuple[str, ...] = ()

    @classmethod
    def of(cls, blocks: list[Features]) -> Self:
        windows = [block.window for block in blocks if isinstance(block.window, timedelta)]
        longest = max(windows, default=timedelta(0))
        unset = {code for block in blocks if block.window is None for code in block.codes}
        return cls(longest=longest, if_timed=sorted(unset) if longest < DEFAULT_WINDOW else ())


class Subgroup(Settings):
    """A column or static code, split by its values or, as `{age: [40, 65]}`, at cut points."""

    name: Text
    cuts: Several[float] = ()

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {"name": given}
        if len(given) == 1 and "name" not in given:
            [(name, cuts)] = given.items()
            return {"name": name, "cuts": cuts}
        return given
