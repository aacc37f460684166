"""Proposes a study of a table with one row a prediction."""

from collections.abc import Iterator, Sequence

from ehrdrift.cli.proposing.columns import Column
from ehrdrift.cli.proposing.groups import column_groups
from ehrdrift.cli.proposing.writing import DOUBT, as_name, doubted, flow, mentioned, quoted
from ehrdrift.cohorts.cohort import FEWEST_PATIENTS
from ehrdrift.errors import StudyError

# The earlier ones are the likelier.
SUBJECTS = (
    r"_(patient|subject|person|pat|pt)_?(id|no|nr|num|number|key)_$|_(mrn|empi)_$",
    r"^_(patient|subject|person)_$",
    r"_sample_?id_$",
)
PREDICTED_AT = r"predict|admi|visit|arriv|encounter|index|triage|start"
NOT_PREDICTED_AT = r"birth|dob|death|dod|died|disch|_end|_out_|follow|updat|onset"
OUTCOMES = (
    r"label|outcome|target|^_y_$",
    r"readmi|admit|died|death|dead|mortal|expire|sepsis|relapse",
)
AFTERWARDS = r"disch|_los_|length_of_stay|disp|follow|surviv|cause_of"
BEFOREHAND = r"_(prior|prev|previous|past|hx|history)_|_(source|type|from)_"
SCORE = r"_(risk|score|probability|prob|prediction|pred)_"


def table_study(path: str, columns: Sequence[Column]) -> Iterator[str]:
    times, time_doubt = time_columns(path, columns)
    subjects = subject_columns(columns)
    rest = [column for column in columns if column not in (*times, *subjects)]
    yield from data_lines("table", path, columns, times, time_doubt)
    if subjects:
        others = [column.name for column in subjects[1:]]
        doubt = f"is this the patient? Others: {mentioned(others)}" if others else ""
        if subjects[0].is_called(SUBJECTS[-1]) or len(subjects[0].counts) < FEWEST_PATIENTS:
            doubt = doubt or "is this the patient?"
        yield doubted(f"  subject: {quoted(subjects[0].name)}", doubt)
    else:
        yield doubted("  # subject: patient_id", "without it, each row counts as another patient")

    label, doubt = _label(rest)
    yield "tasks:"
    if label:
        # The rarer value is nearly always the outcome.
        positive = "" if label.is_yes_or_no else f", positive: {flow(label.counts.index[-1:])}"
        yield doubted(f"  {as_name(label.name)}: {{label: {quoted(label.name)}{positive}}}", doubt)
    else:
        yield doubted("  outcome: {label: your_column}", "no column has two values; name the label")

    reasons: dict[str, list[str]] = {}
    features = []
    for column in (column for column in rest if column is not label):
        if reason := _why_no_feature(column):
            reasons.setdefault(reason, []).append(column.name)
        else:
            features.append(column)
    if features:
        yield f"# {DOUBT} keep only what is known at the prediction. Drift is traced to groups."
        yield "groups:"
        yield from column_groups(features, [column.name for column in columns])
    for reason, names in reasons.items():
        yield f"# {DOUBT} left out as {reason}: {mentioned(names)}"
    if scores := reasons.get("a model's scores"):
        audit = f"models: {{deployed: {{type: scores, column: {quoted(scores[0])}}}}}"
        yield f"{'# ' if features else ''}{audit}  # audits that model, and trains none"
    elif not features:
        yield doubted("analyses: {}", "no column looks like a feature, so this only describes")


def data_lines(
    kind: str, path: str, columns: Sequence[Column], times: list[Column], time_doubt: str
) -> Iterator[str]:
    names = [column.name for column in times]
    yield from ("data:", f"  format: {kind}", f"  path: {quoted(path)}")
    yield doubted(f"  time: {flow(names) if len(names) > 1 else quoted(names[0])}", time_doubt)
    if sentinels := sorted({code for column in columns for code in column.sentinels}, key=int):
        yield doubted(f"  missing: [{', '.join(sentinels)}]", "do these mean 'not recorded'?")


def time_columns(path: str, columns: Sequence[Column]) -> tuple[list[Column], str]:
    dates = [column for column in columns if column.is_date]
    dates.sort(key=lambda c: (c.is_called(NOT_PREDICTED_AT), not c.is_called(PREDICTED_AT)))
    years = [c for c in columns if c.is_called("year|_yr_") and c.holds_integers(1900, 2300)]
    years = [column for column in years if not column.is_called(NOT_PREDICTED_AT)]
    if years and (not dates or dates[0].is_called(NOT_PREDICTED_AT)):
        months = [c for c in columns if c.is_called("month") and c.holds_integers(1, 12)]
        return [years[0], *months[:1]], "is this when the prediction is made?"
    if not dates:
        raise StudyError(
            f"'{path}' has no column of dates or years, and drift is measured over calendar time. "
            "Add one, such as 2020-01-31."
        )
    others = [column.name for column in dates[1:]]
    if others or dates[0].is_called(NOT_PREDICTED_AT):
        also = f" Other dates: {mentioned(others)}" if others else ""
        return dates[:1], f"is this when the prediction is made?{also}"
    return dates[:1], ""


def subject_columns(columns: Sequence[Column]) -> list[Column]:
    return [column for name in SUBJECTS for column in columns if column.is_called(name)]


def _label(columns: Sequence[Column]) -> tuple[Column | None, str]:
    def rank(column: Column) -> tuple[int, bool, float]:
        named = next((n for n, words in enumerate(OUTCOMES) if column.is_called(words)), None)
        named = None if column.is_called(BEFOREHAND) else named
        rarity = -column.counts.iloc[-1] if named is not None else 0
        return len(OUTCOMES) if named is None else named, not column.is_yes_or_no, rarity

    two_valued = [c for c in reversed(columns) if c.is_yes_or_no or len(c.counts) == 2]
    if not two_valued:
        return None, ""
    label, *others = sorted(two_valued, key=rank)
    # Those named like an outcome come first.
    also = f" Others: {mentioned([column.name for column in others])}" if others else ""
    return label, f"is this the outcome to predict?{also}"


def _why_no_feature(column: Column) -> str:
    if len(column.counts) < 2:
        return "constant or empty"
    if column.is_called("|".join((*OUTCOMES, AFTERWARDS))) and not column.is_called(BEFOREHAND):
        return "perhaps known only afterwards"
    if column.is_called(SCORE) and column.share(r"0?[.,]\d+|[01]") > 0.99:
        return "a model's scores"
    return "dates or ids" if column.is_date or column.is_identifier else ""
