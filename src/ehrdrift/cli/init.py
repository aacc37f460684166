"""`ehrdrift init`: looks at the data, and writes a study file with its doubts marked."""

import glob
from collections.abc import Iterator
from pathlib import Path

from ehrdrift.cli.printing import counted
from ehrdrift.cli.proposing.columns import read_table
from ehrdrift.cli.proposing.events import folder_study, meds_study
from ehrdrift.cli.proposing.long_tables import long_table_study
from ehrdrift.cli.proposing.tables import table_study
from ehrdrift.cli.proposing.writing import DOUBT
from ehrdrift.errors import StudyError
from ehrdrift.study.builtin import mimic, omop
from ehrdrift.study.encodings import Encoding
from ehrdrift.study.files import TABLE_SUFFIXES, files_matching, table_files

SCHEMA = Path(__file__).resolve().parents[1] / "study/schema.json"
MEDS_COLUMNS = {"subject_id", "time", "code"}


def init(data: str, destination: Path, encoding: Encoding) -> None:
    if destination.exists():
        raise StudyError(f"'{destination}' is already there. Name another file with --output.")
    lines = [f"# yaml-language-server: $schema={SCHEMA.as_uri()}", *_proposal(data, encoding)]
    text = "\n".join(lines) + "\n"
    try:
        destination.write_text(text, encoding="utf-8")
    except OSError as error:
        raise StudyError(f"'{destination}' cannot be written: {error.strerror}.") from None
    print(text.partition("\n")[2])
    doubts = counted(text.count(f"# {DOUBT}"), "doubt")
    print(f"That is in {destination}, with {doubts} marked {DOUBT.rstrip(':')}.")
    print(f"Next: edit it, and then run `ehrdrift check {destination}`")


def _proposal(path: str, encoding: Encoding) -> Iterator[str]:
    if Path(path).expanduser().is_dir():
        for kind, schema in (("mimic", mimic), ("omop", omop)):
            if table_files(path, schema.REQUIRED_TABLES).keys() >= set(schema.REQUIRED_TABLES):
                yield from folder_study(kind, path)
                return
        folder = glob.escape(path)
        parquet = files_matching(f"{folder}/data/**/*.parquet")
        parquet = parquet or files_matching(f"{folder}/*.parquet")
        if parquet and _header(parquet[0], encoding) >= MEDS_COLUMNS:
            yield from meds_study(path)
            return
        path = _pattern_in(path, encoding)
        if len(files := files_matching(path)) > 1:
            yield f"# {DOUBT} are all {len(files)} files parts of one table, with no row twice?"
    table = read_table(path, encoding)
    yield from long_table_study(table) or table_study(table)


def _header(file: Path, encoding: Encoding) -> set[str]:
    return {column.name.lower() for column in read_table(str(file), encoding).columns}


def _pattern_in(folder: str, encoding: Encoding) -> str:
    """The folder's one table, which may come in several files with the same columns."""
    for suffix in (*TABLE_SUFFIXES, ".xlsx"):
        files = files_matching(pattern := str(Path(glob.escape(folder), f"*{suffix}")))
        if len(files) == 1 and len(files_matching(str(Path(glob.escape(folder), "*.csv*")))) <= 1:
            return str(files[0])
        if len(files) > 1:
            first, last = _header(files[0], encoding), _header(files[-1], encoding)
            if 2 * len(first & last) > len(first | last):
                return pattern
    inside = files_matching(str(Path(glob.escape(folder), "*")))
    usable = [file for file in inside if file.name.endswith((*TABLE_SUFFIXES, ".xlsx", ".zip"))]
    fix = "Name a file in it."
    if largest := max(usable, key=lambda file: file.stat().st_size, default=None):
        is_zip = largest.suffix == ".zip"
        fix = f"Unzip '{largest}' first." if is_zip else f"Name a file in it, such as '{largest}'."
    raise StudyError(f"'{folder}' is not MEDS, MIMIC-IV or OMOP, nor the parts of one table. {fix}")
