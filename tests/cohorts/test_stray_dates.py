"""A few impossible dates never set the training window, the last period or the data's ends."""

import pytest

from ehrdrift.errors import StudyError
from hospitals import labels, left_after, run_csv, run_events, stay

DAYS = [f"{year}-{month:02}-15" for year in (2015, 2016) for month in range(1, 13)]
STAYS = [e for who, day in enumerate(DAYS) for e in stay(who, f"{day} 08:00", f"{day} 20:00")]
DEFAULT = {"covers": None}


def table(days):
    return "day,y\n" + "".join(f"{day},1\n" for day in days)


@pytest.mark.parametrize(
    "strays",
    [["1899-12-30"], ["1900-01-01"] * 30, ["1970-01-01"] * 9, ["2005-06-01"], ["9999-12-31"]],
    ids=lambda strays: strays[0],
)
def test_strays_in_a_table_are_named_with_the_key(tmp_path, strays):
    message = rf"{len(strays)} of .* '{strays[0][:4]}'.* `covers: \[2015-01-15, 2016-12-15\]`"
    with pytest.raises(StudyError, match=message):
        run_csv(tmp_path, table(DAYS + strays))


def test_covers_leaves_them_out_and_counts_them(tmp_path):
    text = table([*DAYS, "1900-01-01", "2202-01-01", "9999-12-31", ""])
    run = run_csv(tmp_path, text, data={"covers": ["2015-01-15", "2016-12-15"]})
    assert list(left_after(run).values()) == [28, 25, 24]
    assert [period.label for period in run.arrays().periods] == ["2015", "2016"]


def test_train_from_settles_early_strays(tmp_path):
    assert len(run_csv(tmp_path, table([*DAYS, "1900-01-01"]), train_from=2015).cohort()) == 24


@pytest.mark.parametrize(
    "days",
    [
        [*["1999", "2001", "2003"] * 20, "2007"],
        DAYS + ["2023-05-01"] * 5,
        ["1969-12-01", "1970-01-01", "1970-02-01"],
        ["2110-01-01"] * 30 + ["2205-01-01"],
    ],
    ids=["waves", "late wave", "1970", "shifted"],
)
def test_honest_sparse_dates_stay(tmp_path, days):
    assert len(run_csv(tmp_path, table(days)).cohort()) == len(days)


def test_a_stray_row_does_not_move_the_end_of_a_table_of_onsets(tmp_path):
    text = "id,day,onset\n1,2015-01-01,\n2,2016-12-30,\n3,2202-01-01,2016-01-01\n"
    task, data = {"onset": "onset", "within": "30d"}, {"subject": "id"}
    with pytest.raises(StudyError, match="'2202'"):
        run_csv(tmp_path, text, task, data)
    run = run_csv(tmp_path, text, task, data | {"covers": [2015, 2016]})
    assert labels(run) == {1: [0], 2: [None]}


@pytest.mark.parametrize(
    ("strays", "message"),
    [
        (stay(99, "1900-01-01", "2015-05-05"), "admissions are dated '1900'"),
        (stay(99, "2202-01-01 10:00"), "admissions are dated '2202'"),
        ([(1, "2202-01-01", "LAB")], "events are dated '2202'"),
    ],
)
def test_stray_events_do_not_set_what_the_data_covers(tmp_path, strays, message):
    with pytest.raises(StudyError, match=message):
        run_events(tmp_path, STAYS + strays, data=DEFAULT)
    run = run_events(tmp_path, STAYS + strays, data={"covers": [2015, 2016]})
    assert labels(run) == {who: [0] for who in range(24)}


def test_a_placeholder_discharge_makes_no_long_stay(tmp_path):
    run = run_events(tmp_path, STAYS + stay(99, "2015-06-01 10:00", "9999-12-31"))
    assert labels(run) == {who: [0] for who in range(24)} | {99: [None]}
