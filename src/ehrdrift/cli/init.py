"""`ehrdrift init`: looks at the data, and writes a study file with its doubts marked."""

import glob
from collections.abc import Iterator
from pathlib import Path

from ehrdrift.cli.printing import counted
from ehrdrift.cli.proposing.columns import headers, read_table
from ehrdrift.cli.proposing.events import folder_study, meds_study
from ehrdrift.cli.proposing.long_tables import long_table_study
from ehrdrift.cli.proposing.periods import period_lines
from ehrdrift.cli.proposing.tables import table_study
from ehrdrift.cli.proposing.writing import DOUBT
from ehrdrift.errors import StudyError
from ehrdrift.study.builtin import mimic, omop
from ehrdrift.study.encodings import Encoding
from ehrdrift.study.file_formats import FileFormat, kind_of
from ehrdrift.study.files import files_matching, table_files

SCHEMA = Path(__file__).resolve().parents[1] / "study/schema.json"
MEDS_COLUMNS = {"subject_id", "time", "code"}


def init(data: str, destination: Path, encoding: Encoding, sheet: str | None) -> None:
    if destination.exists():
        raise StudyError(f"'{destination}' is already there. Name another file with --output.")
    style = FileFormat(encoding=encoding, sheet=sheet)
    lines = [f"# yaml-language-server: $schema={SCHEMA.as_uri()}", *_proposal(data, style)]
    text = "\n".join([*lines, *period_lines(lines)]) + "\n"
    try:
        destination.write_text(text, encoding="utf-8")
    except OSError as error:
        raise StudyError(f"'{destination}' cannot be written: {error.strerror}.") from None
    print(text.partition("\n")[2])
    doubts = counted(text.count(f"# {DOUBT}"), "doubt")
    print(f"That is in {destination}, with {doubts} marked {DOUBT.rstrip(':')}.")
    print(f"Next: edit it, and then run `ehrdrift check {destination}`")


def _proposal(path: str, style: FileFormat) -> Iterator[str]:
    if Path(path).expanduser().is_dir():
        for kind, schema in (("mimic", mimic), ("omop", omop)):
            if table_files(path, schema.REQUIRED_TABLES).keys() >= set(schema.REQUIRED_TABLES):
                yield from folder_study(kind, path)
                return
        folder = glob.escape(path)
        parquet = files_matching(f"{folder}/data/**/*.parquet")
        parquet = parquet or files_matching(f"{folder}/*.parquet")
        if parquet and _header(parquet[0], style) >= MEDS_COLUMNS:
            yield from meds_study(path)
            return
        path = _pattern_in(path, style)
        if len(files := files_matching(path)) > 1:
            yield f"# {DOUBT} are all {len(files)} files parts of one table, with no row twice?"
    table = read_table(path, style)
    yield from long_table_study(table) or table_study(table)


def _header(file: Path, style: FileFormat) -> set[str]:
    return set(map(str.lower, headers(str(file), style)))


def _pattern_in(folder: str, style: FileFormat) -> str:
    """The folder's one table, which may come in several files with the same columns."""
    inside = files_matching(str(Path(glob.escape(folder), "*")))
    # A text file beside other tables is a note about them.
    usable = [file for file in inside if kind_of(file)]
    usable = [file for file in usable if file.suffix.lower() != ".txt"] or usable
    if len(usable) == 1:
        return str(usable[0])
    endings = {
        "".join(file.suffixes[-1 - bool(kind_of(file.with_suffix(""))) :]) for file in usable
    }
    if len(endings) == 1:
        first, last = _header(usable[0], style), _header(usable[-1], style)
        if 2 * len(first & last) > len(first | last):
            return str(Path(glob.escape(folder), f"*{endings.pop()}"))
    largest = max(usable, key=lambda file: file.stat().st_size, default=None)
    fix = f"Name a file in it, such as '{largest}'." if largest else "Name a file in it."
    raise StudyError(f"'{folder}' is not MEDS, MIMIC-IV or OMOP, nor the parts of one table. {fix}")
