"""Events in the Medical Event Data Standard."""

from pathlib import Path

import duckdb

from ehrdrift.errors import StudyError
from ehrdrift.patterns import find_column
from ehrdrift.sql import Connection, file_literal
from ehrdrift.study.data import EventData
from ehrdrift.study.files import meds_dictionary


def open_parquet(db: Connection, view: str, files: list[Path], key: str) -> dict[str, str]:
    """Create a view over Parquet files, and return its columns' types."""
    try:
        db.execute(f"CREATE VIEW {view} AS FROM {_joined(files)}")
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        raise StudyError(f"{key}: {str(error).splitlines()[0]}. MEDS files are Parquet.") from None
    relation = db.table(view)
    return dict(zip(relation.columns, map(str, relation.types), strict=True))


def _joined(files: list[Path]) -> str:
    paths = ", ".join(map(file_literal, files))
    return f"read_parquet([{paths}], union_by_name = true, hive_partitioning = false)"


def require_columns(types: dict[str, str], wanted: dict[str, tuple[str, ...]], key: str) -> None:
    for name, kinds in wanted.items():
        if not (found := types[find_column(name, list(types), key)]).endswith(kinds):
            raise StudyError(
                f"{key}: the column '{name}' is {found}; MEDS stores it as {kinds[0]}."
            )


ID_TYPES = ("BIGINT", "INTEGER", "INT", "VARCHAR")
TIME_TYPES = ("TIMESTAMP", "TIME ZONE", "_NS", "_MS", "_S", "DATE")


def read(db: Connection, data: EventData, files: list[Path]) -> str:
    types = open_parquet(db, "meds", files, "data.path")
    wanted = {"subject_id": ID_TYPES, "time": TIME_TYPES, "code": ("VARCHAR",)}
    value = "NULL"
    if "numeric_value" in types:
        wanted["numeric_value"] = ("FLOAT", "DOUBLE", "INT", "INTEGER", '"NULL"')
        value = "CASE WHEN isfinite(numeric_value::DOUBLE) THEN numeric_value END"
    require_columns(types, wanted, "data.path")
    _read_names(db, meds_dictionary(files))
    extras = [name for name in ("unit", "end_time") if name in types]
    return f"""
        SELECT subject_id, time::TIMESTAMP AS time, code, ({value})::FLOAT AS numeric_value,
            time::TIMESTAMP::TIME = TIME '00:00:00' AS date_only, {", ".join(extras)}
        FROM {_joined(files)}"""


def _read_names(db: Connection, dictionary: list[Path]) -> None:
    if (
        dictionary
        and {"code", "description"} <= open_parquet(db, "words", dictionary, "data.path").keys()
    ):
        db.execute("INSERT INTO names SELECT code, description FROM words")
