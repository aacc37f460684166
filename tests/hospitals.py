"""Tiny hand-written hospitals and tables, taken as far as their cohort and features."""

from pathlib import Path
from tempfile import mkdtemp

import pandas as pd

from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import connect
from studies import run_study

ADMIT, HOME, DIED = "HOSPITAL_ADMISSION", "HOSPITAL_DISCHARGE//HOME", "HOSPITAL_DISCHARGE//DIED"
DEATH, BIRTH = "MEDS_DEATH", "MEDS_BIRTH"
AFTER_FEATURES = ("summarise", "figures", "report")


def stay(patient, start, end=None, discharge=HOME):
    return [(patient, start, ADMIT), *([(patient, end, discharge)] if end else [])]


def frame(events):
    """Events are (patient, time, code) or (patient, time, code, value)."""
    rows = [(*event, None)[:4] for event in events]
    table = pd.DataFrame(rows, columns=["subject_id", "time", "code", "numeric_value"])
    time = pd.to_datetime(table.time, format="ISO8601").astype("datetime64[us]")
    return table.assign(time=time, numeric_value=table.numeric_value.astype("float32"))


def run_data(folder, data, task, **study):
    return run_study(folder, AFTER_FEATURES, analyses={}, data=data, tasks={"t": task}, **study)


def run_events(folder, events, task=None, data=None, **study):
    """Long stays by default, in data that covers 2000 to 2030."""
    path = Path(mkdtemp(dir=folder)) / "events.parquet"
    frame(events).to_parquet(path)
    data = {"format": "meds", "path": str(path), "covers": [2000, 2030]} | (data or {})
    return run_data(folder, data, task or {"outcome": "long_stay"}, **study)


def run_csv(folder, text, task=None, data=None, **study):
    """A table with the time `day` and the label `y`, unless `data` and `task` say otherwise."""
    path = Path(mkdtemp(dir=folder)) / "rows.csv"
    path.write_text(text, encoding="utf-8")
    data = {"format": "table", "path": str(path), "time": "day"} | (data or {})
    return run_data(folder, data, task or {"label": "y"}, **study)


def labels(run):
    """Each patient's labels in order of time; None if unknown."""
    by_patient = run.cohort().groupby("subject_id").label
    return {who: [None if pd.isna(x) else x for x in found] for who, found in by_patient}


def left_after(run):
    return dict(run.table("attrition")[["step", "samples"]].to_numpy())


def seen(run, group="g"):
    """Each sample's observed features, named `code` or `code:statistic`."""
    return [
        {":".join(filter(None, name)): value for name, value in row.dropna().items()}
        for _, row in run.features(group).iterrows()
    ]


def stored_events(data, folder):
    """Every event that `store_events` kept, with the time at which it is known."""
    with connect() as db:
        records = EventRecords(db, data, folder)
        known = records.known(records.codes_where("true"))
        keys = ("subject_id", "time", "code", "numeric_value")
        same = " AND ".join(f"events.{key} IS NOT DISTINCT FROM known.{key}" for key in keys)
        return db.sql(f"""SELECT events.*, known_at FROM events
            JOIN (SELECT DISTINCT * FROM {known}) known ON {same} ORDER BY ALL NULLS FIRST""").df()
