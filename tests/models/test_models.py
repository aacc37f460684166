"""One contract for every model, and what each adds to it."""

import pickle

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from ehrdrift.cohorts.cohort import Rows
from ehrdrift.errors import StudyError
from ehrdrift.models.fits import fit_without, held_out_draws
from ehrdrift.registry import MODELS
from studies import drifting_table
from trainers import (
    GROUPS,
    NETWORKS,
    first_fit,
    needs_torch,
    prepared,
    scores_in,
    trainer_of,
    training,
)

MLP = pytest.param("mlp", marks=needs_torch)
TRAINED = [
    *(name for name in MODELS if name not in ("scores", *NETWORKS)),
    *(pytest.param(name, marks=needs_torch) for name in NETWORKS),
    "sklearn.ensemble.RandomForestClassifier",
    "sklearn.ensemble.HistGradientBoostingClassifier",  # takes only dense input
    "sklearn.svm.LinearSVC",  # gives no probabilities
]


@pytest.fixture(scope="module")
def table():
    return drifting_table(broken_from=9999)


@pytest.fixture(scope="module")
def run(tmp_path_factory, table):
    return prepared(tmp_path_factory.mktemp("models"), table)


@pytest.mark.parametrize("kind", TRAINED)
def test_learns_repeats_itself_and_can_be_kept(run, table, kind):
    trainer = trainer_of(run, kind)
    trained, rows = first_fit(trainer), trainer.cohort.in_period(1)
    scores, labels = trainer.predict(trained, rows), trainer.cohort.label[rows]
    later = table[table.day.str.startswith("2016")]
    assert roc_auc_score(labels, scores) > roc_auc_score(later.y, later.risk) - 0.08
    if trained.model.scale != "rank":
        risks = expit(scores) if trained.model.scale == "logit" else scores
        assert risks.mean() == pytest.approx(labels.mean(), abs=0.04)
    np.testing.assert_array_equal(scores_in(trainer_of(run, kind), 1, GROUPS[::-1]), scores)
    np.testing.assert_array_equal(
        trainer.predict(pickle.loads(pickle.dumps(trained)), rows), scores
    )


@pytest.mark.parametrize("kind", ["lightgbm", "xgboost", "logistic", MLP])
def test_nothing_is_learnt_from_rows_that_are_tested(tmp_path, run, table, kind):
    trainer = trainer_of(run, kind)
    held_out = run.cohort().subject_id.iloc[trainer.cohort.select(Rows(range(1), (0.0, 0.2)))]
    tested = table.day.str.startswith("2017") | table.patient.isin(held_out)
    altered = table.copy()
    altered.loc[tested, list(GROUPS)] *= 50
    altered.loc[tested, "y"] = 1 - altered.y
    other = trainer_of(prepared(tmp_path, altered), kind)
    np.testing.assert_array_equal(scores_in(other, 1), scores_in(trainer, 1))


@pytest.mark.parametrize("kind", ["lightgbm", "xgboost", "logistic", MLP])
def test_a_group_with_nothing_in_it_predicts_a_constant(tmp_path, table, kind):
    late = table.assign(noise=table.noise.where(table.day >= "2016"))
    scores = scores_in(trainer_of(prepared(tmp_path, late), kind), 1, ("noise",))
    assert np.ptp(scores) == 0
    assert expit(scores[0]) == pytest.approx(table.y.mean(), abs=0.04)


def test_predicting_in_chunks_changes_nothing(run, monkeypatch):
    whole = scores_in(trainer_of(run, "lightgbm"), 1)
    monkeypatch.setattr("ehrdrift.models.trainer.MOST_KEPT_CELLS", 1000)
    monkeypatch.setattr("ehrdrift.features.stacking.CELLS_AT_ONCE", 700)
    np.testing.assert_array_equal(scores_in(trainer_of(run, "lightgbm"), 1), whole)


def test_lightgbm_is_sized_by_patients_however_often_their_rows_repeat(tmp_path, run, table):
    visits = table.loc[table.index.repeat(12)].assign(visit=range(12 * len(table)))
    repeated = prepared(tmp_path, visits)
    once, often = (
        first_fit(trainer_of(r, "lightgbm")).model.booster.params for r in (run, repeated)
    )
    assert often["learning_rate"] == once["learning_rate"]
    assert often["min_data_in_leaf"] == 12 * once["min_data_in_leaf"]


