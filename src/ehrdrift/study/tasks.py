"""The `tasks` block: what is predicted, when, and for whom."""

from datetime import date, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Discriminator,
    Field,
    NonNegativeInt,
    PositiveInt,
    Tag,
    ValidationError,
    field_validator,
    model_validator,
)

from ehrdrift.errors import suggestion
from ehrdrift.registry import OUTCOMES
from ehrdrift.study.base import Duration, Settings, Several, Text
from ehrdrift.study.calendar import PeriodRule, Span, parse_span

StayKind = Literal["hospital", "icu"]


class Former(Settings):
    """How the label was defined before some date."""

    before: Span
    """Stays first predicted before this date take the former definition."""

    @property
    def changed_on(self) -> date:
        return parse_span(self.before)[0]


class BaseTask(Settings):
    periods: PeriodRule | None = None
    """Replaces the study's `periods` for this task."""
    train_until: Span | None = None
    """Replaces the study's `train_until` for this task."""
    within: Duration | None = None
    """The outcome's window, from the prediction; for a given label, when it is known."""
    followed_until: Span | None = None
    """The last day, month or year of follow-up. A label whose window passes its end is unknown."""
    one_per_patient: Literal["first", "random"] | None = None
    """Keeps one stay of each patient. `true` stands for `first`."""
    per_period: PositiveInt | None = None
    """Keeps this many samples a period, drawn at random."""
    keep_negatives: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The share of negative samples that models train on. All are still tested."""

    @field_validator("one_per_patient", mode="before")
    @classmethod
    def _true_is_first(cls, given: Any) -> Any:
        return ("first" if given else None) if isinstance(given, bool) else given


class LabelColumn(Settings):
    """The column that holds the label, or the time of the outcome."""

    label: Text | None = None
    """The column that holds the label."""
    onset: Text | None = None
    """In place of `label`: the column that holds the outcome's time. It needs `within`."""
    positive: Several[Text] = ()
    """The values of `label` that mean the outcome, unless it is 1/0, true/false or yes/no."""
    negative: Several[Text] = ()
    """The values that mean no outcome, if more than one is left. Others are unknown."""

    @property
    def column(self) -> str:
        return self.onset or self.label or ""

    @model_validator(mode="after")
    def _one_column(self) -> Self:
        if bool(self.label) == bool(self.onset):
            raise ValueError("name one column: `label`, or `onset` for the time of the outcome.")
        if self.onset and (self.positive or self.negative):
            raise ValueError("`positive` and `negative` belong to `label`. Remove them.")
        return self

    @model_validator(mode="after")
    def _sides_differ(self) -> Self:
        if self.negative and not self.positive:
            raise ValueError("`negative` needs `positive` beside it.")
        if both := {*map(str.lower, self.positive)} & {*map(str.lower, self.negative)}:
            raise ValueError(f"'{min(both)}' is both positive and negative. Keep it in one list.")
        return self


class FormerColumn(Former, LabelColumn):
    pass


class ColumnTask(BaseTask, LabelColumn):
    """A label from a column of a table."""

    formerly: FormerColumn | None = None
    """An earlier definition: `before`, and the keys above that name its column."""

    @property
    def label_columns(self) -> tuple[str, ...]:
        return (self.column, self.formerly.column) if self.formerly else (self.column,)

    @property
    def has_onset(self) -> bool:
        return bool(self.onset or (self.formerly and self.formerly.onset))

    @model_validator(mode="after")
    def _onset_has_a_window(self) -> Self:
        if self.has_onset and not self.within:
            raise ValueError("`onset` needs the length of its window, as in `within: 24h`.")
        return self


