"""Delimited text: finds its header and marks, streams its rows, and names a line that is broken.

No message quotes a line, because that is a patient's record.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ehrdrift.errors import StudyError
from ehrdrift.patterns import folded
from ehrdrift.sources.cells import PADDING
from ehrdrift.study.file_formats import FileFormat

DELIMITERS = ",;\t|"
MOST_TITLE_LINES = 30
# A later number with the other decimal mark is refused, not misread.
SAMPLED_LINES, SAMPLED_CHARACTERS = 2048, 2**20
FRACTION = r"[-+]?\d*([.,])\d+(?:[eE][-+]?\d+)?"
MAY_BE_THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
ESCAPED_QUOTE = r'[^\\]\\"[^,;\t|"\r\n]|[^\\]\\""[,;\t|\r\n]'
ATHENA = "concept_id\tconcept_name"
csv.field_size_limit(2**31 - 1)


class Delimited:
    def __init__(
        self, path: Path, shown: Path, style: FileFormat, names: Collection[str], copy: Path
    ) -> None:
        """The header is the first line with all of `names`. `copy` is a free path to write to."""
        self.path, self.shown, self.encoding = path, shown, style.encoding
        with self._text() as text:
            top = text.readlines(SAMPLED_CHARACTERS)[:SAMPLED_LINES]
        below = top[style.skip or 0 :]
        self.delimiter = (style.delimiter or "").replace("\\t", "\t") or _delimiter(below[:100])
        self._simplify(top, copy)
        self.quoted = not (self.delimiter == "\t" and ATHENA in folded("".join(top[:1])))
        rows = self._rows(self._simple(line) for line in below)
        found: list[tuple[list[str], int]] = [(row, rows.line_num) for row in rows if _filled(row)]
        place = 0 if style.skip is not None else _header_place([row for row, _ in found], names)
        self.headers, self.above = found[place] if found else ([], 0)
        self.above += style.skip or 0
        self.sample = [row for row, _ in found[place + 1 :]]
        if re.search("[\0\ufffd]", "".join(self.headers).rstrip("\0")):
            raise self._not_text()

    def decimal_mark(self) -> str:
        if self.delimiter == ",":
            return "."
        cells = {cell.strip() for row in self.sample for cell in row}
        marks = {cell: found[1] for cell in cells if (found := re.fullmatch(FRACTION, cell))}
        if plain := {m for cell, m in marks.items() if not re.fullmatch(MAY_BE_THOUSANDS, cell)}:
            return max(plain)  # the point, if both are there
        # Semicolons are written where a point groups thousands.
        if self.delimiter == ";" and (doubtful := [cell for cell in marks if "." in cell]):
            raise StudyError(
                f"data.decimal: the point of '{min(doubtful)}' in '{self.shown}' may mark decimals "
                "or thousands, and no other number tells which. Set `decimal: '.'` or "
                "`thousands: '.'` under `data`."
            )
        return "."

    def batches(self, places: Sequence[int]) -> Iterator[list[pa.Array]]:
        """The columns at those places, without empty rows and repeated headers."""
        is_checked = False
        if self._ends_within_quotes():
            raise StudyError(f"data.path: '{self.shown}' ends within a cell. Export it again.")
        try:
            for columns in self._parsed():
                # Two stray quotes make one valid cell of all the rows between them.
                broken = any(map(_has_line_break, columns)) and not is_checked
                extra = any(each.null_count < len(each) for each in columns[len(self.headers) :])
                if (broken or extra) and (fault := self._fault()):
                    raise fault
                is_checked |= broken
                columns = self._without_gaps(columns)
                yield [self._decoded(columns[place]) for place in places]
        except pa.ArrowInvalid as error:
            raise self._fault() or StudyError(
                f"data.path: '{self.shown}' cannot be read as delimited text "
                f"({str(error).partition(':')[0]}). Check `delimiter` and `skip` under `data`."
            ) from None

    def _text(self, errors: str = "replace") -> io.TextIOWrapper:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return io.TextIOWrapper(pa.input_stream(self.path), encoding, errors, newline="")

    def _ends_within_quotes(self) -> bool:
        """Arrow would close the quote. A compressed file that is cut short fails by itself."""
        with pa.input_stream(self.path) as file:
            end = file.read_at(4096, max(file.size() - 4096, 0)) if file.seekable() else b""
        line, opened = (
            re.split(rb"[\r\n]", end)[-1],
            re.escape(self.delimiter.encode()) + b'"[^"]+$',
        )
        return self.quoted and line.count(b'"') % 2 == 1 and bool(re.search(opened, line))

    def _simplify(self, top: list[str], copy: Path) -> None:
        """Arrow reads UTF-8 with a separator of one byte, so anything else is rewritten first."""
        separator = self.delimiter
        if len(separator.encode()) > 1:
            self.delimiter = "\x1f"
        escaped = re.search(ESCAPED_QUOTE, "".join(top)) and not _is_standard(top, self.delimiter)

        def simple(line: str) -> str:
            if escaped:
                line = re.sub(r'\\([\\"])', lambda found: found[1].replace('"', '""'), line)
            return line.replace(separator, self.delimiter)

        self._simple = simple
        if escaped or separator != self.delimiter or self.encoding != "utf-8":
            with self._text("strict") as text, copy.open("w", encoding="utf-8", newline="") as out:
                out.writelines(map(simple, text))
            self.path, self.encoding = copy, "utf-8"

    def _rows(self, lines: Iterable[str]) -> Any:
        # Athena's vocabulary has tabs and no quoting, and some of its names start with a quote.
        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        spaced = self.delimiter != " "
        return csv.reader(lines, delimiter=self.delimiter, quoting=quoting, skipinitialspace=spaced)

    def _fits(self, row: list[str]) -> bool:
        """Whether it differs from the header by no more than empty cells at either's end."""
        return not (_filled(row[len(self.headers) :]) or _filled(self.headers[len(row) :]))

    def _parsed(self) -> Iterator[list[pa.Array]]:
        width = max(len(self.headers), _usual_width(self.sample))
        names = list(map(str, range(width)))
        mended: list[list[str]] = []

        def mend(uneven: Any) -> str:
            row: list[str] = next(self._rows([uneven.text]), [])
            if _filled(row):
                mended.append((row + [""] * width)[:width])
            return "skip" if self._fits(row) or not _filled(row) else "error"

        if not self.sample:
            return
        block_size = min(max(2**22, width * 2**14), 2**25)
        with pyarrow.csv.open_csv(
            pa.input_stream(self.path),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=block_size, skip_rows=self.above, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                quote_char=self.quoted and '"',
                newlines_in_values=True,
                invalid_row_handler=mend,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.binary()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        ) as reader:
            yield from (batch.columns for batch in reader)
        if mended:
            columns = zip(*mended, strict=True)
            yield [pa.array([cell or None for cell in cells], pa.binary()) for cells in columns]

    def _without_gaps(self, columns: list[pa.Array]) -> list[pa.Array]:
        """Without empty rows, or the header that each export brings when they are joined."""
        for unwanted in ([""] * len(columns), self.headers):
            found = pa.repeat(True, len(columns[0]))
            for column, cell in zip(columns, unwanted, strict=False):
                trimmed = pc.ascii_trim(column.view(pa.string()), " \t\ufeff").fill_null("")
                if not (found := pc.and_(found, pc.equal(trimmed, cell.strip(PADDING)))).true_count:
                    break
            else:
                columns = [column.filter(pc.invert(found)) for column in columns]
        return columns

    def _decoded(self, column: pa.Array) -> pa.Array:
        try:
            return column.cast(pa.string())
        except pa.ArrowInvalid:
            raise self._not_text() from None

    def _not_text(self) -> StudyError:
        return StudyError(
            f"data.encoding: '{self.shown}' holds bytes that are no text in this encoding. Set "
            "`encoding` under `data`, or give `init` `--encoding`: Excel's CSV is often "
            "windows-1252, and its Unicode Text utf-16."
        )

    def _fault(self) -> StudyError | None:
        with self._text() as text:
            rows, number = self._rows(islice(text, self.above, None)), self.above + 1
            for row in rows:
                if fault := self._row_fault(row):
                    return StudyError(
                        f"data.path: '{self.shown}' cannot be read: line {number:,} {fault}"
                    )
                number = self.above + rows.line_num + 1
        return None

    def _row_fault(self, row: list[str]) -> str | None:
        width = len(self.headers)
        for cell in row:
            if ("\n" in cell or "\r" in cell) and self._swallows_rows(row, cell):
                return (
                    "opens a quote that runs on through the rows below it. "
                    'Close it, and write any quote inside a cell as "".'
                )
        if self._fits(row) or not _filled(row):
            return None
        if len(row) > width:
            return (
                f"has {len(row)} cells, and the header {width}. Name every column, and quote any "
                f"cell that holds {self.delimiter!r}. If the header is further down, set `skip`."
            )
        return (
            f"has {len(row)} of the header's {width} cells. "
            "Complete it, or delete it if it is a note."
        )

    def _swallows_rows(self, row: list[str], cell: str) -> bool:
        """Whether a later line of a cell has a row's separators, and a number where rows have one.

        The line that closes the quote has only those up to the cell's own column.
        """
        usual = [re.sub(r"\d+", "0", each) for each in self.sample[0]]
        for line in cell.splitlines()[1:]:
            cells = re.sub(r"\d+", "0", line).split(self.delimiter)
            alike = (one == other and "0" in one for one, other in zip(cells, usual, strict=False))
            if (len(cells) >= len(usual) or len(cells) - 1 == row.index(cell) > 0) and any(alike):
                return True
        return False


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip(PADDING)) for cell in row)


