"""Which column of a table names the patient, and which others may point to one."""

import re
from collections.abc import Sequence

import numpy as np

from ehrdrift.cli.proposing import names
from ehrdrift.cli.proposing.columns import MANY, Column
from ehrdrift.cli.proposing.writing import doubted, mentioned, quoted
from ehrdrift.cohorts.cohort import FEWEST_PATIENTS
from ehrdrift.identifiers import MOST_CATEGORIES, is_identifier, is_personal_header

PERSONAL = "perhaps ids, names, addresses or free text"
FEWEST_ONE_OFFS, FEWEST_SERIALS = 5, 20
MEASURED = f"{names.GROUPS['vitals']}|{names.GROUPS['labs']}"


def subject_columns(columns: Sequence[Column]) -> list[Column]:
    """The likeliest first. With two values, PID is a disease and IPP a drug."""
    named = (c for name in names.SUBJECTS for c in columns if c.is_called(name) and c.distinct != 2)
    found = [
        column
        for column in dict.fromkeys(named)
        if column.distinct > min(MOST_CATEGORIES, column.filled / 2)
        or (column.distinct and not column.is_called(names.PERHAPS_SUBJECT))
    ]
    fullest = max((column.filled for column in found), default=0)

    def drawbacks(column: Column) -> tuple[bool, bool]:
        """It may only number the rows; or rows would be left out for the lack of it."""
        numbers_rows = column.is_called(names.PERHAPS_SUBJECT) and not column.repeats
        return numbers_rows, column.filled < 0.99 * fullest

    return sorted(found, key=drawbacks)


def subject_line(subjects: Sequence[Column]) -> str:
    if not subjects:
        return doubted("  # subject: patient_id", "without it, each row counts as another patient")
    first, others = subjects[0], [column.name for column in subjects[1:]]
    doubt = f"is this the patient? Others: {mentioned(others)}" if others else ""
    if first.is_called(names.PERHAPS_SUBJECT) or first.distinct < FEWEST_PATIENTS:
        doubt = doubt or "is this the patient?"
    return doubted(f"  subject: {quoted(first.name)}", doubt)


def personal_columns(columns: Sequence[Column]) -> set[Column]:
    """Ids, names, addresses, contact details and free text."""
    found: set[Column] = set()
    firsts: dict[str, Column] = {}
    for column in (column for column in columns if not (column.is_date or column.is_clock)):
        # DIAG5 is too seldom filled to tell a vocabulary from people, so DIAG1 speaks for it.
        first = firsts.setdefault(re.sub(r"\d+_$", "", column.words), column)
        if _is_personal(column, first not in found and _shares_codes(column, first)):
            found.add(column)
    return found


def _shares_codes(column: Column, first: Column) -> bool:
    if column is first or column.is_numeric:
        return False
    return 5 * len(column.counts.keys() & first.counts.keys()) > column.distinct


def _is_personal(column: Column, follows_codes: bool) -> bool:
    if column.is_called(names.ID) or column.is_stay:
        return True
    if column.distinct > MANY and column.is_called(names.NUMBERED):
        return True
    is_coded = column.is_called(names.VOCABULARIES)
    is_coded &= column.distinct < max(MANY, 0.9 * column.filled)
    if column.is_numeric and not is_personal_header(column.name):
        # A telephone number with spaces in it looks like a number too.
        is_spelt_so = np.isnan(column.numbers).any() and _by_spelling(column)
        return is_spelt_so or (not is_coded and _is_serial(column))
    if column.is_called(names.PEOPLE) and not column.is_yes_or_no:
        return True
    if follows_codes or (is_coded and column.share(r"[A-Za-z]{0,3}\d\S{0,7}") > 0.9):
        return _by_spelling(column)
    one_offs = column.distinct >= FEWEST_ONE_OFFS and column.distinct > 0.9 * column.filled
    return one_offs or is_identifier(column.name, column.counts)


def _by_spelling(column: Column) -> bool:
    """Without the test of spread, which measurements and a small sample of codes would fail."""
    return is_identifier(column.name, column.counts, patients_known=True)


def _is_serial(column: Column) -> bool:
    """Whether whole numbers were handed out, and not measured."""
    is_number = ~np.isnan(column.numbers)
    numbers, cells = np.sort(column.numbers[is_number]), column.uses[is_number].sum()
    if len(numbers) < FEWEST_SERIALS or (numbers % 1).any() or column.is_called(MEASURED):
        return False
    # Measurements that lie this close together would often coincide.
    if (np.diff(numbers) == 1).sum() >= FEWEST_SERIALS + 10 * (cells - len(numbers)):
        return True
    # The fewer repeats, the shorter an id can be told. Counts of blood cells end in zeros.
    unique = len(numbers) / cells if len(numbers) > MANY else 0
    digits = 5 if unique > 0.9 else 6 if unique > 0.3 else 8
    return bool(np.mean(numbers >= 10 ** (digits - 1)) > 0.98 and (numbers % 10).any())
