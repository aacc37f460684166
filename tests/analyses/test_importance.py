"""SHAP summaries, against a planted model and the boosters' own additivity."""

import numpy as np
import pytest
from scipy.stats import norm

from ehrdrift.analyses.importance.contributions import contributions
from ehrdrift.features.encoding import fit_sparse, raw_columns
from hospitals import run_events, stay
from studies import drifting_table, run_study, table_study
from trainers import first_fit, prepared, trainer_of


@pytest.mark.parametrize("kind", ["lightgbm", "xgboost"])
def test_contributions_add_up_to_the_score(tmp_path, kind):
    trainer = trainer_of(prepared(tmp_path, drifting_table()), kind, refits=1)
    trained = first_fit(trainer)
    found = contributions(trainer, [trained])
    total = sum(values.toarray().sum(axis=1) for values in found.by_group.values())
    scores = trainer.predict(trained, found.rows)
    assert not set(found.rows) & set(trainer.cohort.select(trained.fit.rows))
    assert np.ptp(scores - total) < 1e-4 < scores.std()


def test_the_planted_features_lead_in_their_directions_and_their_drift_shows(tmp_path):
    table = drifting_table(6000, broken_from=9999)
    table["steady"] = np.where(table.day >= "2017", table.steady + 3, table.steady)
    table["fragile"] = np.where(table.day >= "2017", np.nan, -table.fragile)
    groups = {"z": {"columns": ["noise", "steady"], "quantiles": 8}, "a": {"columns": ["fragile"]}}
    study = table_study(tmp_path, table, groups=groups, analyses={"importance": {"features": 2}})
    run = run_study(tmp_path, skip=(), **study)
    sizes = run.table("importance/features").set_index("feature").mean_size
    # Each adds its standard normal value to the log odds.
    assert sizes.to_dict() == pytest.approx({"steady": 0.8, "fragile": 0.8}, abs=0.2)
    bands = run.table("importance/bands").groupby("feature")["median"].agg(list)
    middles = norm.ppf([0.1, 0.3, 0.5, 0.7, 0.9])
    assert bands["steady"] == pytest.approx(middles, abs=0.35)
    assert bands["fragile"] == pytest.approx(-middles, abs=0.35)
    periods = run.table("importance/distributions").set_index(["feature", "period"])
    assert list(periods["median"]["steady"]) == pytest.approx([0, 0, 3], abs=0.06)
    assert list(periods.recorded["fragile"]) == [1, 1, 0]
    assert len(list(run.output.glob("figures/*/importance/*.png"))) == 2


def test_each_step_of_a_sequence_belongs_to_its_channel(tmp_path):
    events = [event for who in (1, 2) for event in stay(who, "2020-03-05 10:00", "2020-03-09")]
    events += [(1, "2020-03-05 09:00", "A", 1), (2, "2020-03-04 09:00", "B", 2)]
    group = {"codes": ["A", "B"], "window": "3d", "step": "1d", "values": ["last"]}
    block = run_events(tmp_path, events, groups={"g": group}).block("g")
    encoder, rows = fit_sparse(block, np.arange(2)), np.arange(2)
    filled = encoder.transform(block, rows).toarray() != 0
    names = np.array([column.feature for column in block.columns])[raw_columns(encoder, block)]
    assert [set(names[own]) for own in filled] == [{"A"}, {"B"}]
