"""Filters, clusters and the count of what they leave out."""

import pytest

from ehrdrift.errors import StudyError
from hospitals import BIRTH, labels, left_after, run_csv, run_events, stay


def test_age_and_stay_limits_are_inclusive_and_counted(tmp_path):
    patients = {
        1: ("1997-03-01", "03 10:00"),  # 18 today, two days
        2: ("1997-03-02", "03 10:00"),
        3: ("1949-03-02", "06 10:00"),  # 66 tomorrow, five days
        4: ("1949-03-01", "03 10:00"),
        5: ("1980-01-01", "03 09:59"),
        6: ("1980-01-01", "06 10:01"),
    }
    events = stay(7, "2015-03-01 10:00", "2015-03-04 10:00")
    for who, (born, end) in patients.items():
        events += [(who, born, BIRTH), *stay(who, "2015-03-01 10:00", f"2015-03-{end}")]
    limits = {"min_age": 18, "max_age": 65, "min_stay": "2d", "max_stay": "5d"}
    run = run_events(tmp_path, events, {"outcome": "long_stay"} | limits)
    assert list(labels(run)) == [1, 3]
    assert list(left_after(run).items())[-5:] == [
        ("age is known", 6),
        ("aged at least 18", 5),
        ("aged at most 65", 4),
        ("stay of at least 2d", 3),
        ("stay of at most 5d", 2),
    ]


VISITS = [
    f"{who},{year}-06-01,{who % 2},{who % 4}" for who in range(20) for year in (2017, 2016, 2015)
]


def visits(folder, task, rows=VISITS, data=None, **study):
    text = "\n".join(["id,day,y,site", *rows])
    return run_csv(folder, text, {"label": "y"} | task, {"subject": "id"} | (data or {}), **study)


def test_the_first_stay_is_the_earliest_from_train_from(tmp_path):
    run = visits(tmp_path, {"one_per_patient": True}, train_from=2016)
    assert set(run.cohort().prediction_time.dt.year) == {2016}
    assert list(left_after(run).values())[-3:] == [60, 40, 20]


@pytest.mark.parametrize(
    ("task", "column", "each", "total"),
    [({"one_per_patient": "random"}, "subject_id", 1, 20), ({"per_period": 5}, "period", 5, 15)],
)
def test_sampling_follows_the_seed_not_row_order_or_labels(tmp_path, task, column, each, total):
    def chosen(rows, seed):
        return visits(tmp_path, task, rows, seed=seed).cohort().drop(columns="label")

    first = chosen(VISITS, 0)
    assert (set(first[column].value_counts()), len(first)) == ({each}, total)
    assert first.equals(chosen([row.replace("-01,1,", "-01,0,") for row in VISITS[::-1]], 0))
    assert not first.equals(chosen(VISITS, 1))


@pytest.mark.parametrize(("cluster", "units"), [([], 21), (["site"], 4), (["site", "day"], 12)])
def test_a_patient_or_cluster_is_one_unit(tmp_path, cluster, units):
    run = visits(tmp_path, {}, [*VISITS, "20,2015-06-01,1,"], {"cluster": cluster})
    assert len(set(run.arrays().unit)) == units
    assert left_after(run).get("has a cluster") == (60 if cluster else None)


def test_an_empty_cohort_names_the_step(tmp_path):
    with pytest.raises(StudyError, match="no sample is left after the step 'from 2020-01-01'"):
        visits(tmp_path, {}, train_from=2020)
