"""Proposes a study of a table with one row a prediction."""

from collections.abc import Iterator

import numpy as np

from ehrdrift.cli.proposing import names
from ehrdrift.cli.proposing.columns import Column, Table
from ehrdrift.cli.proposing.groups import column_groups
from ehrdrift.cli.proposing.labels import is_outcome, task_lines
from ehrdrift.cli.proposing.people import PERSONAL, personal_columns, subject_columns, subject_line
from ehrdrift.cli.proposing.times import time_columns
from ehrdrift.cli.proposing.writing import DOUBT, doubted, flow, mentioned, quoted

SCORES, AFTERWARDS = "a model's scores", "perhaps known only afterwards"
FEWEST_SCORES = 10  # different ones; fewer are a grade, such as of the risk of falls


def table_study(table: Table) -> Iterator[str]:
    columns = table.columns
    times, time_doubt = time_columns(table.path, columns)
    subjects = subject_columns(columns)
    stays = [column for column in columns if column.is_stay and column.repeats]
    yield from data_lines("table", table, times, time_doubt)
    yield subject_line(subjects)
    if stays:
        yield doubted(f"  stay: {quoted(stays[0].name)}", "are the rows that share this one stay?")

    taken = {*times, *subjects, *stays[:1]}
    rest = [column for column in columns if column not in taken]
    personal = personal_columns(rest)
    label, task = task_lines([column for column in rest if column not in personal], bool(stays))
    yield from ("tasks:", *task)

    reasons: dict[str, list[str]] = {}
    features = []
    has_scores = any(map(_is_score, rest))
    for column in (column for column in rest if column is not label):
        if reason := _why_no_feature(column, label, has_scores, column in personal):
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
    if not (features or scores):
        yield doubted("analyses: {}", "no column looks like a feature, so this only describes")


def data_lines(kind: str, table: Table, times: list[Column], time_doubt: str) -> Iterator[str]:
    dated = [column.name for column in times]
    yield from ("data:", f"  format: {kind}", f"  path: {quoted(table.path)}")
    for key, value in table.style.model_dump(exclude_defaults=True).items():
        yield f"  {key}: {quoted(value)}"
    yield doubted(f"  time: {flow(dated) if len(dated) > 1 else quoted(dated[0])}", time_doubt)
    if sentinels := sorted({code for column in table.columns for code in column.sentinels}):
        # `missing` holds for every column, and a base excess of -9 is a result.
        signed = (column for column in table.columns if column.is_signed)
        if real := [c.name for c in signed if np.isin(c.numbers, sentinels).any()]:
            doubt = f"do these mean 'not recorded'? They look real in {mentioned(real)}"
            yield doubted(f"  # missing: {sentinels}", doubt)
        else:
            yield doubted(f"  missing: {sentinels}", "do these mean 'not recorded'?")


def _is_score(column: Column) -> bool:
    """Risks, or points that are named after a model or an outcome: a pain score is a feature."""
    if not (column.is_called(names.SCORE) and column.distinct > 2 and column.is_numeric):
        return False
    named = column.is_called(names.OF_A_MODEL) or is_outcome(column)
    are_risks = column.share_where(abs(column.numbers - 0.5) <= 0.5) > 0.99 and not column.is_whole
    return are_risks or (named and column.distinct >= FEWEST_SCORES)


def _why_no_feature(column: Column, label: Column | None, has_scores: bool, personal: bool) -> str:
    if column.distinct < 2:
        return "constant or empty"
    if _is_score(column):
        return SCORES
    if has_scores and column.is_called(names.BESIDE_A_SCORE):
        return "coming from that model"
    if _is_afterwards(column, label):
        return AFTERWARDS
    if not column.is_numeric and column.share(r"\d{2,3} ?/ ?\d{2,3}") > 0.9:
        return "two numbers in one cell, which `data.query` can split"
    if column.is_date or column.is_clock or column.is_called(names.BIRTH_YEAR):
        return "dates or times of day"
    return PERSONAL if personal else ""


def _is_afterwards(column: Column, label: Column | None) -> bool:
    if column.is_called(names.BEFOREHAND):
        return False
    if column.is_called("|".join((*names.OUTCOMES, names.AFTERWARDS))):
        return True
    # A pulse at admission is a feature, unless the admission is what is predicted.
    predicted = bool(label and label.is_called(rf"(?<!re)({names.ADMITTED})"))
    return column.is_called(names.ADMITTED) and (predicted or column.distinct == 2)
