"""An optional group with nothing in it gives no columns, and stops nothing."""

import pytest

from hospitals import run_events, stay
from studies import drifting_table, run_study, table_study


@pytest.mark.parametrize(
    ("group", "features"),
    [
        ({"codes": "VITAL//*"}, []),
        ({"codes": "LAB//*", "values": "mean"}, []),
        ({"codes": ["VITAL//*", "LAB//*"]}, ["LAB//a"]),
    ],
)
def test_patterns_may_match_nothing(tmp_path, group, features):
    events = [*stay(1, "2015-03-10 10:00", "2015-03-15 12:00"), (1, "2015-03-10 09:00", "LAB//a")]
    run = run_events(tmp_path, events, groups={"g": group | {"optional": True}})
    assert [column.feature for column in run.block("g").columns] == features


def test_every_model_trains_with_an_empty_group(tmp_path):
    groups = {"absent": {"columns": "lab_*", "optional": True}, "steady": {"columns": "steady"}}
    study = table_study(
        tmp_path,
        drifting_table(300, years=(2015, 2016)),
        groups=groups,
        models={"lightgbm": {}, "xgboost": {}, "logistic": {}},
        analyses=["decay", "attribution"],
    )
    run = run_study(tmp_path, **study)
    assert run.block("absent").matrix.shape == (600, 0)
    assert set(run.table("decay/metrics").model) == set(study["models"])
