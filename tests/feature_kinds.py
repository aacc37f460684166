"""Random events with predictions at chosen times, and every kind of group."""

from pathlib import Path
from tempfile import mkdtemp

import pandas as pd

from hospitals import run_events

START = pd.Timestamp("2015-03-10 10:00:30")
HOUR = pd.Timedelta(hours=1)
STATISTICS = ["min", "max", "first", "last", "mean", "median", "sd", "iqr", "slope"]
LABS = {"codes": "LAB//*"}
SEQUENCE = LABS | {"window": "12h", "step": "2h"}
KINDS = {
    "demographics": {"codes": ["MEDS_BIRTH", "GENDER//*"], "cuts": {"age": 65}},
    "counts": {"codes": "*", "window": "all", "min_patients": 2},
    "flags": {"codes": "*", "windows": ["4h", "1d"], "occurrences": "presence", "top_codes": 4},
    "values": LABS | {"windows": ["4h", "all"], "values": STATISTICS, "occurrences": "count"},
    "quintiles": LABS | {"window": "1d", "values": "mean", "quantiles": 5},
    "forward": SEQUENCE | {"values": STATISTICS, "occurrences": "count"},
    "both": SEQUENCE | {"values": "last", "fill": "both", "top_codes": 2},
    "daily": {
        "codes": ["LAB//*", "DIAGNOSIS//*"],
        "window": "3d",
        "step": "1d",
        "occurrences": "presence",
    },
}


def random_results(rng, patients, hours, each, family="LAB"):
    """On whole hours, so that many fall on the very edge of a window."""
    return [
        (who, START + rng.integers(*hours) * HOUR, f"{family}//{rng.choice(list('abc'))}", value)
        for who in patients
        for value in rng.integers(-8, 9, each) / 4
    ]


def label_file(folder, moments, labels=False):
    """A task that predicts at each (patient, time)."""
    path = Path(mkdtemp(dir=folder)) / "labels.parquet"
    table = pd.DataFrame(moments, columns=["subject_id", "prediction_time"])
    table.astype({"prediction_time": "datetime64[us]"}).assign(boolean_value=labels).to_parquet(
        path
    )
    return {"labels": str(path)}


def run_at(folder, events, moments, groups, **data):
    return run_events(folder, events, label_file(folder, moments), data, groups=groups)
