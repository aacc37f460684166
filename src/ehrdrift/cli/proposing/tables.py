"""Proposes a study of a table with one row a prediction."""

from collections.abc import Iterator, Sequence

from ehrdrift.cli.proposing.columns import Column
from ehrdrift.cli.proposing.groups import column_groups
from ehrdrift.cli.proposing.writing import DOUBT, as_name, doubted, flow, mentioned, quoted
from ehrdrift.errors import StudyError

SUBJECT = r"_(patient|subject|person|pat|pt|sample)_?(id|no|nr|num|number|key)_|_(mrn|empi)_"
SUBJECT += r"|^_(patient|subject|person)_$"
PREDICTED_AT = r"predict|admi|visit|arriv|encounter|index|triage|start"
NOT_PREDICTED_AT = r"birth|dob|death|dod|died|disch|_end|_out_|follow|updat|onset"
# The earlier ones are the likelier labels.
OUTCOMES = (
    r"label|outcome|target|^_y_$",
    r"readmi|admit|died|death|dead|mortal|expire|sepsis|relapse",
)
AFTERWARDS = r"disch|_los_|length_of_stay|disp|follow|surviv|cause_of"
SCORE = r"_(risk|score|probability|prob|prediction|pred)_"


def table_study(path: str, columns: Sequence[Column]) -> Iterator[str]:
    times, time_doubt = time_columns(path, columns)
    subject = subject_column(columns)
    rest = [column for column in columns if column not in (*times, subject)]
    yield from data_lines("table", path, columns, times, time_doubt)
    if subject:
        yield f"  subject: {quoted(subject.name)}"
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
    yield f"# {DOUBT} keep only what is known at the prediction. Drift is traced to these groups."
    yield "groups:"
    yield from column_groups(features, [column.name for column in columns])
    for reason, names in reasons.items():
        yield f"  # Left out as {reason}: {mentioned(names)}"
    if scores := reasons.get("a model's scores"):
        yield "# To audit that model in place of training one:"
        yield f"# models: {{deployed: {{type: scores, column: {quoted(scores[0])}}}}}"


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


def subject_column(columns: Sequence[Column]) -> Column | None:
    return next((column for column in columns if column.is_called(SUBJECT)), None)


def _label(columns: Sequence[Column]) -> tuple[Column | None, str]:
    def rank(column: Column) -> tuple[int, bool, float]:
        named = next((n for n, words in enumerate(OUTCOMES) if column.is_called(words)), None)
        rarity = -column.counts.iloc[-1] if named is not None else 0
        return len(OUTCOMES) if named is None else named, not column.is_yes_or_no, rarity

    two_valued = [c for c in reversed(columns) if c.is_yes_or_no or len(c.counts) == 2]
    if not two_valued:
        return None, ""
    label, *others = sorted(two_valued, key=rank)
    named = [column.name for column in others if rank(column)[0] < len(OUTCOMES)]
    if rank(label)[0] == len(OUTCOMES):
        return label, "a guess. Name the column that says whether the outcome happened"
    if named:
        return label, f"is this the outcome? Others: {mentioned(named)}"
    return label, "" if label.is_yes_or_no else "is that the value that means the outcome?"


def _why_no_feature(column: Column) -> str:
    if len(column.counts) < 2:
        return "constant or empty"
    if column.is_called("|".join((*OUTCOMES, AFTERWARDS))):
        return "perhaps known only afterwards"
    if column.is_called(SCORE) and column.share(r"0?[.,]\d+|[01]") > 0.99:
        return "a model's scores"
    return "dates or ids" if column.is_date or column.is_identifier else ""
