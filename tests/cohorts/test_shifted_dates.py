"""Dates that differ from the calendar by each patient's own shift."""

import pandas as pd
import pytest

from ehrdrift.errors import StudyError
from hospitals import frame, left_after, run_data, run_events, stay
from studies import drifting_table, open_data, run_study, table_study

PATIENTS = """subject_id,anchor_year,anchor_year_group
1,2180,2008 - 2010
2,2120,2014 - 2016
3,2150,2011 - 2013
"""
EVENTS = [
    *stay(1, "2180-05-01 10:00", "2180-05-03 10:00"),
    *stay(1, "2181-05-01 10:00", "2181-05-03 10:00"),  # 2009 to 2011
    *stay(1, "2182-05-01 10:00", "2182-05-03 10:00"),  # 2010 to 2012
    *stay(2, "2120-12-30 10:00", "2121-01-09 10:00"),
    *stay(2, "2123-05-01 10:00", "2123-05-03 10:00"),  # after the last group
    *stay(3, "2148-05-01 10:00", "2148-05-03 10:00"),  # 2009 to 2011
    *stay(3, "2150-05-01 10:00", "2150-05-03 10:00"),
    *stay(4, "2150-05-01 10:00", "2150-05-03 10:00"),  # not in the table
    (4, "2151-01-01 10:00", "MEDS_DEATH"),
]


def anchored(folder, data=None, patients=PATIENTS, task=None, **study):
    (folder / "patients.csv").write_text(patients)
    data = {"patients": str(folder / "patients.csv"), "covers": None} | (data or {})
    return run_events(folder, EVENTS, task, data, **study)


def periods(run):
    cohort = run.cohort()
    return list(zip(cohort.subject_id, cohort.prediction_time.dt.year, cohort.period, strict=True))


def test_stays_of_the_anchor_year_take_its_group(tmp_path):
    run = anchored(tmp_path, {"anchor_year_only": True})
    assert periods(run) == [(1, 2180, "2008-2010"), (3, 2150, "2011-2013"), (2, 2120, "2014-2016")]
    assert list(left_after(run).values())[-2:] == [7, 3]
    assert not run.arrays().shifted


def test_labels_are_known_only_when_they_would_be_in_the_last_possible_year(tmp_path):
    known = pd.to_datetime(anchored(tmp_path, {"anchor_year_only": True}).arrays().known_at)
    assert list(known.strftime("%Y-%m-%d")) == ["2010-05-03", "2013-05-03", "2017-01-09"]


def test_every_stay_can_be_dated_by_its_offset(tmp_path):
    assert periods(anchored(tmp_path)) == [
        *((1, 2180, "2008-2010"), (1, 2181, "2008-2010"), (3, 2148, "2008-2010")),
        *((1, 2182, "2011-2013"), (3, 2150, "2011-2013")),
        *((2, 2120, "2014-2016"), (2, 2123, "2014-2016")),
    ]


def test_groups_can_be_joined_and_cut_between(tmp_path):
    run = anchored(tmp_path, periods={"years": 6}, train_until=2013)
    assert [(p.label, p.training) for p in run.arrays().periods] == [
        ("2008-2013", True),
        ("2014-2019", False),
    ]


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"periods": "year"}, "only to a group of 3 years"),
        ({"periods": {"stays": 2}}, "only to a group of 3 years"),
        ({"periods": {"starts": [2008, 2012]}}, "dated only 2011-2013"),
        ({"train_until": 2009}, "dated only 2008-2010"),
        ({"data": {"covers": [2008, 2016]}}, "`covers` has no meaning"),
        ({"patients": PATIENTS + "4,2150,unknown\n"}, "some have 'unknown'"),
        ({"task": {"outcome": "death", "within": "2y"}}, "only a year after discharge"),
        ({"task": {"outcome": "death", "followed_until": 2016}}, "one date has no meaning"),
    ],
)
def test_what_the_groups_cannot_support_is_refused(tmp_path, study, message):
    with pytest.raises(StudyError, match=message):
        anchored(tmp_path, **study)


def test_shifted_events_give_a_cohort_with_every_stay_and_say_so(tmp_path):
    frame(EVENTS).to_parquet(tmp_path / "events.parquet")
    run = run_study(
        tmp_path,
        skip=(),
        data={"format": "meds", "path": str(tmp_path / "events.parquet")},
        tasks={"t": {"outcome": "long_stay"}},
        groups={"g": {"codes": ["HOSPITAL_DIS*"]}},
        analyses={},
    )
    assert run.cohort().label.count() == 8
    assert run.table("description/periods").shifted.all()
    decayed, _, action = (own["text"] for own in run.summary()["tasks"]["t"] if own["headline"])
    assert decayed.startswith("It cannot be judged: the dates were shifted")
    assert action == "Repeat with real dates."


def test_shifted_dates_give_no_drift_curve(tmp_path):
    table = drifting_table(300, years=(2150, 2151, 2152))
    with pytest.raises(StudyError, match="the dates run to 2152, so they were shifted") as error:
        run_study(tmp_path, **table_study(tmp_path, table))
    assert "too few" not in str(error.value)


def test_the_meds_demo_gets_its_years_from_the_native_table(tmp_path):
    patients = open_data("mimic-iv-demo") / "hosp/patients.csv.gz"
    data = {"format": "meds", "path": str(open_data("mimic-iv-demo-meds"))}
    data |= {"patients": str(patients), "anchor_year_only": True}
    cohort = run_data(tmp_path, data, {"outcome": "death"}).cohort()
    stays = pd.read_csv(patients.with_name("admissions.csv.gz")).merge(pd.read_csv(patients))
    stays = stays[stays.admittime.str[:4].astype(int) == stays.anchor_year]
    expected = stays.groupby(stays.anchor_year_group.str.replace(" ", "")).hospital_expire_flag
    found = cohort.groupby("period").label
    assert found.agg(["size", "sum"]).T.to_dict() == expected.agg(["size", "sum"]).T.to_dict()
