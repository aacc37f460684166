"""Which column of a table holds the outcome."""

import math
import re
from collections.abc import Iterator, Sequence

from ehrdrift.cli.proposing import names
from ehrdrift.cli.proposing.columns import Column, words_of
from ehrdrift.cli.proposing.writing import DOUBT, as_name, doubted, flow, mentioned, quoted
from ehrdrift.identifiers import is_personal_value

LIKELIEST_FIRST = (*names.OUTCOMES[:-1], f"{names.OUTCOMES[-1]}|{names.ADMITTED}")
MOST_VALUES, FEWEST_QUOTED = 20, 3
# By the unit's first letter. Months and years are rounded up, as too early would be a leak.
DAYS = {"d": 1, "t": 1, "j": 1, "w": 7, "m": 30.5, "y": 365.25}
WINDOW = r"(\d{1,3})_?(h|hrs?|hours?|d|days?|dias|t|tage|j|jours|w|weeks?|m|mo|months?|y|yr|years?)"


def task_lines(columns: Sequence[Column], has_stays: bool) -> tuple[Column | None, list[str]]:
    """The outcome's column, and the task that predicts it."""
    labels = sorted((c for c in reversed(columns) if _could_be_label(c)), key=_rank)
    onsets = [c for c in columns if c.is_date and (is_outcome(c) or c.is_called("onset"))]
    if onsets and not (labels and is_outcome(labels[0])):
        onset, within = onsets[0], "24h" if has_stays else "30d"
        doubt = "is this the outcome's time, and how far ahead is it predicted?"
        return onset, list(_task(onset, f"onset: {quoted(onset.name)}", within, doubt))
    if not labels:
        doubt = "no column looks like an outcome of two values; name the label"
        return None, [doubted("  outcome: {label: your_column}", doubt)]
    label, *others = labels
    keys = f"label: {quoted(label.name)}{_values(label)}"
    also = f" Others: {mentioned([column.name for column in others])}" if others else ""
    return label, list(_task(label, keys, _within(label), f"is this the outcome to predict?{also}"))


def _task(column: Column, keys: str, within: str, doubt: str) -> Iterator[str]:
    keys += f", within: {within}" if within else ""
    yield doubted(f"  {as_name(column.name)}: {{{keys}}}", doubt)
    if within:
        yield f"  # {DOUBT} labels in the table's last {within} count as unknown. If follow-up went"
        yield "  # on, as a registry's may, add its end to the task: `followed_until: YYYY-MM-DD`."


def is_outcome(column: Column) -> bool:
    return column.is_called("|".join(LIKELIEST_FIRST)) and not column.is_called(names.BEFOREHAND)


def _could_be_label(column: Column) -> bool:
    if column.is_called(f"{names.GROUPS['demographics']}|{names.BESIDE_A_SCORE}"):
        return False
    is_binary = column.distinct == 2 and all(_can_quote(column, value) for value in column.counts)
    return is_binary or column.is_yes_or_no or _holds_an_outcome(column)


def _holds_an_outcome(column: Column) -> bool:
    """Among a few words, as in yes, no and unknown, or in home, transferred and expired."""
    if column.distinct > MOST_VALUES or column.is_numeric:
        return False
    if is_outcome(column):
        return all(_sides(column))
    return column.is_called(names.DISPOSITION) and bool(_saying(column, names.DEATH))


def _rank(column: Column) -> tuple[int, bool, float]:
    if not is_outcome(column):
        return len(LIKELIEST_FIRST) + (not _holds_an_outcome(column)), not column.is_yes_or_no, 0
    place = next(n for n, words in enumerate(LIKELIEST_FIRST) if column.is_called(words))
    if column.distinct > 2 and set(_sides(column)[0]).isdisjoint(_saying(column, names.HAPPENED)):
        place = len(LIKELIEST_FIRST)
    return place, not column.is_yes_or_no, column.uses.max() - column.filled


def _saying(column: Column, pattern: str) -> list[str]:
    return [value for value in column.counts if re.search(pattern, words_of(value))]


def _can_quote(label: Column, value: str) -> bool:
    """A rare value may be a name or a note in the wrong column, unless it is one telling word."""
    is_telling = value.isalpha() and re.search(names.HAPPENED, words_of(value))
    is_common = label.counts[value] >= FEWEST_QUOTED
    return bool(label.is_numeric or is_telling or (is_common and not is_personal_value(value)))


def _sides(label: Column) -> tuple[list[str], list[str]]:
    """The values that say that it happened, and those that say otherwise."""
    denials, unknown = _saying(label, names.DID_NOT_HAPPEN), _saying(label, names.UNKNOWN)
    known = [value for value in label.counts if value not in unknown and _can_quote(label, value)]
    positive = [v for v in _saying(label, names.HAPPENED) if v in known and v not in denials]
    others = [value for value in known if value not in positive]
    # Where no word settles it, as with 1 and 2, the rarest value is nearly always the outcome.
    if not positive and label.is_called(names.OUTCOMES[0]):
        return others[-1:], others[:-1]
    return positive, others


def _values(label: Column) -> str:
    if label.is_yes_or_no:
        return ""
    positive, negative = _sides(label)
    if label.distinct > 2:
        return f", positive: {flow(positive)}, negative: {flow(negative)}"
    is_settled = len(positive) == 1 and not label.is_numeric
    return f", positive: {flow(positive if is_settled else list(label.counts)[-1:])}"


def _within(label: Column) -> str:
    """Without it, a label such as died_30d would count as known on the day of the prediction."""
    if not (found := re.search(rf"(?<!\d){WINDOW}(?=_|readm|mort)", label.words)):
        return ""
    count, unit = int(found[1]), found[2][0]
    return f"{count}h" if unit == "h" else f"{math.ceil(count * DAYS[unit])}d"
