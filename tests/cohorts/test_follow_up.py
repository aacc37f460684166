"""A table's label is unknown until its window has passed, whatever the cell holds."""

import pandas as pd
import pytest
import yaml

from ehrdrift.cli.main import main
from hospitals import labels, run_csv
from studies import drifting_table, run_study, table_study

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


def test_an_extract_that_ends_on_its_last_row_shows_no_decay_and_says_why(tmp_path, capsys):
    table = drifting_table(2000, broken_from=2030)
    day = pd.to_datetime(table.day)
    table["y"] *= day + pd.to_timedelta(table.index % 365, "D") <= day.max()
    unfinished = (day + pd.Timedelta("365D") > day.max()).sum()
    task = {"died": {"label": "y", "within": "365d"}}
    study = table_study(tmp_path, table, tasks=task, analyses=["decay"])
    answers = run_study(tmp_path, ["figures"], **study).summary()["tasks"]["died"]
    [headline] = [answer for answer in answers if answer["question"] == "Has it decayed?"]
    assert headline["tone"] != "decayed"
    assert f"(about {round(unfinished, -1):,} of them)" in headline["text"]
    assert "`tasks.died.followed_until`" in headline["text"]
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    assert main(["check", str(tmp_path / "study.yaml")]) == 0
    assert f"({unfinished:,} of them)" in " ".join(capsys.readouterr().out.split())
