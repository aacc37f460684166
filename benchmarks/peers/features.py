"""Each code's count, minimum and maximum in each window before each label, by one query."""

import json
import sys
from pathlib import Path

import duckdb

job = json.loads(Path(sys.argv[1]).read_text())
AGGREGATES = {"count": "count(*)", "min": "min(numeric_value)", "max": "max(numeric_value)"}


def inside(near, far):
    ends = [f"time <= prediction_time - INTERVAL {near} DAY"] if near else []
    ends += [f"time > prediction_time - INTERVAL {far} DAY"] if far else []
    return " AND ".join(ends)


columns = [
    f'{aggregate} FILTER ({inside(*days)}) AS "{window}_{name}"'
    for window, days in job["windows"].items()
    for name, aggregate in AGGREGATES.items()
]
[(rows,)] = duckdb.execute(f"""
    COPY (
        SELECT sample, code, {", ".join(columns)}
        FROM '{job["events"]}' JOIN '{job["labels"]}' USING (subject_id)
        WHERE time <= prediction_time AND code != 'MEDS_BIRTH'
        GROUP BY sample, code
    ) TO '{job["destination"]}'""").fetchall()
print(rows)
