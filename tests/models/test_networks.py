"""What the networks add to the contract of every model."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from ehrdrift.errors import StudyError
from ehrdrift.features.block import Block
from ehrdrift.features.entries import Column, Encoding, Steps
from ehrdrift.models.fits import fit_without
from ehrdrift.models.neural.adam import Adam
from ehrdrift.models.trainer import Trainer
from studies import drifting_table, run_study
from trainers import NETWORKS, NO_TORCH, first_fit, prepared, scores_in, training

torch = pytest.importorskip("torch", reason=NO_TORCH)

from ehrdrift.models.neural.deferred import SequenceRows  # noqa: E402

SEQUENCE_MODELS = [name for name in NETWORKS if name != "mlp"]
BRIEF = {"width": 16, "epochs": 6, "learning_rate": 0.01}
VALUE = [Column("x", "mean", "value")]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    table = drifting_table(years=(2015, 2016))
    return prepared(tmp_path_factory.mktemp("networks"), table).arrays()


def observed(values):
    """NaN is absent, and zero is stored."""
    rows, columns = np.nonzero(~np.isnan(values))
    return csr_matrix((values[rows, columns], (rows, columns)), values.shape, dtype=np.float32)


def static(cohort, values):
    return Block(VALUE, observed(values[:, None]), cohort.patient)


def sequence(cohort, values):
    samples, length = values.shape
    steps = Steps(length, np.arange(samples) * length, observed(values.reshape(-1, 1)))
    return Block(VALUE, observed(values[:, -1:]), cohort.patient, Encoding(), steps)


@pytest.fixture(scope="module")
def blocks(cohort):
    rng, positive = np.random.default_rng(0), cohort.label == 1
    values = rng.normal(size=(len(positive), 6))
    # The same values for both labels; only in positives does the highest precede the lowest.
    reverse = (values.argmax(1) < values.argmin(1)) != positive
    ordered = np.where(reverse[:, None], values[:, ::-1], values)
    gaps = np.ones((len(positive), 3))
    gaps[positive, 1] = np.nan
    return {
        "ordered": sequence(cohort, ordered),
        "means": static(cohort, ordered.mean(1)),
        "noise": sequence(cohort, rng.normal(size=values.shape)),
        "gaps": sequence(cohort, gaps),
        "empty": sequence(cohort, np.full((len(positive), 2), np.nan)),
        "telling": static(cohort, rng.normal(3 * positive)),
        "sex": static(cohort, rng.integers(2, size=len(positive)).astype(float)),
    }


@pytest.fixture(scope="module")
def trainer_of(cohort, blocks):
    return lambda kind, params=BRIEF, **changes: Trainer(
        training(kind, params, **changes), cohort, blocks
    )


def auroc(trainer, *groups):
    labels = trainer.cohort.label[trainer.cohort.in_period(1)]
    return roc_auc_score(labels, scores_in(trainer, 1, groups))


@pytest.mark.parametrize("kind", SEQUENCE_MODELS)
def test_learns_what_only_the_order_of_values_tells(trainer_of, kind):
    assert auroc(trainer_of(kind, {"epochs": 25}), "ordered") > 0.9


def test_the_means_of_those_values_tell_nothing(trainer_of):
    assert auroc(trainer_of("lightgbm", {}), "means") == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("kind", NETWORKS)
def test_masks_and_static_groups_reach_the_output_beside_other_sequences(trainer_of, kind):
    trainer = trainer_of(kind)
    assert auroc(trainer, "gaps", "noise", "empty") > 0.99
    assert auroc(trainer, "telling", "noise", "ordered") > 0.95


@pytest.mark.parametrize("kind", NETWORKS)
def test_equal_rows_tie_exactly(trainer_of, kind):
    trainer = trainer_of(kind, {"epochs": 1})
    assert len(set(scores_in(trainer, 1, ("empty",)))) == 1
    assert len(set(scores_in(trainer, 1, ("gaps", "sex")))) == 4


@pytest.mark.parametrize("kind", SEQUENCE_MODELS)
def test_the_seed_alone_decides_and_a_kept_model_holds_no_rows(trainer_of, kind):
    trainer, groups = trainer_of(kind), ("ordered", "sex")
    kept = pickle.dumps(first_fit(trainer, groups))
    assert b"SequenceRows" not in kept
    scores = trainer.predict(pickle.loads(kept), trainer.cohort.in_period(1))
    torch.manual_seed(123)
    np.testing.assert_array_equal(scores_in(trainer_of(kind), 1, groups), scores)
    assert not np.allclose(scores_in(trainer_of(kind, seed=1), 1, groups), scores, atol=0.01)


def test_large_sequences_are_encoded_by_the_batch_with_the_same_result(trainer_of, monkeypatch):
    whole = scores_in(trainer_of("cnn"), 1, ("ordered",))
    monkeypatch.setattr("ehrdrift.models.neural.deferred.MOST_KEPT_CELLS", 0)
    monkeypatch.delattr(SequenceRows, "_whole")
    np.testing.assert_array_equal(scores_in(trainer_of("cnn"), 1, ("ordered",)), whole)


def test_training_stops_after_its_patience_and_keeps_the_best_epoch(trainer_of, cohort):
    trainer = trainer_of("mlp", {"patience": 4, "learning_rate": 0.01})
    trained = first_fit(trainer, ("noise",))
    [losses], rows = trained.model.validation_losses, cohort.select(trained.fit.validation)
    assert len(losses) == np.argmin(losses) + 1 + 4
    loss = log_loss(cohort.label[rows], expit(trainer.predict(trained, rows)))
    assert loss == pytest.approx(min(losses), abs=1e-5)


def test_recent_rows_outweigh_old_ones(cohort, blocks):
    old = cohort.period == 0
    turned = replace(cohort, label=np.where(old, 1 - cohort.label, cohort.label))
    trainer = Trainer(training("mlp", BRIEF), turned, blocks)
    fits = (fit_without((0.0, 0.2), ("telling",), range(2), half_life=h) for h in (None, 0.1))
    even, recent = (expit(trainer.predict(trainer.train(f), cohort.in_period(1))) for f in fits)
    assert even.mean() == pytest.approx(0.5, abs=0.06)
    assert recent.mean() == pytest.approx(cohort.label[~old].mean(), abs=0.04)


def test_a_missing_gpu_is_named(trainer_of, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(StudyError, match="finds no CUDA device"):
        first_fit(trainer_of("gru", device="cuda"), ("ordered",))


def test_decay_and_attribution_run_on_sequences_of_two_lengths(tmp_path):
    steps = {"window": "24h", "values": "mean"}
    run = run_study(
        tmp_path,
        data={"format": "simulated", "start": 2015, "end": 2016, "stays_per_year": 800},
        tasks={"long": {"outcome": "long_stay", "at": "24h", "at_least": "5d"}},
        groups={
            "age": {"codes": "MEDS_BIRTH"},
            "vitals": steps | {"codes": "VITAL//*", "step": "4h"},
            "labs": steps | {"codes": "LAB//*", "step": "12h"},
        },
        models={"gru": {"params": BRIEF, "oversample": 2, "grid": {"dropout": [0, 0.2]}}},
        analyses=["decay", "attribution"],
        refits=2,
        bootstraps=100,
    )
    subsets = run.table("attribution/subsets").query("period == 'reference'")
    assert subsets.estimate.nunique() >= 7
    metrics = run.table("decay/metrics").set_index(["period", "metric"]).estimate
    assert metrics["2016", "auroc"] > 0.6
    assert metrics["2016", "oe"] == pytest.approx(1, abs=0.25)


def test_our_adam_takes_the_steps_of_torchs():
    ours, theirs = (torch.linspace(-1, 2, 5).requires_grad_() for _ in range(2))
    optimisers = Adam([ours], 0.1), torch.optim.Adam([theirs], 0.1)
    for _ in range(20):
        theirs.grad = None
        for weight, optimiser in zip((ours, theirs), optimisers, strict=True):
            (weight**4).sum().backward()
            optimiser.step()
    torch.testing.assert_close(ours, theirs)
