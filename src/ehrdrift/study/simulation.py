"""The settings of the simulated hospital, and the drifts that can be planted in it."""

from collections.abc import Collection
from datetime import date
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ehrdrift.errors import suggestion
from ehrdrift.study.base import Settings, Several

FEEDS = ("labs", "vitals", "diagnoses", "procedures", "medications", "lab_orders")
LAB_CODES = tuple(
    f"LAB//{name}"
    for name in (
        *("creatinine", "bun", "sodium", "potassium", "chloride", "bicarbonate", "glucose"),
        *("calcium", "wbc", "hemoglobin", "platelets", "lymphocytes", "bands", "crp"),
        *("bilirubin", "alt", "ast", "albumin", "inr", "lactate", "troponin"),
        *("ph", "pao2", "paco2"),
    )
)


def _one_of(known: Collection[str], what: str) -> AfterValidator:
    def check(given: str) -> str:
        if given not in known:
            raise ValueError(f"'{given}' is not a {what}. {suggestion(given, known)}")
        return given

    return AfterValidator(check)


def _as_day(given: Any) -> date:
    try:
        return date.fromisoformat(str(given))
    except ValueError:
        raise ValueError(f"'{given}' is not a date. Write it like 2015-10-01.") from None


Day = Annotated[date, BeforeValidator(_as_day)]
Share = Annotated[float, Field(gt=0, le=1)]


class Change(Settings):
    """Holds from the start of `at` to the start of `until`, or else to the end of the data."""

    at: Day
    """The day from whose start the drift holds."""
    until: Day | None = None
    """The day at whose start it ends; by default, it lasts."""

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.until is not None and self.until <= self.at:
            raise ValueError(f"`until` is {self.until}. Make it later than `at`, {self.at}.")
        return self


class CodingSwitch(Change):
    """A share of the diagnosis codes moves from ICD-9 to ICD-10."""

    name: Literal["coding_switch"] = "coding_switch"
    share: Share = 1.0
    """The share of the diagnosis codes that moves."""


class FormularyChange(Change):
    """A share of the drugs is replaced by new codes."""

    name: Literal["formulary_change"] = "formulary_change"
    share: Share = 0.8
    """The share of the drugs that is replaced."""


class OrderSetChange(Change):
    """A share of the lab orders that signal severity becomes routine for everyone."""

    name: Literal["order_set_change"] = "order_set_change"
    share: Share = 0.8
    """The share of the ten such orders that becomes routine."""


class UnitChange(Change):
    """A lab's values are multiplied by a factor, and its code stays the same."""

    name: Literal["unit_change"] = "unit_change"
    code: Annotated[str, _one_of(LAB_CODES, "simulated lab")] = "LAB//creatinine"
    """The lab's code."""
    factor: float = Field(default=88.4, ge=1e-9, le=1e9)
    """What its values are multiplied by."""


class FeedOutage(Change):
    """One family of codes is absent."""

    name: Literal["feed_outage"] = "feed_outage"
    feed: Annotated[str, _one_of(FEEDS, "feed")] = "labs"
    """The family of codes that is absent."""


class CaseMixSurge(Change):
    """Admissions are multiplied by `factor`; the extra ones are `severity` sd more acutely ill."""

    name: Literal["case_mix_surge"] = "case_mix_surge"
    factor: float = Field(default=1.5, gt=1, le=20)
    """What admissions are multiplied by."""
    severity: float = Field(default=1.0, ge=0, le=3)
    """The extra patients' acute illness, in standard deviations above the usual."""


AnyChange = CodingSwitch | FormularyChange | OrderSetChange | UnitChange | FeedOutage | CaseMixSurge
DRIFTS = tuple(kind.model_fields["name"].default for kind in get_args(AnyChange))


def _known_drift(given: Any) -> Any:
    if isinstance(given, Change):
        return given
    if not isinstance(given, dict) or not {"name", "at"} <= given.keys():
        raise ValueError(
            "a drift needs `name` and `at`. Write it like {name: coding_switch, at: 2015-10-01}."
        )
    if (name := str(given["name"])) not in DRIFTS:
        raise ValueError(f"'{name}' is not a drift. {suggestion(name, DRIFTS)}")
    return given


Drift = Annotated[AnyChange, Field(discriminator="name"), BeforeValidator(_known_drift)]


class Hospital(Settings):
    """A hospital that is the same in every year from `start` to `end`, but for its drifts."""

    start: int = Field(default=2010, ge=1900, le=2200)
    """The first calendar year."""
    end: int = Field(default=2019, ge=1900, le=2200)
    """The last calendar year."""
    stays_per_year: int = Field(default=2000, ge=1)
    """Expected admissions a year."""
    vocabulary: int = Field(default=1500, ge=300, le=1_000_000)
    """About how many diagnosis, drug, procedure and lab-order codes exist."""
    sites: int = Field(default=1, ge=1, le=30)
    """With more than one, each patient has a static code such as `SITE//2`."""
    inpatient_detail: bool = True
    """Records the course of each stay. `false` leaves a third of the events, enough for death, long
    stays and readmission at admission."""
    seed: int = Field(default=0, ge=0)
    """The same settings and NumPy version give the same data."""
    drift: Several[Drift] = ()
    """The drifts to plant."""

    @model_validator(mode="after")
    def _within_the_years(self) -> Self:
        if self.end < self.start:
            raise ValueError(f"`end` is {self.end}. Make it `start`, {self.start}, or later.")
        first, closing = date(self.start, 1, 1), date(self.end + 1, 1, 1)
        for drift in self.drift:
            for key, day, inside in (
                ("at", drift.at, first <= drift.at < closing),
                ("until", drift.until, (drift.until or closing) <= closing),
            ):
                if not inside:
                    raise ValueError(
                        f"{drift.name} has `{key}: {day}`, outside the years {self.start} to "
                        f"{self.end}. Move the date, or change `start` or `end`."
                    )
        return self
