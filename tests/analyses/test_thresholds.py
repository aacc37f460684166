"""Metrics at a threshold, by sample and by stay, through whole studies of given scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from ehrdrift.errors import StudyError
from hospitals import frame, stay
from studies import drifting_table, run_study, table_study

AT_THRESHOLDS = ["sensitivity", "specificity", "ppv", "alerts", "lift", "ks_recall"]
TIMELY = ["timely_auroc", "timely_sensitivity", "timely_specificity", "timely_ppv", "lead_time"]


def audit(folder, table, **changes):
    study = {
        "models": {"vendor": {"type": "scores", "column": "risk"}},
        "analyses": {"decay": {}},
        "metrics": AT_THRESHOLDS,
    }
    return run_study(folder, **table_study(folder, table, **study | changes))


def levels(run, period, values="estimate"):
    return run.table("decay/metrics").query("period == @period").set_index("metric")[values]


def thresholds(rows, sensitivity=0.8):
    false, caught, at = roc_curve(rows.y, rows.risk, drop_intermediate=False)
    return at[np.argmax(caught >= sensitivity)], at[np.argmax(caught - false)]


def by_hand(rows, alert, for_lift, ks):
    cases, others = rows[rows.y == 1].risk, rows[rows.y == 0].risk
    return {
        "sensitivity": (cases >= alert).mean(),
        "specificity": (others < alert).mean(),
        "ppv": rows[rows.risk >= alert].y.mean(),
        "alerts": 100 * (rows.risk >= alert).mean(),
        "lift": rows[rows.risk >= for_lift].y.mean() / rows.y.mean(),
        "ks_recall": (cases >= ks).mean(),
    }


@pytest.fixture(scope="module")
def sagging():
    table = drifting_table()
    return table.assign(risk=np.where(table.day >= "2017", table.risk / 2, table.risk))


@pytest.mark.parametrize(
    ("setting", "chosen_in"),
    [({}, "2015"), (0.3, "2015"), ({"per_period": True, "sensitivity": 0.9}, "2017")],
)
def test_a_threshold_is_fixed_in_training_unless_asked(tmp_path, sagging, setting, chosen_in):
    run, years = audit(tmp_path, sagging, threshold=setting), sagging.groupby(sagging.day.str[:4])
    wanted = run.plan.study.threshold
    chosen, ks = thresholds(years.get_group(chosen_in), wanted.sensitivity)
    expected = by_hand(years.get_group("2017"), wanted.risk or chosen, chosen, ks)
    assert levels(run, "2017").to_dict() == pytest.approx(expected)


def test_the_reference_is_not_tested_at_a_threshold_that_it_chose(tmp_path):
    """On noise, the best threshold of some rows flatters those very rows."""
    table = drifting_table(400).assign(risk=np.random.default_rng(1).random(1200))
    rows = table[table.day < "2016"]
    fixed, own = (
        levels(audit(tmp_path, table, threshold={"per_period": per_period}), "reference")
        for per_period in (False, True)
    )
    assert own.ks_recall == pytest.approx((rows[rows.y == 1].risk >= thresholds(rows)[1]).mean())
    assert fixed.ks_recall != own.ks_recall


def test_a_trained_model_keeps_about_the_sensitivity_that_was_asked_for(tmp_path):
    table = drifting_table(6000, broken_from=9999)
    analyses = {"decay": {}, "retraining": {}, "attribution": {"metrics": ["lift"]}}
    run = audit(tmp_path, table, models={"logistic": {}}, analyses=analyses)
    assert levels(run, "reference").sensitivity == pytest.approx(0.8, abs=0.01)
    steps = run.table("retraining/steps").query("metric == 'sensitivity'")
    assert steps.estimate.to_numpy() == pytest.approx(0.8, abs=0.04)
    values = run.table("attribution/shapley").query("quantity == 'initial'")
    assert values.estimate.sum() == pytest.approx(levels(run, "reference").lift - 1)


def test_no_rate_rests_on_a_few_alerted_patients(tmp_path, sagging):
    fifth_highest = sagging[sagging.day >= "2017"].risk.nlargest(5).min()
    found = levels(audit(tmp_path, sagging, threshold=fifth_highest), "2017")
    assert np.isnan(found.ppv)
    assert found.specificity > 0.99


def test_a_risk_applies_to_points_through_their_mapping(tmp_path, sagging):
    risks, points = (
        levels(audit(tmp_path, sagging.assign(risk=factor * sagging.risk), threshold=0.3), "2016")
        for factor in (1, 100)
    )
    assert points.sensitivity == pytest.approx(risks.sensitivity, abs=0.05)
    assert points.lift == pytest.approx(risks.lift)


def test_a_threshold_needs_held_out_rows(tmp_path, sagging):
    with pytest.raises(StudyError, match="holds none out"):
        audit(tmp_path, sagging, models={"logistic": {}}, refits=1, reference="first_period")


@pytest.fixture(scope="module")
def ward():
    """Hourly scores of 12-hour stays. They go on, and soar, after a fall."""
    rng, rows = np.random.default_rng(0), []
    for patient in range(400):
        start = pd.Timestamp(2015 + patient % 2, 3, 1, 0, 30) + pd.Timedelta(days=patient // 2)
        fall = rng.integers(2, 11) + 0.5 if rng.random() < 0.4 else np.nan
        for hour in range(12):
            risk = 0.99 if hour > fall else rng.random() ** (3 if fall > 0 else 9)
            rows.append((patient, start, hour, fall, np.float32(risk)))
    table = pd.DataFrame(rows, columns=["patient", "start", "hour", "fall", "risk"])
    return table.assign(time=table.start + pd.to_timedelta(table.hour, "h"))


@pytest.mark.parametrize("labels", ["outcome", "file"])
def test_a_late_alert_is_a_miss(tmp_path, ward, labels):
    events = [(row.patient, row.time, "RISK", row.risk) for row in ward.itertuples()]
    for row in ward.drop_duplicates("patient").itertuples():
        events += stay(row.patient, row.start, row.start + pd.Timedelta(hours=12))
        if row.fall > 0:
            events.append((row.patient, row.start + pd.Timedelta(hours=row.fall), "FALL"))
    frame(events).to_parquet(tmp_path / "events.parquet")
    soon = (ward.fall - ward.hour).between(0, 2)
    file = {"subject_id": ward.patient, "prediction_time": ward.time, "boolean_value": soon}
    pd.DataFrame(file).to_parquet(tmp_path / "labels.parquet")
    tasks = {
        "outcome": {"outcome": {"codes": ["FALL"]}, "every": "1h", "within": "2h"},
        "file": {"labels": str(tmp_path / "labels.parquet")},
    }
    run = run_study(
        tmp_path,
        skip=(),
        data={"format": "meds", "path": str(tmp_path / "events.parquet"), "covers": [2000, 2030]},
        tasks={"falls": tasks[labels]},
        models={"vendor": {"type": "scores", "code": "RISK"}},
        analyses={"decay": {}},
        metrics=[*TIMELY, "alerts", "timely_prevalence"],
        threshold=0.7,
        bootstraps=50,
    )
    in_time = ward[(ward.patient % 2 == 1) & ~(ward.hour > ward.fall)]
    stays = in_time.groupby("patient").agg(risk=("risk", "max"), fall=("fall", "first"))
    case, alerted = stays.fall > 0, stays.risk >= 0.7
    first_alerts = in_time[in_time.risk >= 0.7].drop_duplicates("patient")
    lead = (first_alerts.fall - first_alerts.hour).quantile(0.5, interpolation="lower")
    expected = {
        "timely_auroc": roc_auc_score(case, stays.risk),
        "timely_sensitivity": alerted[case].mean(),
        "timely_specificity": 1 - alerted[~case].mean(),
        "timely_ppv": case[alerted].mean(),
        "lead_time": lead if labels == "outcome" else np.nan,
        "alerts": 100 * alerted.mean(),
        "timely_prevalence": case.mean(),
    }
    assert expected["timely_sensitivity"] < 0.7
    assert levels(run, "2016").to_dict() == pytest.approx(expected, nan_ok=True)
    counts = run.table("decay/stays").query("period == '2016'").set_index("result").stays
    assert counts["missed"] == (case & ~alerted).sum()
    assert counts["false alert"] == (~case & alerted).sum()
    curve = run.table("decay/timely_roc").query("period == '2016'")
    area = np.trapezoid(curve.sensitivity, curve.false_alert_rate)
    assert area == pytest.approx(expected["timely_auroc"], abs=0.01)
    fives = round(alerted[case].sum() / 5) / round(case.sum() / 5)
    said = f"In 2016, {fives:.0%} of cases were alerted"
    assert said in (run.output / "report.html").read_text()


def test_sensitivity_is_not_shared_out_since_a_constant_would_have_it_all(tmp_path, sagging):
    with pytest.raises(StudyError, match="sets no floor for sensitivity"):
        audit(tmp_path, sagging, analyses={"attribution": {"metrics": ["sensitivity"]}})
