"""What the spellings in a whole column say: whether it holds numbers, codes, or yes and no."""

import re
from collections.abc import Collection

from ehrdrift.errors import StudyError, listed

YES, NO = {"1", "true", "yes", "t", "y"}, {"0", "false", "no", "f", "n"}
TRUTH = {"true": "1", "false": "0"}
# Also <0.1, > 89, 98,6, $5 and 12 %: a person reads those as numbers, so they are no categories.
NUMBER_LIKE = r"[<>=~≤≥$€£ ]*[-+−]?[\d.,'’ ]*\d([eE][-+]?\d+)? ?[%€]?"  # noqa: RUF001
# A few such as `5 mg`, `141 (H)`, `5.2*` or `120/80` are categories; many are measurements.
WITH_UNIT = r"([-+]?[\d.,]*\d) ?([\pL°%][\pL/ ]*[²2]?|\([HLhl]+\)|\*+|/\d{2,3})"
MOST_CATEGORIES_WITH_UNITS = 15
THOUSANDS_MARKS = {",": ",", ".": "[.]", " ": " ", "'": "['’]"}  # noqa: RUF001


def grouped(mark: str, decimal: str) -> str:
    """A pattern for a number with that thousands mark. Its second group is the fraction."""
    return rf"[-+]?[1-9]\d{{0,2}}({THOUSANDS_MARKS[mark]}\d{{3}})+([{decimal}]\d+)?"


def respelled_codes(distinct: Collection[str]) -> dict[str, str]:
    """The short codes that lose their `.0`. Among codes such as 428.1, it is part of 428.0."""
    whole = {code: found[1] for code in distinct if (found := re.fullmatch(r"(-?\d+)[.,]0+", code))}
    is_dotted = (re.fullmatch(r"[A-Z]?\d+[.,]\w+", code) for code in distinct if code not in whole)
    return {} if any(is_dotted) else whole


def respelled_levels(distinct: Collection[str]) -> dict[str, str]:
    """Yes and no as 1 and 0, if a column holds nothing else and spells one of them two ways."""
    found = {level.lower() for level in distinct}
    if found <= YES | NO and max(len(found & YES), len(found & NO)) > 1:
        return {level: str(int(level.lower() in YES)) for level in distinct}
    return {}


def not_numbers(key: str, column: str, examples: list[str]) -> StudyError:
    return StudyError(
        f"{key}: the column '{column}' holds numbers, but also {listed(examples)}. "
        f"{_number_fix(examples[0])}"
    )


def _number_fix(example: str) -> str:
    for mark in THOUSANDS_MARKS:
        if found := re.fullmatch(grouped(mark, ".,"), example):
            fix = f'Set `thousands: "{mark}"` under `data` if that mark groups thousands'
            if mark in ",." and not found[2] and example.count(mark) == 1:
                fix += f', or `decimal: "{mark}"` if it marks decimals'
            return f"{fix}."
    if found := re.fullmatch(r"[-+]?\d*([.,])\d+", example):
        return (
            f'Set `decimal: "{found[1]}"` under `data` if all numbers have that decimal mark, or '
            "else convert them in `data.query`."
        )
    return (
        "List such values under `data.missing`, or convert them in `data.query`. "
        "A column of codes belongs under `code_columns`."
    )
