"""Going on from a network's weights."""

import pytest

from ehrdrift.errors import StudyError
from ehrdrift.models.base import Tuning
from ehrdrift.models.fits import fit_without
from ehrdrift.models.trainer import Trainer
from planted_drifts import planted_table
from studies import drifting_table, run_study, table_study
from trainers import needs_torch, training

pytestmark = needs_torch
QUICK = {"width": 16, "epochs": 12, "learning_rate": 0.01}


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    data = {"format": "simulated", "start": 2018, "end": 2019, "stays_per_year": 600}
    return run_study(
        tmp_path_factory.mktemp("hospital"),
        data=data | {"inpatient_detail": False},
        tasks={"t": {"outcome": "long_stay"}},
        groups={"g": {"codes": "VITAL//*", "window": "8h", "step": "2h", "values": ["mean"]}},
        analyses={},
    )


def moved(run, kind, tuning):
    """How far each of the network's weights goes in one epoch on the second year."""
    params = QUICK | {"epochs": 1}
    trainer = Trainer(training(kind, params), run.arrays(), {"g": run.block("g")})
    first = trainer.train(fit_without((0, 0.2), ("g",), range(1)))
    later = trainer.cohort.in_period(1)
    scores = trainer.predict(first, later)
    tuned = trainer.fine_tune(first, fit_without((0, 0.2), ("g",), range(1, 2)), tuning)
    assert (trainer.predict(first, later) == scores).all()
    before, after = (each.model.networks[0].state_dict() for each in (first, tuned))
    return {name: float((after[name] - before[name]).abs().max()) for name in before}


@pytest.mark.parametrize(
    ("kind", "early"), [("gru", "branches.0.0."), ("atrn", "branches.0.0."), ("mlp", "static.")]
)
def test_frozen_layers_stay_and_the_others_move(hospital, kind, early):
    distances = moved(hospital, kind, Tuning(freeze=True, rate_factor=1))
    assert {value for name, value in distances.items() if name.startswith(early)} == {0}
    assert distances["output.weight"] > 0.01


def test_a_low_rate_moves_every_layer_a_little(hospital):
    distances = moved(hospital, "gru", Tuning(freeze=False, rate_factor=0.01))
    assert (
        0 < distances["branches.0.0.layers.weight_ih_l0"] < max(distances.values()) + 1e-9 < 0.003
    )


def test_a_chain_follows_a_reversed_relation_on_its_schedule(tmp_path):
    policies = {"fine_tune": {"freeze": False}, "biennial": {"update": "fine_tune", "every": 2}}
    models = {"mlp": {"params": QUICK, "oversample": "balanced"}, "logistic": {}}
    study = table_study(
        tmp_path,
        planted_table("reversed", 0).iloc[::3],
        models=models,
        analyses={"retraining": {"policies": policies}},
    )
    steps = run_study(tmp_path, **study).table("retraining/steps")
    assert set(steps[steps.model == "logistic"].policy) == {"never"}
    auroc, ratio = (
        steps.query("model == 'mlp' and metric == @name").set_index(["policy", "period"])
        for name in ("auroc", "oe")
    )
    assert list(auroc.loc["biennial"].query("updated").index) == ["2014", "2016", "2018"]
    assert auroc.estimate["fine_tune", "2015"] > auroc.estimate["never", "2015"] + 0.15
    assert auroc.estimate["biennial", "2018"] > auroc.estimate["never", "2018"] + 0.1
    assert ratio.estimate["fine_tune"].mean() == pytest.approx(1, abs=0.12)


def test_fine_tuning_uses_no_label_from_the_future(tmp_path):
    table = drifting_table(800, range(2015, 2019), broken_from=2016)

    def step_after_flipping(first_day):
        flipped = table.day.between(first_day, "2016-12-31") | (table.day >= "2018")
        study = table_study(
            tmp_path,
            table.assign(y=table.y.where(~flipped, 1 - table.y)),
            tasks={"t": {"label": "y", "within": "100d"}},
            models={"mlp": {"params": QUICK}},
            metrics=["brier", "sensitivity"],
            analyses={"retraining": {"policies": ["fine_tune"]}},
        )
        steps = run_study(tmp_path, **study).table("retraining/steps")
        return list(steps.query("policy == 'fine_tune' and period == '2017'").estimate)

    assert step_after_flipping("2016-09-24") == step_after_flipping("2017")
    assert step_after_flipping("2016-09-01") != step_after_flipping("2017")


@pytest.mark.parametrize(
    ("policies", "message"),
    [
        (["fine_tune"], "only a neural network"),
        ({"fine_tune": {"when": "decayed"}}, "follows a schedule"),
        ({"sliding": {"models": ["lightgmb"]}}, "Did you mean 'lightgbm'"),
        (["relabelled"], "no task's label has changed"),
    ],
)
def test_a_policy_that_cannot_apply_is_refused(tmp_path, policies, message):
    study = table_study(
        tmp_path, drifting_table(5), analyses={"retraining": {"policies": policies}}
    )
    with pytest.raises(StudyError, match=message):
        run_study(tmp_path, **study)