def test_lightgbm_learns_a_strong_flag_that_is_rarer_than_its_bins(tmp_path, table):
    sick = table[table.y == 1].groupby(table.day.str[:4]).head(48).index
    flagged = table.assign(noise=table.index.isin(sick).astype(int))
    trainer = trainer_of(prepared(tmp_path, flagged), "lightgbm")
    trained = first_fit(trainer, ("noise",))
    seen = np.setdiff1d(*map(trainer.cohort.select, (trained.fit.rows, trained.fit.validation)))
    assert trainer.features(trained, seen).nnz < trained.model.booster.params["min_data_in_bin"]
    scores = scores_in(trainer, 1, ("noise",))
    assert (scores > scores.min()).sum() == 48


def test_logistic_equals_scikit_learn(run):
    trainer = trainer_of(run, "logistic")
    cohort = trainer.cohort
    features = np.column_stack([run.features(name) for name in GROUPS])
    seen, tested = cohort.select(Rows(cohort.training, (0.2, 1.0))), cohort.in_period(1)
    scaler = StandardScaler().fit(features[seen])
    model = LogisticRegression().fit(scaler.transform(features[seen]), cohort.label[seen])
    expected = model.decision_function(scaler.transform(features[tested]))
    np.testing.assert_allclose(scores_in(trainer, 1), expected, atol=2e-3)


@pytest.mark.parametrize(
    ("kind", "trees"),
    [("lightgbm", lambda b: b.num_trees()), ("xgboost", lambda b: b.num_boosted_rounds())],
)
def test_boosters_stop_early_and_take_parameters_by_any_name(run, kind, trees):
    on_noise, on_signal = (first_fit(trainer_of(run, kind), g) for g in (("noise",), GROUPS))
    assert trees(on_noise.model.booster) < trees(on_signal.model.booster) < 300
    fixed = trainer_of(run, kind, {"n_estimators": 7, "early_stopping_rounds": 0, "eta": 1e-6})
    assert trees(first_fit(fixed).model.booster) == 7
    assert np.ptp(scores_in(fixed, 1)) < 1e-3


@pytest.mark.parametrize(
    ("kind", "params", "message"),
    [
        ("lightgbm", {"num_leafs": 4}, "no parameter 'num_leafs'. Did you mean"),
        ("lightgbm", {"num_leaves": -4}, "LightGBM refused"),
        ("lightgbm", {"objective": "regression"}, "log odds"),
        ("xgboost", {"max_dept": 4}, "max_dept"),
        ("xgboost", {"objective": "reg:squarederror"}, "log odds"),
        ("logistic", {"CC": 4}, "CC"),
        ("sklearn.linear_model.LinearRegression", {}, "is not a classifier"),
        ("sklearn.neighbors.KNeighborsClassifier", {"n_neighbors": 5000}, "n_neighbors"),
    ],
)
def test_a_bad_parameter_is_named(run, kind, params, message):
    with pytest.raises(StudyError, match=message):
        scores_in(trainer_of(run, kind, params), 1)


@pytest.mark.parametrize("refits", [2, 3, 5, 10])
def test_each_patient_is_held_out_once_and_never_trained_on_then(tmp_path, table, refits):
    cohort = prepared(tmp_path, table.assign(patient=table.patient % 400)).arrays()
    window, held = cohort.select(Rows(cohort.training)), []
    for draws in held_out_draws(training("logistic", refits=refits)):
        fit = fit_without(draws, GROUPS, cohort.training)
        held.append(cohort.select(Rows(cohort.training, draws)))
        seen, validation = cohort.select(fit.rows), cohort.select(fit.validation)
        parts = [held[-1], validation, np.setdiff1d(seen, validation)]
        assert sorted(np.concatenate(parts)) == list(window)
        assert sum(len(set(cohort.patient[part])) for part in parts) == 400
        assert len(validation) / len(seen) == pytest.approx(0.15, abs=0.07)
    assert sorted(np.concatenate(held)) == list(window)


def test_one_refit_holds_out_a_fifth_or_nothing():
    assert held_out_draws(training("logistic", refits=1)) == [(0.0, 0.2)]
    [nothing] = held_out_draws(training("logistic", refits=1, reference="first_period"))
    assert fit_without(nothing, GROUPS, range(1)).rows == Rows(range(1))