class EventTask(BaseTask):
    """The filters that need a patient's events. All bounds are inclusive."""

    stay: StayKind = "hospital"
    """The kind of stay in which predictions are made."""
    min_age: NonNegativeInt | None = None
    """The lowest age at the prediction, in completed years."""
    max_age: NonNegativeInt | None = None
    """The highest age at the prediction, in completed years."""
    min_stay: Duration | None = None
    """The shortest stay. This selects on the future; `at` does not."""
    max_stay: Duration | None = None
    """The longest stay. This selects on the future too."""
    # These name concepts or code patterns.
    exclude: Several[Text] = ()
    """Leaves out stays with an event of these concepts or code patterns."""
    min_measurements: dict[Text, PositiveInt] = {}
    """Keeps stays with this many distinct times of each, as in `{creatinine: 2}`."""
    requires: Several[Text] = ()
    """Keeps samples for which each of these concepts or code patterns is known."""
    look_back: Duration | None = None
    """How recent those under `requires` must be; by default, since admission."""

    @model_validator(mode="after")
    def _bounds_in_order(self) -> Self:
        for name in ("age", "stay"):
            low, high = getattr(self, f"min_{name}"), getattr(self, f"max_{name}")
            if low is not None and high is not None and low > high:
                raise ValueError(f"`min_{name}` is above `max_{name}`. Swap them.")
        if self.look_back is not None and not (self.look_back and self.requires):
            raise ValueError(
                "`look_back` is how recent the measurements under `requires` must be, as in 48h. "
                "For how far features look back, set each group's `window`."
            )
        return self


class LabelFileTask(EventTask):
    """A MEDS label file or folder."""

    labels: str
    """A file or folder with `subject_id`, `prediction_time` and `boolean_value`."""

    @property
    def formerly(self) -> None:
        return None

    @model_validator(mode="after")
    def _follow_up_has_a_window(self) -> Self:
        if self.followed_until and not self.within:
            raise ValueError("`followed_until` needs the labels' window, as in `within: 30d`.")
        return self


class OutcomeCodes(Settings):
    codes: Annotated[Several[Text], Field(min_length=1)]
    """The patterns of the events that count as the outcome."""


ANY_MEASUREMENT = "measurement"
WITHIN_THE_STAY = ("aki", "sepsis1", "sepsis3", "ventilation")
MOMENTS = ("admission", "discharge")
OUTCOME_DEFAULTS: dict[str, dict[str, Any]] = {
    "death": {"in_hospital": False},
    "long_stay": {"at_least": "7d"},
    "readmission": {"at": "discharge", "within": "30d"},
    "sepsis1": {"onset": "suspicion"},
    "sepsis3": {"onset": "suspicion", "gcs": True},
    "aki": {"baseline": "rolling", "stage": 1},
}


class OutcomeKeys(Settings):
    """Each of these belongs to the outcomes that have a default for it."""

    at_least: Duration | None = None
    """The length from which a stay is long."""
    in_hospital: bool | None = None
    """Counts only deaths up to hospital discharge."""
    onset: Literal["suspicion", "organ_failure", "earliest"] | None = None
    """The moment at which sepsis begins."""
    gcs: bool | None = None
    """Whether SOFA scores the nervous system."""
    baseline: Literal["rolling", "fixed"] | None = None
    """The creatinine from which a rise is measured."""
    stage: Literal[1, 2, 3] | None = None
    """The lowest KDIGO stage that counts."""


class FormerOutcome(Former, OutcomeKeys):
    outcome: str | OutcomeCodes | None = None
    """The former outcome, if it was another."""


