"""Writes a spreadsheet as CSV, so that titles and empty rows are found in one way for both."""

import csv
import re
import warnings
from collections.abc import Callable, Iterable
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from ehrdrift.errors import StudyError, listed, suggestion
from ehrdrift.patterns import folded
from ehrdrift.study.file_formats import FileFormat

Rows = Iterable[list[tuple[Any, str]]]
"""Each cell's value and number format."""


def write_sheet(file: Path, shown: Path, style: FileFormat, destination: Path) -> None:
    from python_calamine import CalamineError  # these libraries are seldom needed

    read = _excel if file.suffix.lower() in (".xlsx", ".xlsm") else _other
    try:
        with warnings.catch_warnings(action="ignore"):
            is_visible, rows_of = read(file)
            name = _chosen(is_visible, rows_of, style.sheet, shown)
            rows = [[_text(*cell, style.decimal or ".") for cell in row] for row in rows_of(name)]
    except (BadZipFile, CalamineError, KeyError, OSError, SyntaxError, ValueError) as error:
        raise StudyError(
            f"data.path: '{shown}' cannot be read as a workbook: {error}. "
            "Save it again as .xlsx with no password, or as CSV."
        ) from None
    if not any(map(any, rows)):
        raise StudyError(f"data.sheet: '{name}' of '{shown}' is empty. Name another.")
    width = max(map(len, rows))
    with destination.open("w", newline="", encoding="utf-8") as text:
        csv.writer(text).writerows(row + [""] * (width - len(row)) for row in rows)


def _excel(file: Path) -> tuple[dict[str, bool], Callable[[str], Rows]]:
    import openpyxl  # type: ignore[import-untyped]

    book = openpyxl.load_workbook(BytesIO(file.read_bytes()), read_only=True, data_only=True)

    def rows_of(name: str) -> Rows:
        book[name].reset_dimensions()  # some programs record a size that is too small
        return ([(cell.value, cell.number_format) for cell in row] for row in book[name].rows)

    return {sheet.title: sheet.sheet_state == "visible" for sheet in book.worksheets}, rows_of


def _other(file: Path) -> tuple[dict[str, bool], Callable[[str], Rows]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_path(file)

    def rows_of(name: str) -> Rows:
        rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        return ([(value, "") for value in row] for row in rows)

    return {s.name: s.visible == SheetVisibleEnum.Visible for s in book.sheets_metadata}, rows_of


def _chosen(
    is_visible: dict[str, bool], rows_of: Callable[[str], Rows], name: str | None, file: Path
) -> str:
    if name is not None:
        for sheet in is_visible:
            if folded(sheet) == folded(name):
                return sheet
        hint = suggestion(name, is_visible)
        raise StudyError(f"data.sheet: '{file}' has no sheet '{name}'. {hint}")
    visible = (sheet for sheet in is_visible if is_visible[sheet])
    filled = [s for s in visible if any(value for row in rows_of(s) for value, _ in row)]
    if len(filled) > 1:
        raise StudyError(
            f"data.sheet: '{file}' has the sheets {listed(filled)}. "
            "Name one with `sheet` under `data`, or give `init` `--sheet`."
        )
    return next(iter(filled or is_visible))


def _text(value: Any, number_format: str, decimal: str) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        # A date is stored as its midnight, and only the cell's format tells the two apart.
        timed = value.time() != datetime.min.time() or "h" in number_format.lower()
        return str(value if timed else value.date())
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    # A format such as 00000 or 000.0 holds the leading zeros of a code.
    if padded := re.fullmatch(r"00+(?:\.(0+))?", number_format):
        shown = f"{value:0{len(padded[0])}.{len(padded[1] or '')}f}"
        if float(shown) == value:
            return shown.replace(".", decimal)
    return str(value).removesuffix(".0").replace(".", decimal)
