"""The study's own dates on the time axes."""

from datetime import date

import pytest
from matplotlib.figure import Figure

from ehrdrift.plan.plan import Plan
from ehrdrift.report.marked_dates import MarkedDates
from ehrdrift.study.reading import validate_study
from studies import SCRIPTS, drifting_table, run_study, table_study

SPANS = {str(year): (date(year, 1, 1), date(year + 1, 1, 1)) for year in (2019, 2020, 2022)}


@pytest.mark.parametrize(
    ("day", "places"),
    [
        ("2019-12-31", []),  # the reference has no place in time
        ("2020-01-01", [0.5]),
        ("2020-07-02", [1.0]),
        ("2021-03-01", [1.5]),
        ("2022-12-31", [2.5 - 1 / 365]),
        ("2023-01-01", []),
    ],
)
def test_a_date_lies_within_its_period(day, places):
    marked = MarkedDates({"change": date.fromisoformat(day)}, SPANS)
    found = [place for place, _ in marked.places(["reference", "2020", "2022"])]
    assert found == pytest.approx(places)


def test_a_study_marks_its_dates_in_plain_text(tmp_path, monkeypatch):
    saved = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: saved.append(figure))
    study = table_study(
        tmp_path,
        drifting_table(400),
        dates={r"$\lab$": "2016-02-20", "_pharmacy": "2016-02-21"},
        periods={"starts": [2015, "2016-02-10", "2016-03-01", 2017]},
        models={"given": {"type": "scores", "column": "risk"}},
        analyses=["decay"],
    )
    run_study(tmp_path, skip=["report"], **study)
    [name] = saved[0].axes[0].texts
    assert (name.get_text(), name.xy[0]) == ("$\\lab$\n_pharmacy", 1.0)
    assert not name.get_parse_math()


def test_changing_the_dates_reruns_only_figures_and_the_report(tmp_path):
    study = table_study(tmp_path, drifting_table(10))
    before, after = (
        Plan(validate_study(study | {"dates": dates}), SCRIPTS).graph.steps
        for dates in ({}, {"new laboratory": "2016-03"})
    )
    assert before.keys() == after.keys()
    changed = {key[0] for key in before if before[key].digest != after[key].digest}
    assert changed == {"figures", "report"}
