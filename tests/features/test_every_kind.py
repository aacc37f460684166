"""No kind of feature sees the future or the test rows, and models learn from each."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ehrdrift.features.encoding import fit_sparse
from feature_kinds import HOUR, KINDS, START, label_file, random_results, run_at
from hospitals import BIRTH, frame, stay
from studies import run_study

PATIENTS = range(6)
PEOPLE = [(who, f"{1935 + 7 * who}-01-01", BIRTH) for who in PATIENTS]
PEOPLE += [(who, None, f"GENDER//{'FM'[who % 2]}") for who in PATIENTS]


def future(rng, now):
    """Results from the next microsecond on, new codes, the discharge, and its billing codes."""
    events = random_results(rng, PATIENTS, (now + 1, now + 30), 25)
    events += random_results(rng, PATIENTS, (-5, now + 9), 4, "DIAGNOSIS")
    for who in PATIENTS:
        soon = START + now * HOUR + pd.Timedelta(microseconds=1)
        events += [(who, soon, code, rng.normal()) for code in ("LAB//a", "LAB//0", "LAB//bare")]
        # A date alone may stand for any time of that day.
        events.append((who, soon.normalize(), "LAB//b", rng.normal()))
        events.append((who, soon + rng.integers(10, 40) * HOUR, "HOSPITAL_DISCHARGE//HOME"))
    return events


# Each example runs three studies, which is too slow to shrink.
@pytest.mark.parametrize("many_moments", [1, 1000], ids=["long stays", "short stays"])
@settings(max_examples=2, phases=[Phase.generate])
@given(st.integers(0, 10_000), st.integers(0, 9))
def test_deleting_or_altering_the_future_changes_nothing(
    tmp_path, monkeypatch, many_moments, seed, now
):
    """The later samples are the test rows, so this also shows that encoders ignore those."""
    monkeypatch.setattr("ehrdrift.features.visible.MANY_MOMENTS", many_moments)
    rng = np.random.default_rng(seed)
    past = PEOPLE + random_results(rng, PATIENTS, (-40, now + 1), 30)
    past += random_results(rng, PATIENTS, (-40, -7), 3, "DIAGNOSIS")
    past += [
        (who, START - HOUR, code) for who in PATIENTS for code in ("LAB//bare", "DIAGNOSIS//a")
    ]
    past += [event for who in PATIENTS for event in stay(who, START - 6 * HOUR)]
    early = [(who, START + hours * HOUR) for who in PATIENTS for hours in range(now - 4, now + 1)]
    late = [(who, START + (now + hours) * HOUR) for who in PATIENTS for hours in (1, 2, 20)]

    def result(events, moments):
        run, found = run_at(tmp_path, events, moments, KINDS), {}
        samples = run.cohort().sort_values(["prediction_time", "subject_id"])
        rows = samples.index[: len(early)].to_numpy()
        for name in KINDS:
            block, raw = run.block(name), run.features(name).iloc[rows].dropna(axis=1, how="all")
            encoded = fit_sparse(block, rows).transform(block, rows).toarray()
            assert encoded.any()
            found[name] = list(raw), raw.to_numpy(), encoded
        return found

    expected = result(past, early)
    for _ in range(2):
        np.testing.assert_equal(result(past + future(rng, now), early + late), expected)


def test_models_learn_from_every_kind(tmp_path):
    rng, events, moments = np.random.default_rng(0), [], []
    ill = rng.random(700) < 0.4
    for who, is_ill in enumerate(ill):
        now = START + pd.Timedelta(days=int(rng.integers(600)))
        sign = is_ill ^ (rng.random() < 0.1)
        moments.append((who, now))
        events += [(who, "1930-01-01" if sign else "1980-01-01", BIRTH), (who, None, "GENDER//F")]
        events += [(who, now - h * HOUR, "LAB//a", rng.normal(3 * sign)) for h in (1, 3, 9)]
        events += [(who, now - HOUR, "DIAGNOSIS//x")] * int(sign)
    frame(events).to_parquet(tmp_path / "events.parquet")
    shared = {
        "data": {
            "format": "meds",
            "path": str(tmp_path / "events.parquet"),
            "covers": [2000, 2030],
        },
        "tasks": {"t": label_file(tmp_path, moments, ill)},
        "models": {"lightgbm": {}, "logistic": {}},
        "analyses": ["decay"],
        "metrics": "auroc",
        "refits": 2,
        "bootstraps": 100,
    }
    for name, group in KINDS.items():
        metrics = run_study(tmp_path, groups={name: group}, **shared).table("decay/metrics")
        assert len(metrics) == 4
        assert metrics.estimate.between(0.8, 0.97).all(), name
