"""Events in the Medical Event Data Standard. Files that keep to it are read where they lie."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from ehrdrift.errors import StudyError
from ehrdrift.sql import Connection, file_literal, first_column, scan, scratch_folder
from ehrdrift.study.data import EventData
from ehrdrift.study.file_formats import FileFormat
from ehrdrift.study.files import meds_dictionary

TYPES = {
    "subject_id": ("BIGINT", "INTEGER", "VARCHAR"),
    "time": ("TIMESTAMP", "TIMESTAMP_NS", "DATE"),
    "code": ("VARCHAR",),
}
OPTIONAL_TYPES = {"numeric_value": ("FLOAT", "DOUBLE"), "end_time": TYPES["time"]}
STAY_IDS = ("icustay_id", "stay_id", "hadm_id", "visit_occurrence_id", "visit_id", "encounter_id")


@contextmanager
def plain_errors() -> Iterator[None]:
    """Report a file that DuckDB cannot read. Any query may meet one, since none is copied."""
    try:
        yield
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        first = str(error).splitlines()[0]
        if "write" in first and isinstance(error, duckdb.IOException):
            raise
        cause = first.split("Error: ", 1)[-1].rstrip(".")
        raise StudyError(f"data.path: {cause}. MEDS files are Parquet; export it again.") from None


def read(db: Connection, data: EventData, files: list[Path]) -> str:
    rows = f"read_parquet({_listed(files)}, union_by_name = true, hive_partitioning = false)"
    relation = db.sql(f"FROM {rows}")
    types = dict(zip(relation.columns, map(str, relation.types), strict=True))
    for dictionary in map(scan, meds_dictionary(files)):
        if {"code", "description"} <= set(db.sql(f"FROM {dictionary}").columns):
            db.execute(f"INSERT INTO names SELECT code, description FROM {dictionary}")
    stays = [name for name in STAY_IDS if name in types]
    if data.format != "simulated" and not _is_standard(db, files, rows, types):
        return _converted(db, files, stays[-1:])
    value = (
        "if(isfinite(numeric_value), numeric_value, NULL)" if "numeric_value" in types else "NULL"
    )
    extras: list[str] = [name for name in ("unit", "end_time") if name in types]
    if stays:
        extras.append(f"coalesce({', '.join(f'{name}::VARCHAR' for name in stays)}) AS stay")
    return f"""
        SELECT subject_id, time::TIMESTAMP AS time, code, {value}::FLOAT AS numeric_value,
            time::TIMESTAMP::TIME = TIME '00:00:00' AS date_only, {", ".join(extras)}
        FROM {rows}"""


def _listed(files: list[Path]) -> str:
    return f"[{', '.join(map(file_literal, files))}]"


def _is_standard(db: Connection, files: list[Path], rows: str, types: dict[str, str]) -> bool:
    """Whether every file has the standard's types, without a zone, and each patient is in one."""
    expected = TYPES | {name: kinds for name, kinds in OPTIONAL_TYPES.items() if name in types}
    if any(types.get(name) not in kinds for name, kinds in expected.items()):
        return False
    mixed = f"""SELECT name FROM parquet_schema({_listed(files)})
        WHERE name IN ('subject_id', 'code')
        GROUP BY name HAVING count(DISTINCT left(type, 3)) > 1"""
    shared = f"SELECT 1 FROM {rows} GROUP BY subject_id HAVING min(file_index) < max(file_index)"
    return len(files) == 1 or not (first_column(db, mixed) or first_column(db, f"{shared} LIMIT 1"))


def _converted(db: Connection, files: list[Path], stay: list[str]) -> str:
    # These import Arrow and pandas, which standard files can do without.
    from ehrdrift.sources.long_table import typed_events
    from ehrdrift.sources.reader import Column, Reader

    wanted = {
        "subject_id": Column(("subject_id",), "text"),
        "time": Column(("time",), "time"),
        "code": Column(("code",), "name"),
        "value": Column(("numeric_value",), "value"),
        "unit": Column(("unit",), "name"),
        "end_time": Column(("end_time",), "timestamp"),
        "stay": Column((*stay, "")[:1], "text"),
    }
    reader = Reader.of(db, files, FileFormat(), dict.fromkeys(TYPES, "data.path"))
    return typed_events(reader, wanted)


def open_labels(db: Connection, files: list[Path], key: str) -> None:
    """Create the view `label_file`, with a fingerprint of each row's other columns."""
    from ehrdrift.sources.fingerprints import Fingerprints
    from ehrdrift.sources.reader import Column, Reader

    wanted = {
        "subject_id": Column(("subject_id",), "text", key),
        "prediction_time": Column(("prediction_time",), "timestamp", key),
        "boolean_value": Column(("boolean_value",), "number", key),
    }
    reader = Reader.of(db, files, FileFormat(), dict.fromkeys(wanted, key))
    path = scratch_folder(db) / "labels.parquet"
    reader.store(wanted, path, Fingerprints(reader.columns, ["prediction_time"]))
    if odd := first_column(
        db, f"SELECT boolean_value FROM {scan(path)} WHERE boolean_value NOT IN (0, 1)"
    ):
        raise StudyError(f"{key}: 'boolean_value' holds {odd[0]:g}, not only true and false.")
    db.execute(f"""CREATE VIEW label_file AS
        SELECT * EXCLUDE (file) REPLACE (boolean_value = 1 AS boolean_value) FROM {scan(path)}""")
