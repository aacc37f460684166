"""Retraining on planted truths."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from ehrdrift.analyses.retraining.choice import recommend
from ehrdrift.errors import StudyError
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.recalibration import recalibration
from planted_drifts import DRIFTS, is_answered, planted_table
from studies import drifting_table, run_study, table_study

YEARS = (2015, 2016, 2017, 2018)


def retrain(folder, table, within=None, settings=None, **changes):
    task = {"label": "y"} | ({"within": within} if within else {})
    study = {"analyses": {"retraining": settings}, "models": {"logistic": {}}} | changes
    return run_study(folder, **table_study(folder, table, tasks={"outcome": task}, **study))


def curves(run, metric="auroc", values="estimate"):
    steps = run.table("retraining/steps").query("metric == @metric")
    return steps.pivot(index="period", columns="policy", values=values)


def updates(run):
    return {
        policy: list(done.index[done]) for policy, done in curves(run, values="updated").items()
    }


def recommended(run):
    return set(run.table("retraining/policies").query("recommended").policy)


@pytest.mark.parametrize("drift", DRIFTS)
def test_the_planted_answer_is_found(tmp_path, drift):
    assert is_answered(tmp_path, drift, seed=100)


def test_schedules_triggers_and_windows(tmp_path):
    policies = dict.fromkeys(["cumulative", "sliding", "weighted", "triggered"]) | {
        "biennial": {"update": "refit", "every": 2},
        "on_alarm": {"update": "refit", "window": 1, "when": "decayed"},
    }
    run = retrain(tmp_path, planted_table("reversed", 0), settings={"policies": policies})
    done, auroc = updates(run), curves(run)
    assert done["biennial"] == ["2014", "2016", "2018"]
    assert done["triggered"][0] == "2015"
    assert done["on_alarm"] == ["2015"]
    assert auroc.biennial["2016"] == auroc.cumulative["2016"]
    assert auroc.never["2016"] < auroc.cumulative["2016"] < auroc.weighted["2016"]
    assert auroc.sliding["2015"] == pytest.approx(auroc.never["2013"], abs=0.03)
    assert recommended(run) == {"on_alarm"}
    gain = run.table("retraining/policies").query("metric == 'auroc' and policy == 'sliding'")
    assert gain.estimate.item() == pytest.approx((auroc.sliding - auroc.never).mean(), abs=1e-8)
    matrix = run.table("retraining/matrix").set_index(["trained_through", "period"]).estimate
    assert matrix["2015", "2017"] == pytest.approx(auroc.biennial["2017"])
    assert len(list(run.output.glob("_steps/fit/*/*/refits-*-part-0"))) == 5


def test_a_gain_is_put_down_to_newer_rows_or_to_more(tmp_path):
    def sources(table, groups):
        rows = retrain(tmp_path, table, groups=groups).table("retraining/sources")
        return rows.query("metric == 'auroc'").set_index("source").estimate

    drifted = sources(planted_table("reversed", 0), {"g": {"columns": ["steady", "fragile"]}})
    assert drifted["newer rows"] > 0.05 > 5 * abs(drifted["more rows"])
    table = drifting_table(400, range(2011, 2019), broken_from=9999)
    junk = np.random.default_rng(0).normal(size=(60, len(table)))
    wide = table.assign(**{f"junk{i}": column for i, column in enumerate(junk)})
    scarce = sources(wide, {"g": {"columns": ["steady", "fragile", "junk*"]}})
    assert scarce["more rows"] > max(0.04, scarce["newer rows"])


@pytest.mark.parametrize(("year", "answer"), [(9999, "no"), (2018, "yes")])
def test_a_break_that_no_update_has_seen_still_asks_for_one(tmp_path, year, answer):
    now = retrain(tmp_path, drifting_table(30_000, YEARS, broken_from=year)).table("retraining/now")
    assert now.answer.item() == answer
    assert now.policy.isna().all()


def test_weak_evidence_recommends_nothing(tmp_path):
    run = retrain(tmp_path, drifting_table(130, YEARS, broken_from=9999))
    assert not recommended(run)
    assert run.table("retraining/now").answer.item() == "unclear"


@pytest.mark.parametrize(("within", "delay"), [("100d", "0d"), ("40d", "60d")])
def test_a_step_uses_the_labels_known_by_then_and_no_others(tmp_path, within, delay):
    table = drifting_table(1500, YEARS, broken_from=2016)

    def step_after_flipping(first_day):
        # The step's own period is left alone, so that its metrics show what the step did.
        flipped = table.day.between(first_day, "2016-12-31") | (table.day >= "2018")
        altered = table.assign(y=np.where(flipped, 1 - table.y, table.y))
        run = retrain(tmp_path, altered, within, {"delay": delay})
        return curves(run, "brier").loc["2017"]

    untouched = step_after_flipping("2017")
    # 100 days after 23 September is 1 January.
    assert step_after_flipping("2016-09-24").equals(untouched)
    changed = step_after_flipping("2016-09-15") != untouched
    assert set(changed.index[changed]) == {"recalibrate", "cumulative", "sliding", "triggered"}


def test_the_previous_model_is_kept_until_there_are_new_labels(tmp_path):
    run = retrain(tmp_path, drifting_table(500, YEARS), within="400d")
    assert updates(run)["cumulative"] == ["2018"]
    assert list(curves(run).cumulative == curves(run).never) == [True, True, False]


def test_an_update_that_was_never_tested_has_no_gain_and_decides_nothing(tmp_path):
    table = drifting_table(500)
    table.loc[table.day >= "2017", "y"] = 0
    run = retrain(tmp_path, table)
    assert run.table("retraining/policies").query("policy != 'never'").estimate.isna().all()
    assert not recommended(run)


def test_given_scores_are_recalibrated_without_changing_their_ranks(tmp_path):
    table = drifting_table(4000, broken_from=9999)
    table["risk"] = expit(logit(table.risk.clip(1e-4)) - 1)
    run = retrain(tmp_path, table, models={"vendor": {"type": "scores", "column": "risk"}})
    last = table[table.day >= "2017"]
    assert list(curves(run).loc["2017"]) == pytest.approx([roc_auc_score(last.y, last.risk)] * 2)
    assert curves(run, "oe").never["2017"] > 1.5
    assert curves(run, "oe").recalibrate["2017"] == pytest.approx(1, abs=0.08)


def test_a_network_can_be_refitted_too(tmp_path):
    pytest.importorskip("torch")
    models = {"mlp": {"params": {"width": 16, "epochs": 15, "learning_rate": 0.01}}}
    table = planted_table("reversed", 0).query("2013 <= day <= 2015").iloc[::4]
    run = retrain(tmp_path, table, settings={"policies": ["sliding"]}, models=models)
    assert curves(run).sliding["2015"] > curves(run).never["2015"] + 0.15


def test_recalibration_equals_logistic_regression():
    rng = np.random.default_rng(0)
    logits = rng.normal(-2, 2, 3000)
    labels = rng.random(3000) < expit(0.5 + 0.6 * logits)
    model = LogisticRegression(C=np.inf, tol=1e-9).fit(logits[:, None], labels)
    expected = model.intercept_[0], model.coef_[0, 0]
    assert recalibration(labels, logits, True) == pytest.approx(expected, abs=1e-4)
    for scores, fit_slope in ((logits, False), (-logits, True)):
        intercept, slope = recalibration(labels, scores, fit_slope)
        assert (slope, expit(scores + intercept).sum()) == pytest.approx((1, labels.sum()))


@pytest.mark.parametrize(
    ("policies", "message"),
    [(["slide"], "Did you mean 'sliding'"), ({"cumulative": {"slope": True}}, "`slope` belongs")],
)
def test_a_bad_policy_is_named(tmp_path, policies, message):
    with pytest.raises(StudyError, match=message):
        retrain(tmp_path, drifting_table(10), settings={"policies": policies})


def test_a_lone_schedule_fits_only_its_own_steps_with_the_same_result(tmp_path):
    table = drifting_table(600, range(2012, 2018), broken_from=2014)
    biennial = {"biennial": {"update": "refit", "every": 2}}
    alone, shared = (
        retrain(tmp_path, table, settings={"policies": policies})
        for policies in (biennial, biennial | {"cumulative": {}})
    )
    assert curves(alone).biennial.equals(curves(shared).biennial)
    windows = alone.table("retraining/windows").query("metric == 'auroc' and period == '2017'")
    assert list(windows.trained_through) == ["2012", "2014", "2016"]
    assert windows.estimate.iloc[-1] == curves(alone).biennial["2017"]
    for (_, curve), auroc in zip(
        alone.table("retraining/roc").groupby("trained_through"), windows.estimate, strict=True
    ):
        area = np.trapezoid(curve.sensitivity, curve.false_alert_rate)
        assert area == pytest.approx(auroc, abs=0.003)


def test_tasks_and_models_can_have_their_own_windows_and_groups(tmp_path):
    tasks = {
        "early": {"label": "y"},
        "late": {"label": "y", "train_until": 2016, "periods": "half"},
    }
    models = {"logistic": {}, "blind": {"type": "logistic", "groups": ["noise"]}}
    study = table_study(tmp_path, drifting_table(), tasks=tasks, models=models)
    run = run_study(tmp_path, skip=(), **study)
    assert list(run.table("retraining/steps", "late").period.unique()) == ["2017-H1", "2017-H2"]
    auroc = run.table("decay/metrics").query("metric == 'auroc' and period == '2016'").estimate
    assert list(auroc) == pytest.approx([0.81, 0.5], abs=0.05)
    assert set(run.table("attribution/shapley").query("model == 'blind'").name) == {"noise"}


def test_rows_that_never_get_a_label_do_not_widen_a_window(tmp_path):
    table = planted_table("reversed", 0)
    labelled = np.random.default_rng(0).random(len(table)) < 0.2
    sparse, without = (
        curves(retrain(tmp_path, rows, settings={"policies": ["sliding", "recalibrate"]}), "brier")
        for rows in (table.assign(y=table.y.where(labelled).astype("Int8")), table[labelled])
    )
    assert sparse.equals(without)


def test_a_few_days_of_a_new_year_do_not_overrule_the_last_full_one(tmp_path):
    table = drifting_table(3000, range(2015, 2020))
    whole, with_stub = (retrain(tmp_path, table[table.day < end]) for end in ("2019", "2019-01-10"))
    assert curves(with_stub).never["2019"] > 0
    assert recommended(with_stub) == recommended(whole) != set()
    assert set(with_stub.table("retraining/now").answer) == {"yes"}


def test_a_trigger_that_never_fired_is_no_evidence_for_never_updating(tmp_path):
    table = drifting_table(130, YEARS, broken_from=2018)
    run = retrain(tmp_path, table, settings={"policies": ["triggered"]})
    assert updates(run)["triggered"] == []
    assert not recommended(run)


def test_unscored_latest_rows_do_not_hide_decay(tmp_path):
    table = drifting_table(3000, YEARS)
    table["risk"] = table.risk.where(table.day < "2017", expit(table.noise - 1))
    table.loc[table.day >= "2018", "risk"] = np.nan
    models = {"vendor": {"type": "scores", "column": "risk"}}
    study = table_study(tmp_path, table, models=models, analyses={"retraining": {}})
    now, policy, *_ = run_study(tmp_path, skip=(), **study).summary()["tasks"]["outcome"]
    assert now["facts"]["update_now"] == "yes"
    assert not policy["facts"]["refit_tested"]


def test_a_noisy_policy_is_not_close_to_the_best_for_having_outlasted_it():
    def gains(means, errors):
        noise = np.random.default_rng(0).normal(size=(3, 500)) * np.array(errors)[:, None]
        values = np.array(means)[:, None] + np.hstack([np.zeros((3, 2)), noise])
        return Estimates(values, 1, np.full(3, 1000.0))

    found = {
        "auroc": gains([0, 0.1, 0.06], [0, 0.002, 0.02]),
        "oe": gains([0, -0.15, 0], [0, 0.03, 0.01]),
    }
    assert recommend([(0, 0), (3, 0), (1, 0)], found, {"auroc": 0.02, "oe": 0.18}) is None
