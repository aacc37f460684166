"""The leak check names what gives the label away, and nothing that merely predicts it."""

import numpy as np
import pandas as pd
import pytest

from checkouts import Checkout
from ehrdrift.analyses.description import giveaways
from studies import drifting_table, nhanes_study, run_study, table_study

CASES, OTHERS = 400, 1600
ROW = np.arange(CASES + OTHERS)
CASE = ROW < CASES


def checked(folder, columns, groups=None, patient=ROW, **study):
    table = pd.DataFrame({"patient": patient, "day": "2020-01-01", "y": CASE * 1} | columns)
    table["visit"] = ROW
    groups = groups or {"g": {"columns": list(columns)}}
    study = table_study(folder, table, groups=groups, analyses={}, **study)
    return run_study(folder, skip=(), **study)


@pytest.mark.parametrize("cells_at_once", [700, 1_000_000])
def test_each_kind_of_leak_is_found_with_its_shares(tmp_path, monkeypatch, cells_at_once):
    monkeypatch.setattr(giveaways, "CELLS_AT_ONCE", cells_at_once)
    noise = np.random.default_rng(0).normal(size=len(ROW))
    columns = {
        "bill": np.where(ROW < 480, 7.5, -ROW),
        "last_pulse": np.where(ROW < 380, -2, 5000 - ROW),
        "autopsy": np.where(ROW < 120, noise, np.nan),
        "follow_up": np.where(ROW < 560, np.nan, noise),
        "destination": np.where(ROW < 200, 20, np.where(ROW % 2, 1, 62)),
        "status": np.where(ROW < 396, "Expired", np.where(ROW % 2, "Home", "Transfer")),
        "cause": [f"cause {row % 40}" if row < 300 else None for row in ROW],
        "noise": noise,
    }
    run = checked(tmp_path, columns)
    leaks = run.table("description/leaks").set_index("feature")
    found = leaks[["kind", "share_of_cases", "share_of_others"]].T.to_dict("list")
    assert found == {
        "bill": ["high", 1, 0.05],
        "last_pulse": ["low", 0.95, 0],
        "autopsy": ["recorded", 0.3, 0],
        "follow_up": ["missing", 1, 0.1],
        "destination": ["equal", 0.5, 0],
        "status": ["recorded", 0.99, 0],
        "cause": ["recorded", 0.75, 0],
    }
    assert list(leaks.cut[["bill", "last_pulse", "destination"]]) == [7.5, -2, 20]
    assert run.summary()["leaks"][0]["text"] == (
        "'status: expired' (in g) nearly gives away outcome: it is recorded in all but a few of "
        "the samples with the outcome, and none of those without."
    )
    page = (run.output / "report.html").read_text()
    assert page.index("autopsy") < page.index("<main>")


def test_a_bag_of_rare_codes_can_leak_as_a_whole(tmp_path):
    codes = {"cause": [f"I{row % 100}" if row < 300 else None for row in ROW]}
    [leak] = checked(tmp_path, codes, {"g": {"code_columns": ["cause"]}}).summary()["leaks"]
    assert (leak["group"], leak["feature"], leak["kind"]) == ("g", None, "recorded")


def test_strong_predictors_rare_codes_and_given_scores_are_not_named(tmp_path):
    rng = np.random.default_rng(0)
    columns = {f"strong{i}": rng.normal(size=len(ROW)) + 2 * CASE for i in range(40)}  # AUROC 0.92
    columns["rare"] = np.where(ROW < 30, 1, np.nan)
    columns["ordered"] = np.where(rng.random(len(ROW)) < np.where(CASE, 0.9, 0.2), 1, np.nan)
    groups, models = {"g": {"columns": list(columns)}}, {"m": {"type": "scores", "column": "risk"}}
    run = checked(tmp_path, columns | {"risk": CASE * 1.0}, groups, models=models)
    assert run.summary()["leaks"] == []
    assert "Possible leak" not in (run.output / "report.html").read_text()


@pytest.mark.parametrize(("patients", "named"), [(10, 0), (11, 1)])
def test_a_leak_needs_eleven_patients(tmp_path, patients, named):
    patient = np.where(ROW < 200, ROW % patients, ROW)
    run = checked(tmp_path, {"x": np.where(ROW < 200, 1, np.nan)}, patient=patient)
    assert len(run.table("description/leaks")) == named


def test_nhanes_has_only_its_death_certificate_flag_named(tmp_path):
    run = run_study(
        tmp_path,
        **nhanes_study("diabetes"),
        analyses={},
    )
    [leak] = run.table("description/leaks").itertuples()
    assert (leak.feature, leak.cases_inside, leak.others_inside) == ("diabetes", 2185, 2916)


def test_the_terminal_names_a_leak_even_when_there_is_nothing_to_do(tmp_path):
    checkout, table = Checkout.copied_to(tmp_path), drifting_table(300)
    groups = {"g": {"columns": ["bill"]}}
    study = table_study(tmp_path, table.assign(bill=table.y), groups=groups, analyses={})
    assert checkout.run(study).count("Possible leak: 'bill'") == 1
    again = checkout.run(study)
    assert "Nothing to be done" in again
    assert "Possible leak: 'bill'" in again
    assert "Possible leak" not in checkout.run(study | {"seed": 1}, "--dry-run")
