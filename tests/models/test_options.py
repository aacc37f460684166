"""Grids, oversampling and weighted loss, which any model can be given."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from ehrdrift.cohorts.cohort import Rows
from ehrdrift.errors import StudyError
from ehrdrift.models.balance import Balance, favouring_positives
from ehrdrift.models.examples import Examples
from ehrdrift.models.selection import validation_loss
from ehrdrift.study.models import ModelSettings
from ehrdrift.study.reading import validate_study
from studies import drifting_table, table_study
from trainers import first_fit, needs_torch, prepared, scores_in, trainer_of

FOREST = "sklearn.ensemble.RandomForestClassifier"
BOTH = {"oversample": 2, "positive_weight": "balanced"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    table = drifting_table(6000, years=(2015, 2016))
    return prepared(tmp_path_factory.mktemp("options"), table)


@pytest.mark.parametrize("options", [{"oversample": "balanced"}, {"positive_weight": 4}, BOTH])
@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("logistic", {}),
        ("lightgbm", {}),
        ("xgboost", {}),
        (FOREST, {"n_estimators": 30}),
        pytest.param("mlp", {"width": 32}, marks=needs_torch),
    ],
)
def test_risks_stay_calibrated_when_positives_are_favoured(run, kind, params, options):
    trainer = trainer_of(run, kind, params, options)
    trained, rows = first_fit(trainer), trainer.cohort.in_period(1)
    scores = trainer.predict(trained, rows)
    risks = expit(scores) if trained.model.scale == "logit" else scores
    assert trainer.cohort.label[rows].mean() / risks.mean() == pytest.approx(1, abs=0.12)
    if kind != FOREST:
        uncorrected = expit(trainer.predict(replace(trained, correction=1), rows))
        assert trainer.cohort.label[rows].mean() / uncorrected.mean() < 0.7


def test_weighting_makes_up_what_whole_copies_leave_unbalanced():
    labels = np.array([1, 1] + [0] * 7, dtype=np.float32)
    settings = ModelSettings(type="logistic", oversample="balanced", positive_weight="balanced")
    assert Balance.of(settings, labels) == Balance(3, 7 / 6)


def test_weighting_keeps_the_weights_of_recency():
    examples = Examples(None, np.array([1, 0, 0]), np.arange(3), np.array([0.5, 0.5, 2]))
    np.testing.assert_allclose(favouring_positives(examples, 7).weights, [1.75, 0.25, 1])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("kind", "params", "name", "good", "bad"),
    [
        ("logistic", {}, "C", 1, 1e-5),
        ("lightgbm", {}, "min_data_in_leaf", 20, 10_000),
        ("sklearn.neighbors.KNeighborsClassifier", {}, "n_neighbors", 60, 1),  # 1 is best in-sample
        pytest.param("mlp", {"epochs": 3}, "learning_rate", 0.003, 1e-7, marks=needs_torch),
    ],
)
def test_the_grid_gives_the_model_of_its_better_value(run, kind, params, name, good, bad, order):
    searched = trainer_of(run, kind, params, {"grid": {name: [good, bad][::order]}})
    told = trainer_of(run, kind, params | {name: good})
    np.testing.assert_array_equal(scores_in(searched, 1), scores_in(told, 1))


def test_the_grid_never_sees_a_tested_label(run):
    trainer = trainer_of(run, "logistic", options={"grid": {"C": [1e-5, 1]}})
    cohort = trainer.cohort
    tested = np.concatenate([cohort.select(Rows(range(1), (0.0, 0.2))), cohort.in_period(1)])
    # On these reversed labels the nearly constant model would win.
    cohort.label[tested] = 1 - cohort.label[tested]
    assert first_fit(trainer).model.settings.params == {"C": 1}


def test_a_grid_of_mixed_scales_is_refused(run):
    grid = {"grid": {"loss": ["hinge", "log_loss"]}}
    with pytest.raises(StudyError, match="only some points"):
        first_fit(trainer_of(run, "sklearn.linear_model.SGDClassifier", options=grid))


def test_validation_losses_equal_scikit_learn_s():
    rng = np.random.default_rng(0)
    scores, weights = rng.normal(size=200).round(1), rng.random(200)
    labels = (rng.random(200) < expit(scores)).astype(np.float32)
    examples = Examples(None, labels, np.arange(200), weights)
    expected = pytest.approx(log_loss(labels, expit(scores), sample_weight=weights))
    assert validation_loss(scores, "logit", examples) == expected
    assert validation_loss(expit(scores), "probability", examples) == expected
    auroc = roc_auc_score(labels, scores, sample_weight=weights)
    assert validation_loss(scores, "rank", examples) == pytest.approx(1 - auroc)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"type": "gru"}, r"needs torch.*pip install .*-e '\.\[neural\]'"),
        ({"type": "gru", "params": {"widht": 8}}, "Did you mean 'width'"),
        ({"type": "mlp", "grid": {"dropout": [0, 1]}}, "`dropout` is 1. .*less than 1"),
        ({"type": "atrn", "params": {"width": 6}}, "multiple of its 4"),
        ({"type": "logistic", "params": {"C": 1}, "grid": {"C": [2]}}, "'C' is in both"),
        ({"type": "logistic", "grid": {"C": []}}, "grid.C: .*at least 1"),
        ({"type": "logistic", "grid": {"C": list(range(65))}}, "65 points"),
        ({"type": "logistic", "oversample": 0}, "oversample"),
        ({"type": "logistic", "positive_weight": 0}, "positive_weight"),
        ({"type": "scores", "column": "risk", "oversample": 2}, "not trained"),
    ],
)
def test_a_bad_model_is_refused_before_any_job(tmp_path, monkeypatch, model, message):
    monkeypatch.setattr("ehrdrift.study.models.find_spec", lambda name: None)
    with pytest.raises(StudyError, match=f"models.m.*{message}"):
        validate_study(table_study(tmp_path, drifting_table(5), models={"m": model}))
