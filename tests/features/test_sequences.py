"""Sequences equal those that pandas builds for one sample at a time."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ehrdrift.features.encoding import fit_sparse
from ehrdrift.features.sequences import SequenceEncoder
from feature_kinds import HOUR, SEQUENCE, START, random_results, run_at
from hospitals import frame, stay

GROUPS = {"g": SEQUENCE | {"values": "mean", "occurrences": "count"}}
# Patient 5 has no results. The hours overlap, touch, leave gaps, and fall between the steps.
EVENTS = random_results(np.random.default_rng(0), range(5), (-15, 60), 45)
ADMISSION = stay(5, START)
MOMENTS = [
    (who, START + (hours + who) * HOUR) for who in range(6) for hours in (0, 1, 2, 2.5, 6, 18, 50)
]
TRAIN, ALL = np.arange(0, 42, 3), np.arange(42)
MEANS, COUNTS = np.s_[..., 1::2], np.s_[..., ::2]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_at(tmp_path_factory.mktemp("steps"), EVENTS + ADMISSION, MOMENTS, GROUPS)


@pytest.fixture(scope="module")
def observed(run):
    """Samples by steps by the count and the mean of each code, NaN where there was none."""
    table, dense = frame(EVENTS), np.full((42, 6, 6), np.nan)
    for index, sample in enumerate(run.cohort().itertuples()):
        own = table[table.subject_id == sample.subject_id]
        step = pd.cut((own.time - sample.prediction_time) / HOUR, range(-12, 1, 2), labels=False)
        for (place, code), values in own.groupby([step, "code"]).numeric_value:
            channel = 2 * "abc".index(code[-1])
            dense[index, int(place), channel : channel + 2] = len(values), values.mean()
    return dense


@pytest.mark.parametrize("fill", ["none", "forward", "both"])
def test_values_and_mask_equal_pandas(run, observed, fill):
    block = run.block("g")
    block = replace(block, encoding=replace(block.encoding, fill=fill))
    values, mask = SequenceEncoder.fit(block, TRAIN).transform(block, ALL)

    training = observed[TRAIN][MEANS].reshape(-1, 3)
    scaled = (observed[MEANS] - np.nanmean(training, axis=0)) / np.nanstd(training, axis=0)
    for found, steps in zip(values[MEANS], map(pd.DataFrame, scaled), strict=True):
        filled = {"none": steps, "forward": steps.ffill(), "both": steps.ffill().bfill()}[fill]
        np.testing.assert_allclose(found, filled.fillna(0), atol=1e-5)
    np.testing.assert_allclose(values[COUNTS], np.log1p(np.nan_to_num(observed[COUNTS])), atol=1e-6)
    np.testing.assert_array_equal(mask, ~np.isnan(observed))


def test_the_block_s_own_cells_are_the_latest_steps(run, observed):
    latest = [pd.DataFrame(steps).ffill().iloc[-1] for steps in observed]
    np.testing.assert_allclose(run.features("g"), latest, atol=1e-6)


def test_overlapping_samples_share_their_steps(tmp_path):
    hourly = [(0, START + hours * HOUR) for hours in range(50)]
    group = SEQUENCE | {"step": "1h"}
    steps = run_at(tmp_path, EVENTS, hourly, {"g": group}).block("g").steps
    assert steps.matrix.data.sum() == sum(
        e[0] == 0 and -12 < (e[1] - START) / HOUR < 50 for e in EVENTS
    )


def test_flattening_keeps_the_values_and_their_masks(run, monkeypatch):
    monkeypatch.setattr("ehrdrift.features.stacking.CELLS_AT_ONCE", 500)
    block = run.block("g")
    values, mask = SequenceEncoder.fit(block, TRAIN).transform(block, ALL)
    expected = np.hstack([values.reshape(42, -1), mask[MEANS].reshape(42, -1)])
    np.testing.assert_array_equal(
        fit_sparse(block, TRAIN).transform(block, ALL).toarray(), expected
    )


def test_shards_batches_and_row_order_change_no_bit(run, tmp_path, monkeypatch):
    monkeypatch.setattr("ehrdrift.features.visible.WORK_IN_A_BATCH", 100)
    monkeypatch.setattr("ehrdrift.features.visible.MANY_MOMENTS", 1)
    other = run_at(tmp_path, ADMISSION + EVENTS[::-1], MOMENTS[::-1], GROUPS, shards=3)

    def result(block):
        encoder = SequenceEncoder.fit(block, TRAIN)
        return encoder.centre, encoder.weight, *encoder.transform(block, ALL)

    np.testing.assert_equal(result(other.block("g")), result(run.block("g")))


def test_an_optional_sequence_may_be_empty(tmp_path):
    group = SEQUENCE | {"codes": "VITAL//*", "values": "mean", "optional": True}
    block = run_at(tmp_path, EVENTS + ADMISSION, MOMENTS, {"g": group}).block("g")
    assert SequenceEncoder.fit(block, TRAIN).transform(block, ALL).values.shape == (42, 6, 0)
    assert fit_sparse(block, TRAIN).transform(block, ALL).shape == (42, 0)
