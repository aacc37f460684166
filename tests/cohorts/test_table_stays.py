"""Tables with many rows a stay, labelled outright or by an onset."""

import numpy as np
import pytest

from ehrdrift.errors import StudyError
from hospitals import labels, left_after, run_csv

STAYS = {"subject": "who", "stay": "visit"}
ONSET = {"onset": "y", "within": "24h"}
LAST = "z,1,2030-01-01 12:00,"  # so that the table ends long after the other rows


def run(folder, *rows, task=ONSET, data=STAYS, header="who,visit,day,y", **study):
    return run_csv(folder, "\n".join([header, *rows]), task, data, **study)


def plain(values):
    return [None if np.isnan(value) else value for value in values]


def test_the_window_is_open_at_the_row_and_closed_at_its_end(tmp_path):
    times = ("01 23:59", "02 00:00", "02 23:59", "03 00:00", "03 01:00")
    rows = [f"a,1,2020-01-{time},2020-01-03 00:00" for time in times]
    found = run(tmp_path, *rows, "b,1,2020-01-02 06:00,2020-02-02 06:30", LAST)
    assert labels(found) == {"a": [0, 1, 1], "b": [0], "z": [None]}
    assert left_after(found)["outcome has not happened yet"] == 5
    assert plain(found.arrays().stay_label) == [1, 1, 1, 0, None]
    assert found.arrays().lead[:3] == pytest.approx([24 + 1 / 60, 24, 1 / 60])


def test_a_stay_takes_its_earliest_onset_and_its_first_period(tmp_path):
    found = run(
        tmp_path,
        "a,1,2020-01-01 09:00,2020-01-01 20:00",
        "a,1,2019-12-31 22:00,",
        "a,1,2020-01-01 07:00,",
        "a,1,,2020-01-01 08:00",
        "a,2,2020-01-01 07:30,",
        "a,,2020-01-01 07:40,",
        "b,1,2020-01-01 07:00,",
        LAST,
    )
    assert labels(found) == {"a": [1, 1, 0], "b": [0], "z": [None]}
    assert list(found.cohort().period) == ["2019", "2019", "2020", "2020", "2030"]
    assert list(found.arrays().stay) == [0, 0, 2, 3, 4]
    assert list(left_after(found).values()) == [8, 7, 7, 6, 5]


def test_without_a_subject_the_stay_is_the_patient(tmp_path):
    rows = ("a,7,2020-01-01 01:00,", "b,7,2020-01-01 02:00,2020-01-01 03:00", LAST)
    assert labels(run(tmp_path, *rows, data={"stay": "visit"})) == {7: [1, 1], 1: [None]}


@pytest.mark.parametrize(
    ("day", "time_format"), [("2020-01-{}", None), ("{}/01/2020", "%d/%m/%Y %H:%M")]
)
def test_an_onset_with_only_a_date_ends_that_day_whose_rows_are_left_out(
    tmp_path, day, time_format
):
    times = (("01", "23:00"), ("02", "00:00"), ("03", "00:00"), ("03", "23:00"), ("04", "00:00"))
    rows = [f"a,1,{day.format(date)} {hour},{day.format('03')}" for date, hour in times]
    rows.append(f"z,1,{day.format(30)} 12:00,")
    data = STAYS | {"time_format": time_format}
    found = run(tmp_path, *rows, task=ONSET | {"within": "48h"}, data=data)
    assert labels(found)["a"] == [1, 1]  # the window's last day counts whole
    assert list(left_after(found).values())[-2:] == [5, 3]
    with pytest.raises(StudyError, match="no row is surely positive"):
        run(tmp_path, *rows, data=data)


def test_daily_rows_count_whole_days(tmp_path):
    rows = [f"a,1,2020-01-0{day},2020-01-03 00:00:00" for day in (1, 2, 3)]
    found = run(tmp_path, *rows, "z,1,2021-01-01,")
    assert labels(found)["a"] == [0, 1]
    assert list(found.arrays().lead[:2]) == [48, 24]


