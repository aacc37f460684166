"""The `groups` and `subgroups` blocks: sets of features, and sets of patients."""

from datetime import timedelta
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from ehrdrift.study.base import Duration, Settings, Several, Text

Statistic = Literal["min", "max", "first", "last", "mean", "median", "sd", "iqr", "slope"]
Occurrences = Literal["count", "presence"]
Fill = Literal["forward", "both", "none"]
Window = Duration | Literal["all"]
DEFAULT_WINDOW = timedelta(days=365)
MOST_STEPS = 1000


class Features(Settings):
    """What a block of features is made of: columns of a table, or events in a window."""

    columns: Several[Text] = ()
    """Of a table: names, globs (`bp_*`) and ranges (`temp..spo2`)."""
    code_columns: Several[Text] = ()
    """Of a table: columns whose codes are pooled and counted."""
    codes: Several[Text] = ()
    """Of events: code patterns, in which only `*` and `?` are special."""
    window: Window | None = None
    """How far back a prediction sees; 365 days by default."""
    windows: Several[Window] = ()
    """In place of `window`: the far ends of consecutive intervals, as in `[4h, 7d, all]`."""
    values: Several[Statistic] = ()
    """The statistics of each code's values."""
    occurrences: Occurrences | None = None
    """A count or a flag for each code; by default a count, unless there are `values`."""
    step: Duration | None = None
    """Divides the `window` into a sequence of steps of this length."""
    fill: Fill | None = None
    """What a step with no value takes; `forward` by default."""
    quantiles: Annotated[int, Field(ge=2, le=100)] | None = None
    """Cuts every value into this many levels."""
    cuts: dict[Text, Several[FiniteFloat]] = {}
    """Cuts the named code, column or `age` at fixed points, as in `{age: [65]}`."""
    min_patients: Annotated[int, Field(ge=1, strict=True)] | None = None
    """Drops the features that fewer training patients have."""
    top_codes: Annotated[int, Field(ge=1, strict=True)] | None = None
    """Keeps this many codes: those that the most training patients have."""
    optional: bool = False
    """Patterns may match nothing, as those of a default group do in a sparse export."""

    @property
    def given_windows(self) -> tuple[Window, ...]:
        return self.windows if self.window is None else (self.window,)

    @property
    def intervals(self) -> tuple[Window, ...]:
        return self.given_windows or (DEFAULT_WINDOW,)

    @property
    def steps(self) -> int:
        """The length of a sequence, or zero."""
        return self.window // self.step if self.step and isinstance(self.window, timedelta) else 0

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.codes) == bool(self.columns or self.code_columns):
            raise ValueError("give `columns` or `code_columns` for a table, or `codes` for events.")
        if not self.codes and (self.given_windows or self.values or self.step is not None):
            raise ValueError("`window`, `values` and `step` apply to `codes`, not to columns.")
        if (self.occurrences or self.top_codes) and not (self.codes or self.code_columns):
            raise ValueError("`occurrences` and `top_codes` need `codes` or `code_columns`.")
        return self

    @model_validator(mode="after")
    def _windows_run_back(self) -> Self:
        if self.window is not None and self.windows:
            raise ValueError("give `window` or `windows`, not both.")
        if timedelta(0) in self.intervals:
            raise ValueError("the window is empty. Give it a length, as in `window: 14d`.")
        ends = [timedelta.max if end == "all" else end for end in self.intervals]
        if any(near >= far for near, far in pairwise(ends)):
            raise ValueError("list `windows` from shortest to longest, as in `[4h, 7d, all]`.")
        return self

    @model_validator(mode="after")
    def _steps_fit(self) -> Self:
        if self.fill and (self.step is None or not self.values):
            raise ValueError("`fill` applies to the values of a sequence. Set `step` and `values`.")
        if self.step is None:
            return self
        if self.steps * self.step != self.window:
            raise ValueError("give a `window` of whole steps, as in `window: 48h, step: 1h`.")
        if self.steps > MOST_STEPS:
            raise ValueError(
                f"the window has {self.steps:,} steps. Lengthen `step` to leave {MOST_STEPS:,}."
            )
        if self.quantiles or self.cuts:
            raise ValueError("a sequence is not cut into levels. Drop `quantiles` and `cuts`.")
        return self

    @model_validator(mode="after")
    def _cuts_rise(self) -> Self:
        for name, points in self.cuts.items():
            if not points or any(low >= high for low, high in pairwise(points)):
                raise ValueError(f"give the `cuts` of '{name}' in rising order, as in `[40, 65]`.")
        return self


class Group(Features):
    """A player in the Shapley game."""

    category: Text | None = None
    """A heading, such as `physiology`, under which groups' Shapley values are added up."""

    @property
    def features(self) -> Features:
        return Features(**self.model_dump(exclude={"category"}))


def _paper_group(category: str, code: str, window: str, values: bool = False) -> dict[str, Any]:
    statistics = ("min", "max", "first", "last", "mean", "sd", "slope") if values else ()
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
        windows = [end for block in blocks for end in block.given_windows if end != "all"]
        longest = max(windows, default=timedelta(0))
        unset = {code for block in blocks if not block.given_windows for code in block.codes}
        return cls(longest=longest, if_timed=sorted(unset) if longest < DEFAULT_WINDOW else ())


class Subgroup(Settings):
    """A column or static code, split by its values or, as `{age: [40, 65]}`, at cut points."""

    name: Text
    """A column, a static code, `age` or `sex`."""
    cuts: Several[float] = ()
    """The points at which to divide a number."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {"name": given}
        if len(given) == 1 and "name" not in given:
            [(name, cuts)] = given.items()
            return {"name": name, "cuts": cuts}
        return given