class OutcomeTask(EventTask, OutcomeKeys):
    """An outcome found in the events, predicted once a stay or again and again."""

    outcome: str | OutcomeCodes
    """What is predicted: a built-in outcome, or `{codes: [...]}` for events of your own."""
    at: Duration | Literal["admission", "discharge"] = "admission"
    """When the first prediction is made. A duration counts from admission."""
    every: Duration | Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """Predicts again after each such step, each new `measurement`, or each event of these concepts
    or code patterns."""
    until: Duration | None = None
    """No prediction is made later than this after admission."""
    gap: Duration | None = None
    """Leaves out samples less than this before the onset."""
    earliest_onset: Duration | None = None
    """Leaves out stays whose onset is sooner than this after admission."""
    formerly: FormerOutcome | None = None
    """An earlier definition: `before`, and whichever of the outcome and its options differed."""

    @property
    def kind(self) -> str:
        return self.outcome if isinstance(self.outcome, str) else "codes"

    @property
    def former(self) -> Self | None:
        """This task under its former definition, with those of its keys that still apply."""
        if self.formerly is None:
            return None
        outcome = self.formerly.outcome or self.outcome
        foreign = OutcomeKeys.model_fields.keys() - OUTCOME_DEFAULTS.get(str(outcome), {}).keys()
        kept = {key: value for key, value in self if key not in {"formerly", *foreign}}
        changed = {key: value for key, value in self.formerly if value is not None}
        del changed["before"]
        return self.model_validate(kept | changed)

    @property
    def delay(self) -> timedelta:
        """From admission to the prediction, unless that is made at discharge."""
        return self.at if isinstance(self.at, timedelta) else timedelta(0)

    @field_validator("every", mode="before")
    @classmethod
    def _one_name(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) and not given[:1].isdigit() else given

    @model_validator(mode="after")
    def _repeats_sensibly(self) -> Self:
        if self.every == timedelta(0) or (self.every and self.at == "discharge"):
            raise ValueError("`every` needs a step, such as 1h, and cannot start `at: discharge`.")
        if self.until is not None and not (self.every and self.until > self.delay):
            raise ValueError(
                "`until` ends repeated predictions. Give `every`, and an earlier `at`."
            )
        if self.gap and self.within and self.gap >= self.within:
            raise ValueError(
                "`within` counts from the prediction, so `gap` leaves no time for an outcome. "
                "For onsets 24 to 48 hours ahead, write `gap: 24h, within: 48h`."
            )
        return self

    @field_validator("at", mode="before")
    @classmethod
    def _moment(cls, given: Any) -> Any:
        if isinstance(given, str) and given not in MOMENTS and not given[:1].isdigit():
            hint = suggestion(given, MOMENTS)
            raise ValueError(f"'{given}' is unknown. {hint} A delay, such as 4h, also works.")
        return given

    @model_validator(mode="before")
    @classmethod
    def _outcome_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict) or isinstance(given.get("outcome"), dict | OutcomeCodes):
            return given
        if (name := str(given.get("outcome"))) not in (named := OUTCOMES.keys() - {"codes"}):
            raise ValueError(
                f"'{name}' is not an outcome. {suggestion(name, sorted(named))} "
                "For codes of your own, write `outcome: {codes: [...]}`."
            )
        return OUTCOME_DEFAULTS.get(name, {}) | {k: v for k, v in given.items() if v is not None}

    @model_validator(mode="after")
    def _window_is_open(self) -> Self:
        if self.at == "discharge" and self.kind in WITHIN_THE_STAY:
            raise ValueError(
                f"{self.kind} is sought only during the stay. Predict before discharge."
            )
        if self.kind == "long_stay" and (self.within or self.at == "discharge"):
            raise ValueError("long_stay takes `at_least`, and no `within` or `at: discharge`.")
        if self.kind != "long_stay" and self.at_least is not None:
            raise ValueError("`at_least` belongs to long_stay. To filter stays, use `min_stay`.")
        for key in ("in_hospital", "onset", "gcs", "baseline", "stage"):
            owners = [name for name, defaults in OUTCOME_DEFAULTS.items() if key in defaults]
            if getattr(self, key) is not None and self.kind not in owners:
                raise ValueError(f"`{key}` belongs to {' and '.join(owners)}. Remove it.")
        if self.at_least is not None and self.at_least <= self.delay:
            raise ValueError("the stay is already long by `at`. Make `at_least` longer than `at`.")
        if self.within == timedelta(0) or (self.at == "discharge" and self.within is None):
            raise ValueError("the outcome window is empty. Give it a length, as in `within: 30d`.")
        return self

    @model_validator(mode="after")
    def _former_differs(self) -> Self:
        try:
            former = self.former
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ValueError(f"formerly: {reason}") from None
        if former and dict(former) == dict(self) | {"formerly": None}:
            raise ValueError("`formerly` repeats today's definition. Say what differed.")
        return self


def _deciding_key(given: Any) -> str | None:
    keys = given if isinstance(given, dict) else getattr(given, "__dict__", {})
    kinds = {"outcome": "outcome", "label": "label", "labels": "labels", "onset": "label"}
    return next((f"with {kind}" for key, kind in kinds.items() if key in keys), None)


Task = Annotated[
    Annotated[ColumnTask, Tag("with label")]
    | Annotated[OutcomeTask, Tag("with outcome")]
    | Annotated[LabelFileTask, Tag("with labels")],
    Discriminator(
        _deciding_key,
        custom_error_type="task",
        custom_error_message="a task needs `label` or `onset` (a column), `outcome`, "
        "or `labels` (a file).",
    ),
]