def test_offsets_are_compared_on_one_clock(tmp_path):
    rows = [f"a,1,2020-01-01 {hour}:00-05:00,2020-01-01 16:00Z" for hour in (10, 11)]
    found = run(tmp_path, *rows, "z,1,2021-01-01 10:00-05:00,")
    assert labels(found)["a"] == [1]
    assert found.arrays().lead[0] == 1


def test_the_end_of_the_table_hides_cases_and_short_stays_alike(tmp_path):
    found = run(
        tmp_path,
        *("a,1,2020-01-04 12:00,", "a,1,2020-01-09 12:00,"),  # the long stay: five days
        "b,1,2020-01-04 13:00,",
        "c,1,2020-01-09 12:00,2020-01-09 18:00",
        "d,1,2020-01-09 13:00,2020-01-09 18:00",
        "e,1,2020-01-10 12:00,2020-01-11 06:00",
    )
    assert labels(found) == {"a": [0, 0], "b": [0], "c": [1], "d": [None], "e": [None]}
    assert plain(found.arrays().stay_label) == [0, 0, None, None, None, None]


def test_a_plain_label_is_known_when_the_stay_ends_and_later_rows_come_too_late(tmp_path):
    rows = [f"a,1,2020-01-01 0{hour}:00,{y}" for hour, y in enumerate([0, 1, 0], start=1)]
    rows += ["b,1,2020-01-02 01:00,0", "b,1,2020-01-02 02:00,", "c,1,2020-01-03 01:00,0"]
    cohort = run(tmp_path, *rows, task={"label": "y"}).arrays()
    assert plain(cohort.stay_label) == [1, 1, None, None, None, 0]
    assert set(cohort.known_at[:3]) == {np.datetime64("2020-01-01T03:00", "us")}


def test_a_stay_that_changes_cluster_keeps_its_first(tmp_path):
    rows = ("a,1,2020-01-01 02:00,0,icu", "a,1,2020-01-01 01:00,0,ed", "b,1,2020-01-02 01:00,0,ed")
    data, header = STAYS | {"cluster": "ward"}, "who,visit,day,y,ward"
    cohort = run(tmp_path, *rows, task={"label": "y"}, data=data, header=header).arrays()
    assert len(set(cohort.unit)) == 1


def test_a_former_onset_labels_the_earlier_stays(tmp_path):
    rows = [
        f"{year},1,{year}-01-01 0{hour}:00,{year}-01-01 01:30,{year}-03-01 01:00"
        for year in (2019, 2020)
        for hour in (1, 2)
    ]
    task = ONSET | {"formerly": {"onset": "old", "before": 2020}}
    found = run(tmp_path, *rows, f"{LAST},", task=task, header="who,visit,day,y,old")
    assert labels(found) == {"2019": [0, 0], "2020": [1], "z": [None]}
    assert plain(found.arrays().redefinition.cohort.label) == [1, None, 1, None]


@pytest.mark.parametrize(
    ("onset", "changes", "message"),
    [
        ("1", {}, "tasks: '1' cannot be read as a time, in 'y'"),
        ("1900-01-01", {}, "list it under `data.missing`"),
        ("2020-01-01 03:00Z", {}, "Put both columns on one clock"),
        ("2020-01-01 03:00", {"data": {"subject": "who"}}, "under `data.stay`"),
        ("", {"data": {"stay": "visits"}}, "data.stay: .* Did you mean 'visit'"),
        ("", {"task": {"onset": "y"}}, "as in `within: 24h`"),
        ("", {"task": ONSET | {"label": "y"}}, "name one column"),
        ("", {"groups": {"g": {"columns": ["y"]}}}, "already used by tasks.t.onset"),
    ],
)
def test_mistakes_are_named(tmp_path, onset, changes, message):
    with pytest.raises(StudyError, match=message):
        run(tmp_path, "a,1,2020-01-01 01:00,", f"a,1,2020-01-01 02:00,{onset}", LAST, **changes)
