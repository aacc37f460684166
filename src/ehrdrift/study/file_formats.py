"""The kinds of file that hold a table, and the keys that say how one is written."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ehrdrift.study.base import Settings, Several, Text
from ehrdrift.study.encodings import Encoding

KINDS = {
    "parquet": (".parquet", ".pq", ".parq"),
    "text": (".csv", ".tsv", ".txt", ".psv", ".tab", ".dat"),
    "feather": (".feather", ".arrow"),
    "json": (".jsonl", ".ndjson"),
    "sheet": (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"),
    "statistics": (".sas7bdat", ".xpt", ".dta", ".sav", ".zsav"),
}
COMPRESSIONS = (".gz", ".zst", ".bz2", ".xz", ".zip")
TIME_CODES = set("aAbBcdfgGhHIjmMnpSTuUVwWxXyYzZ%")


def kind_of(file: Path) -> str | None:
    """The key of KINDS for a file's name. An archive that names no kind is taken to hold text."""
    packed = file.suffix.lower() in COMPRESSIONS
    suffix = (file.with_suffix("") if packed else file).suffix.lower()
    known = (kind for kind, suffixes in KINDS.items() if suffix in suffixes)
    return next(known, "text" if packed else None)


class FileFormat(Settings):
    """How the files of a table are written."""

    time_format: str | None = None
    """A strptime pattern, such as `'%d/%m/%Y %H:%M'`."""
    missing: Several[Text] = ()
    """More values that mean "not recorded", in any column."""
    encoding: Encoding = "utf-8"
    """How a CSV file's text is encoded. Excel's plain CSV is often `windows-1252`."""
    delimiter: str | None = None
    """The separator between cells; by default, it is detected."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Left out, a point, unless semicolons or tabs separate numbers like 36,6."""
    thousands: Literal[",", ".", " ", "'"] | None = None
    """The mark that groups the digits of large numbers, as in 1,200. By default there is none."""
    sheet: Text | None = None
    """The name of the sheet to read, in a workbook that has several."""
    skip: Annotated[int, Field(ge=0)] | None = None
    """The number of lines above the header; by default, it is detected."""

    @property
    def with_decimal_point(self) -> Self:
        """For cells to which the marks of numbers do not apply."""
        return self.model_copy(update={"decimal": ".", "thousands": None})

    @model_validator(mode="before")
    @classmethod
    def _thousands_tell_decimals(cls, given: Any) -> Any:
        if isinstance(given, dict) and (mark := given.get("thousands")) in (",", "."):
            if given.get("decimal") == mark:
                raise ValueError(f"`decimal` and `thousands` are both '{mark}'. Change one.")
            return given | {"decimal": given.get("decimal") or ("." if mark == "," else ",")}
        return given

    @field_validator("missing", mode="before")
    @classmethod
    def _missing_in_brackets(cls, given: Any) -> Any:
        # YAML takes `-9, -8` for one piece of text, which no cell would ever match.
        if isinstance(given, str) and re.search(r",\s|,-|^-?\d+ +-?\d+", given):
            raise ValueError(
                f"found '{given}'. Write several values as [a, b], or one as ['{given}']."
            )
        return given

    @field_validator("time_format")
    @classmethod
    def _sound_pattern(cls, pattern: str | None) -> str | None:
        if pattern and (fault := _pattern_fault(pattern)):
            raise ValueError(f"'{pattern}' {fault}. Write it like '%d/%m/%Y %H:%M'.")
        return pattern

    @field_validator("delimiter")
    @classmethod
    def _one_mark(cls, mark: str | None) -> str | None:
        if mark is not None and (mark.isalpha() or not 1 <= len(mark.encode()) <= 4):
            raise ValueError(f"found '{mark}'. Give the mark itself, in quotes: ';', '|' or '\\t'.")
        return mark


def _pattern_fault(pattern: str) -> str | None:
    """A slip in a strptime pattern that would give wrong times instead of an error."""
    codes = set(re.findall(r"%-?(.?)", pattern))
    if unknown := codes - TIME_CODES:
        return f"holds the unknown code %{min(unknown)}"
    if codes.isdisjoint("yYGcx"):
        return "has no year: %Y, or %y for two digits"
    if "M" in codes and codes.isdisjoint("HI"):
        return "has minutes, %M, but no hours. The month is %m"
    if re.search(r"%[HI]:%m", pattern):
        return "has the month, %m, after the hours. Minutes are %M"
    if "d" in codes and codes.isdisjoint("mbBh"):
        return "has a day but no month: %m, or %b for its name"
    if "I" in codes and "p" not in codes:
        return "has the hour up to 12, %I, but no AM or PM, %p. The hour up to 24 is %H"
    return None
