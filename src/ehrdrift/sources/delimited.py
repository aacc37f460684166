"""Turns the study's keys into one call of DuckDB's CSV reader, whose sniffer finds the rest."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

import duckdb

from ehrdrift.errors import StudyError
from ehrdrift.sources.sheets import SHEET_SUFFIXES, write_sheet
from ehrdrift.sql import Connection, literal, scalar
from ehrdrift.study.data import FlatFiles

MOST_TITLE_LINES = 30
DECIMAL_SAMPLE = 2048  # rows; a later number with the other mark is refused, not misread
UNEVEN = (
    "Every row needs as many cells as the header, so look for a cut or overlong row, a note below "
    "the table or a line of only spaces, and check that all lines end alike. "
    "If the header is misread, set `data.delimiter` or `data.skip`."
)


class Reader(NamedTuple):
    sql: str
    columns: list[str]
    delimiter: str


def csv_reader(db: Connection, file: Path, data: FlatFiles, copy: Path) -> Reader:
    """What DuckDB cannot decode is first written to `copy`."""
    source, delimiter, encoding = file, data.delimiter, data.encoding
    if file.suffix.lower() in SHEET_SUFFIXES:
        write_sheet(file, data, copy)
        source, delimiter, encoding = copy, ",", "utf-8"
    elif file.suffix.lower() in (".xls", ".xlsb", ".ods"):
        raise StudyError(f"data.path: '{file}' is not read. Save it as .xlsx or CSV.")
    elif encoding == "windows-1252":
        _recode(file, encoding, copy)
        source, encoding = copy, "utf-8"

    def sniffed(delimiter: str | None, skip: int | None) -> tuple[Reader, int]:
        arguments = f"""{literal(source)}, header = true, all_varchar = true, comment = '',
            quote = '"', escape = '"', encoding = '{encoding}'"""
        chosen = {"delim": delimiter, "skip": skip}
        options = "".join(f", {k} = {literal(v)}" for k, v in chosen.items() if v is not None)
        [(found, skipped, columns)] = db.execute(
            f"SELECT Delimiter, SkipRows, Columns FROM sniff_csv({arguments}{options})"
        ).fetchall()
        sql = f"read_csv({arguments}{options}, hive_partitioning = false)"
        return Reader(sql, [column["name"] for column in columns], found), skipped

    reader, skipped = sniffed(delimiter, data.skip)
    if data.skip is None:
        # The sniffer would pass over any number of rows to reach a wider one.
        if skipped > MOST_TITLE_LINES:
            raise StudyError(
                f"data.path: line {skipped + 1:,} of '{file}' has more cells than those above it. "
                f"If it is the header, set `skip: {skipped}` under `data`."
            )
        if titles := _title_rows(db, reader):
            reader, _ = sniffed(reader.delimiter, skipped + titles)
    return reader


def _recode(file: Path, encoding: str, copy: Path) -> None:
    import pyarrow  # slow to import, and seldom needed

    try:
        with pyarrow.input_stream(file) as stream, copy.open("wb") as recoded:
            shutil.copyfileobj(pyarrow.transcoding_input_stream(stream, encoding, "utf-8"), recoded)
    except (UnicodeError, OSError) as error:
        raise StudyError(f"data.encoding: '{file}' is not {encoding}: {error}.") from None


def _title_rows(db: Connection, reader: Reader) -> int:
    """Spreadsheets pad a title with empty cells, so the sniffer takes it for the header."""
    named = sum(not re.fullmatch(r"column\d+", name) for name in reader.columns)
    if named > 2 or named == len(reader.columns):
        return 0
    rows = db.execute(f"FROM {reader.sql} LIMIT {MOST_TITLE_LINES}").fetchall()
    filled = [named, *(sum(bool(cell and cell.strip()) for cell in row) for row in rows)]
    return next((place for place, count in enumerate(filled) if 2 * count > max(filled)), 0)


def has_decimal_commas(db: Connection, reader: Reader) -> bool:
    """Whether some number can only have a decimal comma, as 1,234 need not, and none a point."""
    if reader.delimiter == ",":
        return False
    comma, thousands = r"[-+]?\d+,\d+([eE][-+]?\d+)?", r"[-+]?[1-9]\d{0,2},\d{3}"
    return bool(
        scalar(
            db,
            rf"""SELECT bool_or(regexp_full_match(cell, '{comma}')
                    AND NOT regexp_full_match(cell, '{thousands}'))
                AND NOT bool_or(regexp_full_match(cell, '[-+]?\d*\.\d+'))
            FROM (SELECT trim(raw) AS cell FROM (
                SELECT unnest([*COLUMNS(*)]) AS raw FROM (FROM {reader.sql} LIMIT {DECIMAL_SAMPLE})
            ) WHERE ',' IN raw OR '.' IN raw)""",
        )
    )


def unreadable_file(file: Path | str, error: duckdb.Error) -> StudyError:
    if re.search("Invalid unicode|not (utf|latin)-\\w+ encoded|Invalid UTF", str(error), re.I):
        return StudyError(
            f"data.encoding: '{file}' holds bytes that are no text in this encoding. Set "
            "`encoding` under `data`, or give `init` `--encoding`: Excel's CSV is often "
            "windows-1252, and its Unicode Text utf-16."
        )
    # DuckDB's message quotes the whole line, which is a patient's record.
    lines = [line for line in str(error).splitlines() if line and not line.startswith("Original")]
    return StudyError(
        f"data.path: '{file}' cannot be read. {' '.join(lines[:2])}\n"
        f"{UNEVEN} If it is not UTF-8, set `data.encoding`."
    )
