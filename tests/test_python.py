"""The public functions. test_wheel.py runs a whole study through `ehrdrift.run`."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import ehrdrift
from studies import drifting_table


def test_the_bootstrap_agrees_with_resampling_patients_by_hand():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=400)
    labels = signal + rng.logistic(size=400) > 0
    scores = pd.DataFrame({"new": signal, "old": signal + rng.normal(0, 0.5, 400)})

    def gap(rows):
        new, old = (roc_auc_score(labels[rows], scores[name].iloc[rows]) for name in scores)
        return new - old

    spread = np.std([gap(rng.integers(400, size=400)) for _ in range(200)])
    thrice = np.repeat(np.arange(400), 3)  # which tells no more than once
    found = ehrdrift.paired_bootstrap(labels[thrice], scores.iloc[thrice], patients=thrice)
    assert found.estimate[0] == pytest.approx(roc_auc_score(labels, signal))
    difference = found.iloc[2]
    assert (difference.model, difference.minus) == ("new", "old")
    assert difference.estimate == pytest.approx(gap(np.arange(400)))
    assert difference.upper - difference.lower == pytest.approx(2 * 1.96 * spread, rel=0.15)


@pytest.mark.parametrize(
    ("labels", "scores", "options", "complaint"),
    [
        (["no", "yes"], [0, 1], {}, "one 0 or 1"),
        (pd.Series([0, 1]), pd.Series([1, 0], index=[1, 0]), {}, "different indexes"),
        ([0, 2], [0, 1], {}, "one 0 or 1"),
        ([0, 1], [0, np.nan], {}, "finite number"),
        ([0, 1], [0, 5], {"metric": "brier"}, "needs risks"),
        ([0, 1], [0, 1], {"metric": "auc"}, "Did you mean 'auroc'"),
        ([0, 1], [0, 1], {"patients": [1]}, "one id for each"),
    ],
)
def test_bad_input_to_the_bootstrap(labels, scores, options, complaint):
    with pytest.raises(ValueError, match=complaint):
        ehrdrift.paired_bootstrap(labels, {"model": scores}, **options)


def test_shapley_values_are_the_mean_gain_over_all_orders():
    rng, orders = np.random.default_rng(0), list(permutations("abc"))
    worth = {frozenset(order[:size]): rng.random() for order in orders for size in range(4)}
    for name, value in ehrdrift.shapley_values(worth).items():
        before = [frozenset(order[: order.index(name)]) for order in orders]
        assert value == pytest.approx(np.mean([worth[s | {name}] - worth[s] for s in before]))
    with pytest.raises(ValueError, match="with the empty"):
        ehrdrift.shapley_values({"a": 1, "b": 1, "a+b": 2})


def test_a_frame_replaces_a_study_files_path_and_is_not_stored_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (
        "data: {format: table, time: day, subject: patient}\ntasks: {t: {label: y}}\nanalyses: {}"
    )
    (tmp_path / "mine.yaml").write_text(text)
    table = drifting_table(20).set_index("patient").assign(mixed=[1, "a"] * 30)
    table = table.assign(day=pd.to_datetime(table.day), y=table.y == 1)
    results = ehrdrift.run("mine.yaml", table)
    assert results.report == tmp_path / "results/mine/report.html"
    assert dict(results["t/cohort"].set_index("subject_id").label) == dict(table.y)
    written = results.report.stat().st_mtime_ns
    assert ehrdrift.run("mine.yaml", table).report.stat().st_mtime_ns == written
    with pytest.raises(ehrdrift.StudyError, match="stopped short of the report"):
        ehrdrift.run("mine.yaml", table.head(40), flags=["--dry-run"])
    with pytest.raises(ehrdrift.StudyError, match=r"^tasks\.t\.label: the data has no column 'y'"):
        ehrdrift.run("mine.yaml", table.drop(columns="y"))
