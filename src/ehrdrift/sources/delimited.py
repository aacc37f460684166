"""Turns the study's keys into one call of DuckDB's CSV reader, whose sniffer finds the rest."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

import duckdb

from ehrdrift.errors import StudyError
from ehrdrift.sources.line_faults import MOST_TITLE_LINES, has_header_above, line_fault
from ehrdrift.sources.sheets import SHEET_SUFFIXES, write_sheet
from ehrdrift.sql import Connection, file_literal, literal
from ehrdrift.study.data import FlatFiles
from ehrdrift.study.files import PARQUET_SUFFIXES


class Reader(NamedTuple):
    sql: str
    headers: dict[str, str]
    """For each of DuckDB's names, what is written: it calls a second `x` `x_1`."""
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
        arguments = f"""{file_literal(source)}, all_varchar = true, comment = '',
            quote = '"', escape = '"', encoding = '{encoding}'"""
        chosen = {"delim": delimiter, "skip": skip}
        arguments += "".join(f", {k} = {literal(v)}" for k, v in chosen.items() if v is not None)
        [(found, skipped, columns)] = db.execute(
            f"SELECT Delimiter, SkipRows, Columns FROM sniff_csv({arguments}, header = true)"
        ).fetchall()
        call = f"read_csv({arguments}, hive_partitioning = false"
        headers = {column["name"]: column["name"] for column in columns}
        stems = {stem.lower() for name in headers for stem in re.findall(r"(.+)_\d+$", name)}
        if stems.intersection(map(str.lower, headers)):
            [written] = db.execute(f"FROM {call}, header = false) LIMIT 1").fetchall()
            headers = {name: cell or name for name, cell in zip(headers, written, strict=True)}
        return Reader(f"{call}, header = true)", headers, found), skipped

    reader, skipped = sniffed(delimiter, data.skip)
    if data.skip is None:
        # The sniffer would pass over any number of rows to reach a wider one.
        if skipped > MOST_TITLE_LINES or (
            skipped and has_header_above(source, reader.headers, skipped, encoding)
        ):
            raise misread_file(file, data) or StudyError(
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
    named = sum(not re.fullmatch(r"column\d+", name) for name in reader.headers)
    if named > 2 or named == len(reader.headers):
        return 0
    rows = db.execute(f"FROM {reader.sql} LIMIT {MOST_TITLE_LINES}").fetchall()
    filled = [named, *(sum(bool(cell and cell.strip()) for cell in row) for row in rows)]
    return next((place for place, count in enumerate(filled) if 2 * count > max(filled)), 0)


def misread_file(file: Path, data: FlatFiles, header_missed: bool = False) -> StudyError | None:
    """The error for a fault in the file's lines, if it has one."""
    if file.suffix.lower() in (*SHEET_SUFFIXES, *PARQUET_SUFFIXES):
        return None
    names = () if data.query else data.time
    skip = "Set `skip: {count}` under `data`." if header_missed else None
    fault = line_fault(file, names, skip, data.encoding)
    return StudyError(f"data.path: '{file}' cannot be read: {fault}") if fault else None


def unreadable_files(files: list[Path], data: FlatFiles, error: duckdb.Error) -> StudyError:
    named = files[0] if len(files) == 1 else data.path
    if re.search("Invalid unicode|not (utf|latin)-\\w+ encoded|Invalid UTF", str(error), re.I):
        return StudyError(
            f"data.encoding: '{named}' holds bytes that are no text in this encoding. Set "
            "`encoding` under `data`, or give `init` `--encoding`: Excel's CSV is often "
            "windows-1252, and its Unicode Text utf-16."
        )
    # The rest of DuckDB's message quotes lines, which are patients' records.
    return next(filter(None, (misread_file(file, data) for file in files)), None) or StudyError(
        f"data.path: '{named}' cannot be read. {str(error).splitlines()[0].rstrip('.')}. "
        "Check `delimiter`, `skip` and `encoding` under `data`, or export it again."
    )
