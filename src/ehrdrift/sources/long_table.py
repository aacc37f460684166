"""Events in flat files, one a row."""

from pathlib import Path

from ehrdrift.errors import StudyError
from ehrdrift.patterns import find_column
from ehrdrift.sources.flat_files import no_rows, open_files
from ehrdrift.sources.ids import id_type
from ehrdrift.sources.reader import Column, Reader
from ehrdrift.sources.spellings import (
    MOST_CATEGORIES_WITH_UNITS,
    NUMBER_LIKE,
    WITH_UNIT,
    not_numbers,
    respelled_codes,
)
from ehrdrift.sql import Connection, first_column, literal, replaced, scalar
from ehrdrift.study.data import LongTableData

MIDNIGHT = "time::TIME = TIME '00:00:00'"


def read(db: Connection, data: LongTableData, files: list[Path]) -> str:
    reader, counts = open_files(db, data)
    if counts:
        patients, rows = counts["copies"]
        db.execute(f"INSERT INTO copies VALUES ('events', {rows}, {patients})")
    wanted = {
        "subject_id": Column((data.subject,), "text"),
        "time": Column(data.time, "time", "data.time"),
        "code": Column((data.code,), "name"),
        "stay": Column((data.stay or "",), "text"),
        "value": Column((data.value or "",), "value"),
    }
    if data.value:
        find_column(data.value, reader.columns, "data.value")
    events = typed_events(reader, wanted)
    if not first_column(db, "SELECT 1 FROM parsed LIMIT 1"):
        raise no_rows(data)
    return events


def typed_events(reader: Reader, wanted: dict[str, Column]) -> str:
    """A query for the events. Those of the `wanted` columns that need no reading pass through."""
    db, rows = reader.db, reader.rows(wanted, "events", patient="subject_id")
    db.execute(f"""CREATE VIEW parsed AS
        FROM {rows} WHERE subject_id NOTNULL OR code NOTNULL OR time NOTNULL""")
    ids = id_type(db, "parsed", "subject_id", "data.subject")
    dotted = first_column(db, "FROM (SELECT DISTINCT code FROM parsed) WHERE code ~ '.*[.,].*'")
    code = replaced("code", respelled_codes(dotted))
    _create_results(reader, wanted["value"].names[0])
    others = "".join(f", {name}" for name in ("stay", "unit", "end_time") if name in wanted)
    return f"""
        SELECT subject_id::{ids} AS subject_id, {_clock(db)} AS time, {MIDNIGHT} AS date_only,
            NOT time_has_clock AS no_clock,
            {code} || if(time IS NULL AND value IS NULL, coalesce('//' || value_word, ''), '')
                AS code,
            coalesce(value, if(time NOTNULL, result, NULL))::FLOAT AS numeric_value {others}
        FROM parsed LEFT JOIN results USING (code, value_word)"""


def _create_results(reader: Reader, column: str) -> None:
    """Create `results`: the number in each text such as `21.4 mg`, where its code has one unit.

    A code with no numbers at all has text for its values. One that mixes the two would lose some.
    """
    db = reader.db
    db.execute(f"""
        CREATE TABLE words AS
        SELECT code, value_word, count(*) AS uses,
            unnest(regexp_extract(value_word, {literal(f"^{WITH_UNIT}$")}, ['number', 'unit']))
        FROM parsed WHERE value IS NULL AND value_word NOTNULL GROUP BY code, value_word;

        CREATE TABLE results AS
        SELECT code, value_word, try_cast({_with_point(reader)} AS DOUBLE) AS result FROM words
        WINDOW own AS (PARTITION BY code) QUALIFY result NOTNULL AND unit[1] != '/'
            AND min(lower(unit)) OVER own = max(lower(unit)) OVER own""")
    if not scalar(db, "SELECT count(*) FROM words"):
        return
    examples = first_column(
        db,
        f"""SELECT value_word FROM words ANTI JOIN results USING (code, value_word) WHERE code IN (
                SELECT code FROM parsed WHERE value NOTNULL
                UNION SELECT code FROM results
                UNION SELECT code FROM words GROUP BY code
                HAVING bool_or(regexp_full_match(value_word, {literal(NUMBER_LIKE)}))
                    OR count_if(unit != '') > greatest(count(*) / 2, {MOST_CATEGORIES_WITH_UNITS}))
            GROUP BY 1 ORDER BY sum(uses) DESC, 1 LIMIT 5""",
    )
    if examples:
        raise not_numbers("data.value", column, examples)


def _with_point(reader: Reader) -> str:
    """Beside a unit, a comma is a decimal mark unless it may group thousands, and so is a point."""
    doubtful = f"[1-9]\\d{{0,2}}[{',.' if reader.style.decimal == ',' else ','}]\\d{{3}}"
    return f"if(regexp_full_match(number, '{doubtful}'), NULL, replace(number, ',', '.'))"


def _clock(db: Connection) -> str:
    """SQL for each time: on its local clock, unless the events are on several clocks at once."""
    if coarse := first_column(db, "SELECT year(time) FROM parsed WHERE time_months > 0 LIMIT 1"):
        raise StudyError(
            f"data.time: an event needs at least a day, but one of {coarse[0]} has none."
        )
    if not scalar(db, "SELECT count(time_ahead) FROM parsed"):
        return "time"
    unzoned = f"time_ahead IS NULL AND NOT {MIDNIGHT}"
    mixed = f"FROM parsed GROUP BY file HAVING count(time_ahead) > 0 AND bool_or({unzoned})"
    if first_column(db, f"SELECT file {mixed}"):
        raise StudyError(
            "data.time: some times have a UTC offset and others have none, so their order is "
            "unknown. Write them all one way, in the file or in `data.query`."
        )
    # Daylight saving gives a patient two offsets in a day only twice a year, and an hour apart.
    if first_column(
        db,
        f"""SELECT 1 FROM (
            SELECT time::DATE AS day, max(time_ahead) - min(time_ahead) AS apart FROM parsed
            WHERE NOT {MIDNIGHT} GROUP BY subject_id, day HAVING apart > 0
        ) GROUP BY year(day) HAVING count(DISTINCT day) > 4 OR max(apart) > 60""",
    ):
        return f"if({MIDNIGHT}, time, time - to_minutes(coalesce(time_ahead, 0)))"
    return "time"
