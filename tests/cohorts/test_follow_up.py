"""A table's label is unknown until its window has passed, whatever the cell holds."""

import pytest

from hospitals import labels, run_csv

TEXT = """id,day,y,onset
1,2020-11-30,0,
2,2020-12-01,1,2020-12-05
3,2020-12-02,1,2020-12-05
4,2020-12-03,,
5,2020-12-31,0,"""


@pytest.mark.parametrize(
    ("data", "task", "known", "set_aside"),
    [
        ({}, {}, [0, 1, None, None, None], [3, 5]),
        ({"covers": [2020, "2021-01-01"]}, {}, [0, 1, 1, None, None], [5]),
        ({}, {"followed_until": "2021-01"}, [0, 1, 1, None, 0], []),
        ({"covers": [2020, 2021]}, {"followed_until": "2020-12-30"}, [0] + [None] * 4, [2, 3, 5]),
        ({}, {"within": None}, [0, 1, 1, None, 0], []),
    ],
)
def test_given_labels(tmp_path, data, task, known, set_aside):
    run = run_csv(tmp_path, TEXT, {"label": "y", "within": "30d"} | task, {"subject": "id"} | data)
    assert labels(run) == {patient: [label] for patient, label in enumerate(known, start=1)}
    assert list(run.cohort().subject_id[run.arrays().set_aside]) == set_aside


@pytest.mark.parametrize(
    ("until", "known", "set_aside"), [(None, [0, 1] + [None] * 3, 1), (2021, [0, 1, 1, 0, 0], 0)]
)
def test_onsets(tmp_path, until, known, set_aside):
    task = {"onset": "onset", "within": "30d", "followed_until": until}
    run = run_csv(tmp_path, TEXT, task, {"subject": "id"})
    assert [label for [label] in labels(run).values()] == known
    assert run.arrays().set_aside.sum() == set_aside
