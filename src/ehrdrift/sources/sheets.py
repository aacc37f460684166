"""Writes an Excel sheet as CSV, so that one reader serves both."""

import csv
import re
import warnings
from datetime import datetime
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from ehrdrift.errors import StudyError, listed, suggestion
from ehrdrift.patterns import folded
from ehrdrift.study.data import FlatFiles

SHEET_SUFFIXES = (".xlsx", ".xlsm")


def write_sheet(file: Path, data: FlatFiles, destination: Path) -> None:
    import openpyxl  # type: ignore[import-untyped]  # slow to import, and seldom needed

    try:
        with file.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheet = _chosen(book.worksheets, data.sheet, file)
            sheet.reset_dimensions()  # some programs record a size that is too small
            rows = [[_text(cell, data.decimal or ".") for cell in row] for row in sheet.rows]
    except (BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise StudyError(
            f"data.path: '{file}' cannot be read as a workbook: {error}. "
            "Save it again as .xlsx with no password, or as CSV."
        ) from None
    if not any(map(any, rows)):
        raise StudyError(f"data.sheet: '{sheet.title}' of '{file}' is empty. Name another.")
    width = max(map(len, rows))
    with destination.open("w", newline="", encoding="utf-8") as text:
        csv.writer(text).writerows(row + [""] * (width - len(row)) for row in rows)


def _chosen(sheets: list[Any], name: str | None, file: Path) -> Any:
    if name is not None:
        for sheet in sheets:
            if folded(sheet.title) == folded(name):
                return sheet
        hint = suggestion(name, [sheet.title for sheet in sheets])
        raise StudyError(f"data.sheet: '{file}' has no sheet '{name}'. {hint}")
    filled = [s for s in sheets if s.sheet_state == "visible" and any(map(any, s.values))]
    if len(filled) > 1:
        raise StudyError(
            f"data.sheet: '{file}' has the sheets {listed(sheet.title for sheet in filled)}. "
            "Name one with `sheet` under `data`."
        )
    return (filled or sheets)[0]


def _text(cell: Any, decimal: str) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime):
        # A date is stored as its midnight, and only the cell's format tells the two apart.
        timed = value.time() != datetime.min.time() or "h" in cell.number_format.lower()
        return str(value if timed else value.date())
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    # A format such as 00000 or 000.0 holds the leading zeros of a code.
    if padded := re.fullmatch(r"00+(?:\.(0+))?", cell.number_format):
        shown = f"{value:0{len(padded[0])}.{len(padded[1] or '')}f}"
        if float(shown) == value:
            return shown.replace(".", decimal)
    return str(value).removesuffix(".0").replace(".", decimal)