def _is_standard(lines: list[str], delimiter: str) -> bool:
    """Whether its quotes pair up as they are, as they do around JSON with escapes of its own."""
    try:
        return bool(list(csv.reader(lines, delimiter=delimiter, strict=True)))
    except csv.Error:
        return False


def _usual_width(rows: Iterable[Sequence[str]]) -> int:
    return next((width for width, _ in Counter(map(len, rows)).most_common(1)), 0)


def _delimiter(lines: list[str]) -> str:
    def evenness(mark: str) -> tuple[int, int]:
        rows = [row for row in csv.reader(lines, delimiter=mark) if len(row) > 1]
        width = _usual_width(rows)
        return sum(len(row) == width for row in rows), width

    return max(DELIMITERS, key=evenness)


def _header_place(rows: list[list[str]], names: Collection[str]) -> int:
    """Without its names to go by, the header is the first row that is not mostly empty."""
    rows, wanted = rows[:MOST_TITLE_LINES], set(map(folded, names))
    most = max(map(_filled, rows), default=0)
    named = (n for n, row in enumerate(rows) if wanted and wanted <= set(map(folded, row)))
    return next(named, next((n for n, row in enumerate(rows) if 2 * _filled(row) > most), 0))


def _has_line_break(column: pa.Array) -> bool:
    cells = (column.buffers()[2] or pa.py_buffer(b"")).to_pybytes()
    return b"\n" in cells or b"\r" in cells
