"""Which column of a table holds the outcome."""

import math
import re
from collections.abc import Sequence

from ehrdrift.cli.proposing import names
from ehrdrift.cli.proposing.columns import Column, words_of
from ehrdrift.cli.proposing.writing import as_name, doubted, flow, mentioned, quoted

LIKELIEST_FIRST = (*names.OUTCOMES[:-1], f"{names.OUTCOMES[-1]}|{names.ADMITTED}")
MOST_VALUES = 20
# By the unit's first letter. Months and years are rounded up, as too early would be a leak.
DAYS = {"d": 1, "t": 1, "j": 1, "w": 7, "m": 30.5, "y": 365.25}
WINDOW = r"(\d{1,3})_?(h|hrs?|hours?|d|days?|dias|t|tage|j|jours|w|weeks?|m|mo|months?|y|yr|years?)"


def task_line(columns: Sequence[Column], has_stays: bool) -> tuple[Column | None, str]:
    """The outcome's column, and the task that predicts it."""
    labels = sorted((c for c in reversed(columns) if _could_be_label(c)), key=_rank)
    onsets = [c for c in columns if c.is_date and (is_outcome(c) or c.is_called("onset"))]
    if onsets and not (labels and is_outcome(labels[0])):
        keys = f"onset: {quoted(onsets[0].name)}, within: {'24h' if has_stays else '30d'}"
        doubt = "is this the outcome's time, and how far ahead is it predicted?"
        return onsets[0], doubted(f"  {as_name(onsets[0].name)}: {{{keys}}}", doubt)
    if not labels:
        doubt = "no column looks like an outcome of two values; name the label"
        return None, doubted("  outcome: {label: your_column}", doubt)
    label, *others = labels
    keys = f"label: {quoted(label.name)}{_values(label)}{_within(label)}"
    also = f" Others: {mentioned([column.name for column in others])}" if others else ""
    doubt = f"is this the outcome to predict?{also}"
    return label, doubted(f"  {as_name(label.name)}: {{{keys}}}", doubt)


def is_outcome(column: Column) -> bool:
    return column.is_called("|".join(LIKELIEST_FIRST)) and not column.is_called(names.BEFOREHAND)


def _could_be_label(column: Column) -> bool:
    if column.is_called(f"{names.GROUPS['demographics']}|{names.BESIDE_A_SCORE}"):
        return False
    return column.is_yes_or_no or len(column.counts) == 2 or _holds_an_outcome(column)


def _holds_an_outcome(column: Column) -> bool:
    """Among a few words, as in yes, no and unknown, or in home, transferred and expired."""
    if column.is_numeric or len(column.counts) > MOST_VALUES:
        return False
    if is_outcome(column):
        return all(_sides(column))
    return column.is_called(names.DISPOSITION) and bool(_saying(column, names.DEATH))


def _rank(column: Column) -> tuple[int, bool, float]:
    if not is_outcome(column):
        return len(LIKELIEST_FIRST) + (not _holds_an_outcome(column)), not column.is_yes_or_no, 0
    place = next(n for n, words in enumerate(LIKELIEST_FIRST) if column.is_called(words))
    return place, not column.is_yes_or_no, column.counts.iloc[0] - column.counts.sum()


def _saying(column: Column, pattern: str) -> list[str]:
    return [value for value in column.counts.index if re.search(pattern, words_of(value))]


def _sides(label: Column) -> tuple[list[str], list[str]]:
    """The values that say that it happened, and those that say otherwise."""
    denials, unknown = _saying(label, names.DID_NOT_HAPPEN), _saying(label, names.UNKNOWN)
    positive = [value for value in _saying(label, names.HAPPENED) if value not in denials]
    return positive, [value for value in label.counts.index if value not in positive + unknown]


def _values(label: Column) -> str:
    if label.is_yes_or_no:
        return ""
    positive, negative = _sides(label)
    if len(label.counts) > 2:
        return f", positive: {flow(positive)}, negative: {flow(negative)}"
    # Where no word settles it, as with 1 and 2, the rarer value is nearly always the outcome.
    is_settled = len(positive) == 1 and not label.is_numeric
    return f", positive: {flow(positive if is_settled else label.counts.index[-1:])}"


def _within(label: Column) -> str:
    """Without it, a label such as died_30d would count as known on the day of the prediction."""
    if not (found := re.search(rf"(?<!\d){WINDOW}(?=_|readm|mort)", label.words)):
        return ""
    count, unit = int(found[1]), found[2][0]
    return f", within: {count}h" if unit == "h" else f", within: {math.ceil(count * DAYS[unit])}d"
