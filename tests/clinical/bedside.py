"""Tiny hospitals in which times are hours since admission, and codes are named after concepts."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd

from ehrdrift.clinical import hourly, sirs, sofa
from ehrdrift.clinical.chart import Chart
from ehrdrift.cohorts.episodes import create_episodes
from ehrdrift.registry import OUTCOMES, load
from ehrdrift.sources.events import EventRecords
from ehrdrift.sources.storing import store_events
from ehrdrift.sql import connect
from ehrdrift.study.builtin.common import MEASUREMENT_UNITS, OCCURRENCES
from ehrdrift.study.data import MedsData
from ehrdrift.study.tasks import OutcomeTask

ADMISSION = pd.Timestamp("2020-03-01")
HOUR = pd.Timedelta(hours=1)
STAY_HOURS = 300
CONCEPTS = (*MEASUREMENT_UNITS, *OCCURRENCES)
NORMAL = {
    **{"pao2": 100, "fio2": 21, "platelets": 250, "bilirubin": 0.5, "creatinine": 0.8, "map": 80},
    **{"gcs_total": 15, "urine": 100, "norepinephrine": 0, "invasive_ventilation": None},
    **{"temperature": 37, "heart_rate": 70, "respiratory_rate": 14, "wbc": 7},
    **{"antibiotic": None, "culture": None},
}


def at(hour, concept, value=None, unit="usual", until=None):
    return {
        "time": ADMISSION + hour * HOUR,
        "code": concept,
        "numeric_value": value,
        "unit": MEASUREMENT_UNITS.get(concept) if unit == "usual" else unit,
        "end_time": pd.NaT if until is None else ADMISSION + until * HOUR,
    }


def meds_data(folder, patients, lacking=(), concepts=None, **data):
    """`patients` maps names to events. A bystander has every needed concept but those `lacking`."""
    usual = [at(1, name, value) for name, value in NORMAL.items() if name not in lacking]
    stay = [at(0.25, "HOSPITAL_ADMISSION"), at(STAY_HOURS + 0.5, "HOSPITAL_DISCHARGE")]
    table = pd.DataFrame(
        {"subject_id": name} | event
        for name, events in (patients | {"bystander": usual}).items()
        for event in [*stay, *events]
    )
    path = Path(mkdtemp(dir=folder)) / "events.parquet"
    types = {"numeric_value": "float32", "unit": "string", "end_time": "datetime64[us]"}
    table.astype(types).to_parquet(path)
    named = {name: [name] for name in CONCEPTS if name in set(table.code)}
    given = {"format": "meds", "path": str(path), "midnight": "exact"}
    return given | {"concepts": named | (concepts or {})} | data


@contextmanager
def opened(folder, patients, **data):
    data = MedsData(**meds_data(folder, patients, **data))
    store = Path(data.path).parent / "store"
    store_events(data, data.files(), store)
    with connect() as db:
        records = EventRecords(db, data, store)
        create_episodes(records)
        yield records


def onsets(folder, task, patients, **data):
    """The hour of each onset."""
    task = OutcomeTask(**task)
    with opened(folder, patients, **data) as records:
        query = load(OUTCOMES[task.kind])(records, task, "tasks.t").onsets()
        found = records.db.sql(
            f"SELECT subject_id, onset FROM ({query}) JOIN episodes USING (stay)"
        )
        return {
            name: round((onset - ADMISSION) / HOUR, 3)
            for name, onset in found.fetchall()
            if name != "bystander"
        }


def scores(folder, patients, score="sofa", gcs=True, **data):
    """Each patient's score, by the hour at which it changes."""
    with opened(folder, patients, **data) as records:
        chart = Chart(records, "tasks.t", sofa.CONCEPTS + sirs.CONCEPTS)
        signals = sofa.sofa_signals(chart, gcs) if score == "sofa" else sirs.sirs_signals(chart)
        hourly.create_scores(chart, signals, hourly.scored_hours(chart, "hospital"))
        changes = records.db.sql("""
            SELECT subject_id, hour, score FROM scores JOIN episodes USING (stay)
            QUALIFY score <> lag(score, 1, 0) OVER (PARTITION BY stay ORDER BY hour)""").fetchall()
    return {
        name: {(hour - ADMISSION) / HOUR: points for who, hour, points in changes if who == name}
        for name in patients
    }
