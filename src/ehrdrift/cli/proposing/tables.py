"""Proposes a study of a table with one row a prediction."""

from collections.abc import Iterator, Sequence

from ehrdrift.cli.proposing import names
from ehrdrift.cli.proposing.columns import Column, Table
from ehrdrift.cli.proposing.groups import column_groups
from ehrdrift.cli.proposing.labels import is_outcome, task_line
from ehrdrift.cli.proposing.times import calendar_lines, time_columns
from ehrdrift.cli.proposing.writing import DOUBT, doubted, flow, mentioned, quoted
from ehrdrift.cohorts.cohort import FEWEST_PATIENTS

SCORES, AFTERWARDS = "a model's scores", "perhaps known only afterwards"
FEWEST_SCORES = 10  # different ones; fewer are a grade, such as of the risk of falls


def table_study(table: Table) -> Iterator[str]:
    columns = table.columns
    times, time_doubt = time_columns(table.path, columns)
    subjects = subject_columns(columns)
    stays = [column for column in columns if column.is_stay and column.repeats]
    yield from data_lines("table", table, times, time_doubt)
    yield _subject_line(subjects)
    if stays:
        yield doubted(f"  stay: {quoted(stays[0].name)}", "are the rows that share this one stay?")

    rest = [column for column in columns if column not in (*times, *subjects, *stays[:1])]
    label, task = task_line(rest, bool(stays))
    yield from ("tasks:", task)

    reasons: dict[str, list[str]] = {}
    features = []
    has_scores = any(map(_is_score, rest))
    for column in (column for column in rest if column is not label):
        if reason := _why_no_feature(column, label, has_scores):
            reasons.setdefault(reason, []).append(column.name)
        else:
            features.append(column)
    # A vendor's file says who was scored, but nobody wants a model of age and sex in its place.
    audits = has_scores and all(c.is_called(names.GROUPS["demographics"]) for c in features)
    if features and not audits:
        yield f"# {DOUBT} keep only what is known at the prediction. Drift is traced to groups."
        yield "groups:"
        yield from column_groups(features, [column.name for column in columns])
    if scores := reasons.pop(SCORES, None) if audits else reasons.get(SCORES):
        audit = f"models: {{deployed: {{type: scores, column: {quoted(scores[0])}}}}}"
        also = f" Others: {mentioned(scores[1:])}" if scores[1:] else ""
        yield f"{'' if audits else '# '}{audit}  # audits that model, and trains none.{also}"
    for reason, left_out in reasons.items():
        yield f"# {DOUBT} left out as {reason}: {mentioned(left_out)}"
    if features or scores:
        yield from calendar_lines(times)
    else:
        yield doubted("analyses: {}", "no column looks like a feature, so this only describes")


def data_lines(kind: str, table: Table, times: list[Column], time_doubt: str) -> Iterator[str]:
    dated = [column.name for column in times]
    yield from ("data:", f"  format: {kind}", f"  path: {quoted(table.path)}")
    for key, value in table.style.model_dump(exclude_defaults=True).items():
        yield f"  {key}: {quoted(value)}"
    yield doubted(f"  time: {flow(dated) if len(dated) > 1 else quoted(dated[0])}", time_doubt)
    if sentinels := sorted({code for c in table.columns for code in c.sentinels}, key=int):
        # `missing` holds for every column, and a base excess of -9 is a result.
        signed = (column for column in table.columns if column.is_signed)
        if real := [c.name for c in signed if c.counts.index.isin(sentinels).any()]:
            doubt = f"do these mean 'not recorded'? They look real in {mentioned(real)}"
            yield doubted(f"  # missing: [{', '.join(sentinels)}]", doubt)
        else:
            yield doubted(f"  missing: [{', '.join(sentinels)}]", "do these mean 'not recorded'?")


def subject_columns(columns: Sequence[Column]) -> list[Column]:
    # With two values, PID is a disease and IPP a drug.
    return [
        c for name in names.SUBJECTS for c in columns if c.is_called(name) and len(c.counts) != 2
    ]


def _subject_line(subjects: Sequence[Column]) -> str:
    if not subjects:
        return doubted("  # subject: patient_id", "without it, each row counts as another patient")
    first, others = subjects[0], [column.name for column in subjects[1:]]
    doubt = f"is this the patient? Others: {mentioned(others)}" if others else ""
    if first.is_called(names.SUBJECTS[-1]) or len(first.counts) < FEWEST_PATIENTS:
        doubt = doubt or "is this the patient?"
    return doubted(f"  subject: {quoted(first.name)}", doubt)


def _is_score(column: Column) -> bool:
    """Risks, or points that are named after a model or an outcome: a pain score is a feature."""
    if not (column.is_called(names.SCORE) and len(column.counts) > 2 and column.is_numeric):
        return False
    named = column.is_called(names.OF_A_MODEL) or is_outcome(column)
    are_risks = column.share(r"0?[.,]\d+|[01]|\d([.,]\d+)?[eE]-\d+") > 0.99 and column.has_fractions
    return are_risks or (named and len(column.counts) >= FEWEST_SCORES)


def _why_no_feature(column: Column, label: Column | None, has_scores: bool) -> str:
    if len(column.counts) < 2:
        return "constant or empty"
    if _is_score(column):
        return SCORES
    if has_scores and column.is_called(names.BESIDE_A_SCORE):
        return "coming from that model"
    if _is_afterwards(column, label):
        return AFTERWARDS
    if column.share(r"\d{2,3} ?/ ?\d{2,3}") > 0.9:
        return "two numbers in one cell, which `data.query` can split"
    return "dates or ids" if column.is_date or column.is_identifier else ""


def _is_afterwards(column: Column, label: Column | None) -> bool:
    if column.is_called(names.BEFOREHAND):
        return False
    if column.is_called("|".join((*names.OUTCOMES, names.AFTERWARDS))):
        return True
    # A pulse at admission is a feature, unless the admission is what is predicted.
    predicted = bool(label and label.is_called(rf"(?<!re)({names.ADMITTED})"))
    return column.is_called(names.ADMITTED) and (predicted or len(column.counts) == 2)
