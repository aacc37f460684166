"""The diagnosis, against planted faults whose true cost is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from studies import drifting_table, run_study, table_study
from validate_diagnosis import FAULTS, diagnosed, planted_table

LOGISTIC = {"models": {"logistic": {}}}


def named(run):
    findings = run.table("diagnosis/findings")
    return findings[["feature", "kind", "period"]].to_numpy().tolist()


def answer(run):
    return run.summary()["tasks"][run.task][0]


def simple(folder, table, skip=("figures", "report"), **changes):
    settings = {"analyses": ["diagnosis"]} | LOGISTIC | changes
    return run_study(folder, skip, **table_study(folder, table, **settings))


@pytest.mark.parametrize(
    "faults", [("vanished", "scale"), ("appeared", "relation"), ("missingness", "distribution")]
)
def test_each_kind_is_named_and_dated_though_it_begins_within_a_year(tmp_path, faults):
    found = named(diagnosed(tmp_path, planted_table(faults, 1000, start=2017.6)))
    planted = [[FAULTS[kind], kind, "2017"] for kind in faults]
    assert sorted(found) == sorted([*planted, ["unused", "distribution", "2016"]])
    assert found[0] in planted


@pytest.mark.parametrize("faults", [(), ("label noise", "prevalence")])
def test_steady_features_give_no_finding(tmp_path, faults):
    run = diagnosed(tmp_path, planted_table(faults, 1001), (), **LOGISTIC)
    assert answer(run)["text"].startswith("No change was found")


def test_sites_that_differ_by_chance_are_no_change_once_they_are_the_unit(tmp_path):
    table = drifting_table(broken_from=9999).assign(site=lambda rows: rows.patient // 100)
    table["noise"] += np.random.default_rng(0).normal(size=45)[table.site]
    assert named(simple(tmp_path, table))
    assert not named(simple(tmp_path, table, data={"cluster": ["site"]}))


@pytest.mark.parametrize("design", [{}, {"refits": 1, "reference": "first_period"}])
def test_the_cost_of_a_new_unit_is_the_true_one_even_without_outcomes(tmp_path, design):
    table = drifting_table(8000, (2015, 2016), broken_from=9999)
    later = table.day >= "2016"
    truth = roc_auc_score(table.y, table.risk) - roc_auc_score(table.y, table.fragile)
    table = table.assign(fragile=table.fragile.mask(later, 88 * table.fragile))
    told = answer(simple(tmp_path, table.assign(y=table.y.mask(later)), (), **design))
    [story] = told["facts"]["stories"]
    assert story["impact"] == pytest.approx(truth, abs=0.025)
    assert story["factor"] == pytest.approx(88, rel=0.05)
    assert told["text"].startswith("fragile changed scale")
    assert "changed relation to the outcome cannot be seen" in told["text"]
    assert told["facts"]["stand_in"] == bool(design)


def test_a_changed_relation_costs_what_the_model_lost(tmp_path):
    table = drifting_table(6000)
    scores, later = table.steady + table.fragile, table.day >= "2017"
    before, after = (roc_auc_score(table.y[rows], scores[rows]) for rows in (~later, later))
    [finding] = simple(tmp_path, table).table("diagnosis/findings").itertuples()
    assert (finding.feature, finding.kind, finding.period) == ("fragile", "relation", "2017")
    assert finding.lower < before - after < finding.upper


@pytest.mark.parametrize("real", [True, False])
def test_a_shift_does_harm_only_if_outcomes_do_not_follow_it(tmp_path, real):
    table = drifting_table(6000, (2015, 2016), broken_from=9999)
    table["steady"] += table.day >= "2016"
    if real:
        risk = expit(table.steady + table.fragile - 1.5)
        table["y"] = 1 * (np.random.default_rng(1).random(len(table)) < risk)
    [finding] = simple(tmp_path, table).table("diagnosis/findings").itertuples()
    assert finding.risk_factor == pytest.approx(1 if real else 1.65, rel=0.08)
    assert abs(finding.impact) < 0.025


def test_a_fault_within_the_last_period_is_still_a_change_of_scale(tmp_path):
    table = drifting_table(broken_from=9999)
    table["steady"] = np.exp(table.steady / 3) * np.where(table.day >= "2017-08", 10, 1)
    [finding] = simple(tmp_path, table).table("diagnosis/findings").itertuples()
    assert (finding.kind, finding.factor) == ("scale", pytest.approx(10, rel=0.08))


def test_given_scores_are_harmed_only_by_what_they_use(tmp_path):
    table = drifting_table(3000, broken_from=9999).assign(risk=lambda rows: expit(rows.steady))
    table.loc[table.day >= "2017", ["steady", "fragile"]] = np.nan
    models = {"vendor": {"type": "scores", "column": "risk"}}
    run = simple(tmp_path, table, (), models=models)
    impact = run.table("diagnosis/findings").set_index("feature").impact
    whole = roc_auc_score(table.y, table.risk) - 0.5
    assert impact.to_dict() == pytest.approx({"steady": whole, "fragile": 0}, abs=0.06)
    assert "stand-in" in answer(run)["text"]
    alone = simple(tmp_path, table, (), models=models, groups={})
    assert "add `groups`" in answer(alone)["text"]
    assert not list(alone.output.glob("_steps/fit/**/*.pickle"))


def test_what_few_patients_hold_is_neither_named_nor_counted(tmp_path):
    table = drifting_table(broken_from=9999).assign(code="")
    table.loc[table.index[:1500:3].union([4000, 4001]), "code"] = "COMMON"
    table.loc[4100:4499, "code"] = "SECRET"
    table.loc[4100:4499, "patient"] = 4100 + np.arange(400) % 8
    table["site"] = table.index
    groups = {"steady": {"columns": ["steady"]}, "codes": {"code_columns": ["code"]}}
    run = simple(tmp_path, table, (), groups=groups, data={"cluster": ["site"]})
    findings = run.table("diagnosis/findings").set_index("feature")
    shared = "".join((run.output / name).read_text() for name in ("report.html", "summary.json"))
    assert set(findings.index) == {"COMMON", "SECRET"}
    assert "COMMON went missing" in shared
    assert "SECRET" not in shared
    assert findings.evidence["COMMON"] not in shared


def test_a_training_window_with_few_outcomes_still_dates_changes(tmp_path):
    table = drifting_table(broken_from=9999)
    table["y"] = pd.Series(1 * (table.index % 500 == 0))
    table.loc[table.day >= "2017", "steady"] = np.nan
    run = simple(tmp_path, table, (), models={"vendor": {"type": "scores", "column": "risk"}})
    assert named(run) == [["steady", "vanished", "2017"]]
    assert "not measured" in answer(run)["text"]


def test_a_category_merged_into_another_costs_what_the_model_loses_by_that(tmp_path):
    table = drifting_table(8000, (2015, 2016))
    rng, log_odds = np.random.default_rng(1), {"mild": -2.5, "moderate": -1, "bad": 1, "worst": 1.3}
    grade = pd.Series(rng.choice(list(log_odds), len(table), p=[0.3, 0.3, 0.1, 0.3]))
    merged = grade.replace("worst", "bad")
    table["y"] = 1 * (rng.random(len(table)) < expit(grade.map(log_odds)))
    table["grade"] = grade.where(table.day < "2016", merged)
    before, after = (roc_auc_score(table.y, each.map(log_odds)) for each in (grade, merged))
    run = simple(tmp_path, table, groups={"grade": {"columns": ["grade"]}})
    [finding] = run.table("diagnosis/findings").itertuples()
    assert (finding.kind, finding.detail) == ("vanished", "worst")
    assert finding.impact == pytest.approx(before - after, abs=0.01)
    risks = [expit(each.map(log_odds)).mean() for each in (grade, merged)]
    assert finding.risk_factor == pytest.approx(risks[1] / risks[0], abs=0.04)


def test_a_relation_that_changes_in_the_last_period_with_outcomes_is_measured_there(tmp_path):
    table = drifting_table(6000, (2015, 2016, 2017, 2018), broken_from=2016)
    scores, year = table.steady + table.fragile, table.day.str[:4]
    before, after = (roc_auc_score(table.y[year == n], scores[year == n]) for n in ("2015", "2016"))
    run = simple(tmp_path, table.assign(y=table.y.mask(year > "2016")))
    [finding] = run.table("diagnosis/findings").itertuples()
    assert (finding.feature, finding.kind, finding.period) == ("fragile", "relation", "2016")
    assert "nan" not in finding.evidence
    assert finding.lower < before - after < finding.upper


def test_points_that_say_nothing_of_the_outcome_are_imitated_by_their_ranks(tmp_path):
    table = drifting_table(3000, broken_from=9999)
    slightly_reversed = table.noise - 0.1 * table.steady
    table["points"] = (10 * np.exp(slightly_reversed)).round()
    table.loc[table.day >= "2017", "noise"] = np.nan
    run = simple(tmp_path, table, models={"vendor": {"type": "scores", "column": "points"}})
    [model], [finding] = (run.table(f"diagnosis/{n}").itertuples() for n in ("models", "findings"))
    assert model.fidelity > 0.95
    assert np.isnan(finding.risk_factor)
