"""Builds one task's cohort from the stored records."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import validate_call

from ehrdrift import storage
from ehrdrift.cohorts.cohort import Cohort, Redefinition
from ehrdrift.cohorts.from_events import event_samples
from ehrdrift.cohorts.from_table import table_samples
from ehrdrift.cohorts.funnel import Funnel, Remaining
from ehrdrift.cohorts.periods import Day, Period, cut_periods
from ehrdrift.cohorts.redefinition import RELABELLED, apply_definitions
from ehrdrift.cohorts.shifted_dates import is_shifted
from ehrdrift.cohorts.stray_dates import refuse_strays
from ehrdrift.sources.records import Records, open_records
from ehrdrift.sources.table import TableRecords
from ehrdrift.sql import Connection, literal
from ehrdrift.study.calendar import Timeline
from ehrdrift.study.data import Data
from ehrdrift.study.groups import LookBack
from ehrdrift.study.tasks import ColumnTask, OutcomeTask, Task


@validate_call
def build_cohort(
    *,
    name: str,
    data: Data,
    task: Task,
    timeline: Timeline,
    look_back: LookBack,
    seed: int,
    records: Path,
    samples: Path,
    arrays: Path,
    cohort: Path,
    attrition: Path,
) -> None:
    key = f"tasks.{name}"
    with open_records(data, records) as opened:
        funnel = _candidates(opened, task, look_back, key)
        periods = _narrow(funnel, opened, task, timeline, seed)
        db = opened.db
        _number_samples(db, seed, clustered=bool(data.cluster))
        rows = opened.checksum() if isinstance(opened, TableRecords) else "events"
        of_stays = ", start AS stay_start, onset" if isinstance(task, OutcomeTask) else ""
        db.execute(f"""
            COPY (SELECT sample, origin, subject_id, prediction_time FROM numbered)
            TO {literal(samples)} (FORMAT parquet, KV_METADATA {{rows: '{rows}'}});
            COPY (
                SELECT subject_id, prediction_time, label::TINYINT AS label, period_label AS period
                    {of_stays}
                FROM numbered
            ) TO {literal(cohort)} (FORMAT parquet, KV_METADATA {{format: '{data.format}'}})""")
        # The simulated hospital's calendar is true in any century.
        shifted = data.format != "simulated" and is_shifted(db, "numbered", "date")
        built = Cohort(key, tuple(periods), shifted, **_arrays(db), **_labels(db))
        if task.formerly:
            relabelled = replace(built, **_labels(db, RELABELLED))
            built = replace(built, redefinition=Redefinition(task.formerly.changed_on, relabelled))
        storage.save(built, arrays)
    with attrition.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [*Remaining._fields, *data.marks], lineterminator="\n")
        writer.writeheader()
        writer.writerows(step._asdict() | data.marks for step in funnel.attrition)


def _candidates(records: Records, task: Task, look_back: LookBack, key: str) -> Funnel:
    if isinstance(records, TableRecords):
        assert isinstance(task, ColumnTask)
        return table_samples(records, task, key)
    assert not isinstance(task, ColumnTask)
    return event_samples(records, task, look_back, key)


def _narrow(
    funnel: Funnel, records: Records, task: Task, timeline: Timeline, seed: int
) -> list[Period]:
    """Apply the filters that every source shares, and give each sample its period."""
    if timeline.train_from or timeline.periods.starts:
        funnel.keep(f"from {timeline.first_day}", f"date >= {literal(timeline.first_day)}")
    _check_dates(records, timeline)
    if task.formerly:
        apply_definitions(funnel, task.formerly.changed_on)
    if names := records.data.cluster:
        for position, name in enumerate(names):
            funnel.add(f"cluster_{position}", records.attribute(name, "data.cluster"))
        funnel.keep(
            "has a cluster", " AND ".join(f"cluster_{i} NOTNULL" for i in range(len(names)))
        )
        if isinstance(records, TableRecords) and records.data.stay:
            _keep_stays_in_one_cluster(funnel, len(names))
    if task.one_per_patient:
        for column, source in {"stay_identity": "identity", "stay_time": "prediction_time"}.items():
            first = f"min({source}) OVER (PARTITION BY stay)"
            funnel.add(column, f"SELECT origin, {first} AS value FROM samples")
        chance = _hash(seed, "stay", "subject_id", "stay_identity")
        order = f"stay_time, {chance}" if task.one_per_patient == "first" else chance
        funnel.keep_first(f"one stay a patient ({task.one_per_patient})", 1, "subject_id", order)
    periods = cut_periods(timeline, _days(records.db))
    _place_in_periods(funnel, periods)
    if task.per_period:
        chance = _hash(seed, "sample", "subject_id", "identity")
        funnel.keep_first(f"{task.per_period} a period", task.per_period, "period", chance)
    return periods


def _check_dates(records: Records, timeline: Timeline) -> None:
    data = records.data
    if data.covers or data.anchored or data.format == "simulated":
        return
    if isinstance(records, TableRecords):
        # A row that gives no sample may still set the end of the table.
        wanted = f"(FROM given WHERE time >= {literal(timeline.first_day)})"
        refuse_strays(records.db, wanted, "time", "rows")
    else:
        refuse_strays(records.db, "samples", "date", "samples")


def _keep_stays_in_one_cluster(funnel: Funnel, columns: int) -> None:
    """That of its first row, or a patient who changes wards would be on both sides of a split."""
    first = (f"first(cluster_{i}) OVER own AS cluster_{i}" for i in range(columns))
    funnel.db.execute(f"""
        CREATE OR REPLACE TABLE samples AS SELECT * REPLACE ({", ".join(first)}) FROM samples
        WINDOW own AS (PARTITION BY stay ORDER BY prediction_time, identity)""")


def _hash(seed: int, purpose: str, *columns: str) -> str:
    """MD5, because DuckDB's own hash may change between releases."""
    return f"md5_number_lower(concat_ws('|', {seed}, '{purpose}', {', '.join(columns)}))"


