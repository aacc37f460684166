"""Copies of a row count once. Rows that are only alike stay, on one side of every split."""

from itertools import count

import numpy as np
import pandas as pd
import pytest

from hospitals import left_after, run_data, seen
from studies import drifting_table

NO_COPY = "not a copy of another row"


def run_files(folder, *tables, task=None, groups=None, **keys):
    own = next(path for n in count() if not (path := folder / f"files{n}").exists())
    own.mkdir()
    for place, table in enumerate(tables):
        table.to_csv(own / f"{place}.csv", index=False)
    data = {"format": "table", "path": str(own / "*.csv"), "time": "day"} | keys
    return run_data(folder, data, task or {"label": "y"}, groups=groups or {})


@pytest.mark.parametrize("copies", [1, 600])
@pytest.mark.parametrize("subject", ["patient", None])
@pytest.mark.parametrize("query", [None, "SELECT * EXCLUDE (noise) FROM data"])
def test_copies_give_the_clean_result_and_are_counted(tmp_path, subject, copies, query):
    table = drifting_table(200).drop(columns=[] if subject else "patient")
    keys = {"subject": subject, "query": query}
    clean = run_files(tmp_path, table, **keys)
    copied = run_files(tmp_path, pd.concat([table[:copies], table]), **keys)
    assert copied.cohort().equals(clean.cohort())
    assert (copied.arrays().unit == clean.arrays().unit).all()
    assert NO_COPY not in left_after(clean)
    assert list(left_after(copied).items())[1] == (NO_COPY, 600)
    assert next(iter(left_after(copied).values())) == 600 + copies


@pytest.mark.parametrize("query", [None, "SELECT patient, day, y FROM data"])
@pytest.mark.parametrize("ids", [[1, 2], [2**60, 2**60 + 1], ["07", "7"], ["a", None]])
def test_a_column_that_the_study_does_not_use_tells_rows_apart(tmp_path, ids, query):
    table = pd.DataFrame({"patient": 1, "day": "2020-01-01", "y": 0, "visit": ids})
    assert len(run_files(tmp_path, table, subject="patient", query=query).cohort()) == 2


def few_columns(rows, days, **levels):
    """Different patients, of whom many are alike by chance."""
    rng = np.random.default_rng(0)
    day = pd.Timestamp("2018-01-01") + pd.to_timedelta(rng.integers(days, size=rows), "D")
    table = pd.DataFrame({name: rng.integers(most, size=rows) for name, most in levels.items()})
    return table.assign(day=day, y=(rng.random(rows) < 0.05) * 1)


@pytest.mark.parametrize(
    "table",
    [
        few_columns(3000, 1, sex=2, age=5),
        few_columns(3000, 300, sex=2, age=80),
        few_columns(3000, 30, score=10_000),
        few_columns(3000, 300, age=80, sex=2).assign(left=lambda rows: rows.day),
        few_columns(3000, 10, **dict.fromkeys("abcdefgh", 50)).pipe(
            lambda rows: rows.assign(**{c: rows[c].where(rows.index % 20 > 0) for c in "bcdefgh"})
        ),
    ],
    ids=["categories", "ages", "a score", "a second date", "empty panels"],
)
def test_patients_who_are_alike_by_chance_all_stay(tmp_path, table):
    assert table.duplicated().any()
    assert len(run_files(tmp_path, table).cohort()) == len(table)


def test_patients_of_a_year_with_empty_columns_all_stay(tmp_path):
    rng = np.random.default_rng(0)
    table = few_columns(3000, 1, age=80).rename(columns={"y": "died"})
    table["day"] = rng.integers(2018, 2021, size=3000)
    for lab in range(6):
        table[f"lab{lab}"] = np.where(table.day > 2018, rng.normal(size=3000), np.nan)
    assert len(run_files(tmp_path, table, task={"label": "died"}).cohort()) == 3000


@pytest.mark.parametrize("times", [2, 3])
def test_a_repeated_table_keeps_the_patients_who_are_alike_by_chance(tmp_path, times):
    table = few_columns(3000, 300, sex=2, age=80)
    repeated = run_files(tmp_path, pd.concat([table] * times))
    assert repeated.cohort().equals(run_files(tmp_path, table).cohort())


def test_the_row_numbers_of_each_export_do_not_hide_their_overlap(tmp_path):
    table = drifting_table(100)
    exports = table[:200], table[150:].reset_index(drop=True)
    run = run_files(tmp_path, *(rows.reset_index(names="") for rows in exports), subject="patient")
    assert len(run.cohort()) == 300


def test_look_alikes_share_a_fold_whatever_their_label_but_not_their_weights(tmp_path):
    table = few_columns(3000, 100, age=20)
    run = run_files(tmp_path, table, groups={"g": {"columns": "age"}})
    units = run.arrays().unit
    rows = run.cohort().assign(age=[row["age"] for row in seen(run)], fold=units / 2**64 // 0.2)
    assert rows.groupby(["prediction_time", "age"]).fold.nunique().max() == 1
    assert rows.fold.value_counts(normalize=True).between(0.15, 0.25).all()
    assert len(set(units)) == len(table)


def test_a_pattern_that_many_patients_share_is_in_every_fold(tmp_path):
    run = run_files(tmp_path, few_columns(1000, 1, sex=2))
    assert np.histogram(run.arrays().unit / 2**64, 5, (0, 1))[0].min() > 150


@pytest.mark.parametrize("query", [None, "SELECT * EXCLUDE (order_id) FROM data"])
def test_events_count_once_across_files_and_twice_within_one(tmp_path, query):
    def rows(*events):
        table = pd.DataFrame(events, columns=["day", "code", "order_id"])
        return table.assign(id=1)

    stay = [("2020-03-01 10:00", "HOSPITAL_ADMISSION", 0), ("2020-03-03", "HOSPITAL_DISCHARGE", 0)]
    dose, other = ("2020-02-01 08:00", "DOSE", 0), ("2020-02-01 08:00", "LAB", 1)
    files = rows(*stay, dose, other), rows(dose, dose, (*other[:2], 2), stay[0])
    keys = {"format": "events", "subject": "id", "code": "code", "covers": [2015, 2025]}
    groups = {"g": {"codes": ["DOSE", "LAB"], "window": "60d"}}
    task = {"outcome": "long_stay"}
    run = run_files(tmp_path, *files, task=task, groups=groups, query=query, **keys)
    assert seen(run) == [{"DOSE": 2, "LAB": 2}]
    [counts] = run.output.glob("_steps/events/*/rows.parquet")
    assert pd.read_parquet(counts).dropna(subset="left_out").rows.tolist() == [2]
