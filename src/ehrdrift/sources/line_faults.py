"""Names the line that made DuckDB refuse a file, which its own errors seldom do.

No message quotes a line, because that is a patient's record.
"""

import csv
import io
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path

from ehrdrift.patterns import folded

MOST_TITLE_LINES = 30
DELIMITERS = ",;\t|"
LINE_ENDS = {"\n": "LF", "\r\n": "CRLF", "\r": "CR"}


def line_fault(
    file: Path,
    names: Collection[str],
    above_header: str | None,
    encoding: str = "utf-8",
    quoted: bool = True,
) -> str | None:
    """The first fault below the header, which is the first line with one of the column `names`.

    If there is none, any `above_header` says what to do about the {count} lines above it.
    """
    try:
        with _opened(file, encoding) as text:
            top = [line.removeprefix("\ufeff") for line in islice(text, MOST_TITLE_LINES)]
            if not (header := _header(top, names)):
                return None
            above, delimiter = header
            if fault := _first_fault(chain(top[above:], text), above, delimiter, quoted):
                return fault
    except (OSError, UnicodeError):
        return None
    if above and above_header:
        return f"its header is on line {above + 1}. {above_header.format(count=above)}"
    return None


def has_header_above(file: Path, names: Collection[str], count: int, encoding: str) -> bool:
    """Whether one of the first lines consists mostly of these `names`, as no title does."""
    known = set(map(folded, names))
    with _opened(file, encoding) as text:
        lines = (_cells(line)[0] for line in islice(text, count))
        return any(len(cells & known) > max(len(cells) / 2, 1) for cells in lines)


def _opened(file: Path, encoding: str) -> io.TextIOWrapper:
    import pyarrow  # slow to import, and seldom needed

    return io.TextIOWrapper(pyarrow.input_stream(file), encoding, "replace", newline="")


def _cells(line: str) -> tuple[set[str], str]:
    """Also its delimiter."""
    delimiter = max(DELIMITERS, key=line.count)
    return {folded(cell.strip().strip('"')) for cell in line.split(delimiter)}, delimiter


def _header(lines: list[str], names: Collection[str]) -> tuple[int, str] | None:
    """Its place and its delimiter. With no names to go by, any line of several cells will do."""
    for place, line in enumerate(lines):
        cells, delimiter = _cells(line)
        if len(cells) > 1 and (not names or cells.intersection(map(folded, names))):
            return place, delimiter
    return None


def _first_fault(lines: Iterator[str], above: int, delimiter: str, quoted: bool) -> str | None:
    line = ""  # the last of the row, whose own end lies outside any quotes
    rows = csv.reader(
        (line := each for each in lines),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    number, width, usual_end = above + 1, 0, None
    try:
        for row in rows:
            end = LINE_ENDS.get(line[len(line.rstrip("\r\n")) :])
            width, usual_end = width or len(row), usual_end or end
            if end and end != usual_end:
                return (
                    f"line {number:,} ends in {end}, and those above it in {usual_end}. Save it "
                    "with one kind of line end, or keep joined exports as separate files."
                )
            if row and (len(row) < width or any(row[width:])):
                return f"line {number:,} {_uneven(row, width, delimiter)}"
            number = above + rows.line_num + 1
    except csv.Error:
        return (
            f"line {number:,} opens a quote that does not close at the end of a cell. "
            'Close it, and write any quote inside a cell as "".'
        )
    return None


def _uneven(row: list[str], width: int, delimiter: str) -> str:
    if not "".join(row).strip():
        return "holds only blanks. Delete it."
    if len(row) > width:
        return (
            f"has {len(row)} cells, and the header {width}. Name every column, and quote any cell "
            f"that holds {delimiter!r}."
        )
    return (
        f"has {len(row)} of the header's {width} cells. Complete it, or delete it if it is a note."
    )