def _days(db: Connection) -> list[Day]:
    days = db.execute("""
        SELECT date::DATE AS day, greatest(max(until)::DATE, day + 1), count(DISTINCT stay)
        FROM samples GROUP BY day ORDER BY day""").fetchall()
    return [Day(*day) for day in days]


def _place_in_periods(funnel: Funnel, periods: list[Period]) -> None:
    rows = (f"({i}, {literal(p.start)}, {literal(p.label)})" for i, p in enumerate(periods))
    funnel.db.execute(
        f"CREATE TABLE periods AS FROM (VALUES {', '.join(rows)}) _(period, opens, period_label)"
    )
    funnel.add(
        "period",
        "SELECT origin, periods.period AS value FROM samples ASOF JOIN periods ON date >= opens",
    )


def _number_samples(db: Connection, seed: int, clustered: bool) -> None:
    unit = _hash(seed, "unit", "*COLUMNS('^cluster_\\d+$')" if clustered else "subject_id")
    if not clustered:
        # A unit's high bits choose its fold. Look-alikes share those, and keep their own weights.
        fold = f"{_hash(seed, 'unit', 'look_alikes')} >> 32 << 32"
        unit = f"if(look_alikes IS NULL, {unit}, ({fold}) | ({unit} & {2**32 - 1}::UBIGINT))"
    db.execute(f"""
        CREATE TABLE numbered AS
        SELECT *, {unit} AS unit,
            {_hash(seed, "thinning", "subject_id", "identity")} AS chance,
            row_number() OVER (
                ORDER BY date, subject_id::VARCHAR, prediction_time, identity, label
            )::INTEGER - 1 AS sample
        FROM samples JOIN periods USING (period) ORDER BY sample""")


def _arrays(db: Connection) -> dict[str, Any]:
    return _fetch(
        db,
        """period, coalesce(known_at, date) AS known_at,
        md5_number_lower(subject_id::VARCHAR) AS patient,
        min(sample) OVER (PARTITION BY stay)::BIGINT AS stay, unit,
        ((chance >> 11) / 2 ** 53)::FLOAT AS chance, set_aside IS TRUE AS set_aside""",
    )


def _labels(db: Connection, prefix: str = "") -> dict[str, Any]:
    values = {
        "label": f"{prefix}label",
        "stay_label": f"{prefix}stay_label",
        "lead": f"epoch({prefix}onset - prediction_time) / 3600",
    }
    columns = (f"coalesce(({value})::FLOAT, 'nan') AS {name}" for name, value in values.items())
    return _fetch(db, ", ".join(columns))


def _fetch(db: Connection, columns: str) -> dict[str, Any]:
    fetched = db.execute(f"SELECT {columns} FROM numbered ORDER BY sample").fetchnumpy()
    return {name: np.asarray(values) for name, values in fetched.items()}
