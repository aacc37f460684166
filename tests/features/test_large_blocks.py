"""What holds for blocks too large to handle at once, with the limits made tiny."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix, random_array, vstack

from ehrdrift.errors import StudyError
from ehrdrift.features.block import Block
from ehrdrift.features.encoding import fit_sparse
from ehrdrift.features.entries import Column, Encoding
from ehrdrift.features.stacking import stack_rows
from hospitals import frame, run_csv, run_data, run_events, seen, stay

TABLE = "day,y,a,b\n" + "".join(f"2020-01-{n:02},{n % 2},{n},{'xy'[n % 2]}\n" for n in range(1, 10))


@given(st.lists(st.integers(0, 6), min_size=1, max_size=5), st.integers(0, 10_000))
def test_stacking_equals_scipys(heights, seed):
    rng = np.random.default_rng(seed)
    parts = [csr_matrix(random_array((n, 4), density=0.5, rng=rng)) for n in heights]
    np.testing.assert_array_equal(stack_rows(iter(parts)).toarray(), vstack(parts).toarray())


@pytest.mark.parametrize(
    "encoding", [{}, {"quantiles": 3}, {"min_patients": 12}, {"top_codes": 3}], ids=str
)
def test_encoding_a_run_at_a_time_changes_nothing(monkeypatch, encoding):
    rng, kinds = np.random.default_rng(0), ["value", "count", "flag"] * 2
    cells = csr_matrix(rng.poisson(np.linspace(0.1, 2, 6), (60, 6)).astype(np.float32))
    columns = [Column(f"c{place}", "", kind) for place, kind in enumerate(kinds)]
    block = Block(columns, cells, np.arange(60, dtype=np.uint64) // 2, Encoding(**encoding))

    def encoded():
        return fit_sparse(block, np.arange(40)).transform(block, np.arange(60)).toarray()

    whole = encoded()
    monkeypatch.setattr("ehrdrift.features.stacking.CELLS_AT_ONCE", 20)
    np.testing.assert_allclose(encoded(), whole, atol=1e-6)


def test_a_table_read_in_parts_gives_the_same_cells(tmp_path, monkeypatch):
    monkeypatch.setattr("ehrdrift.features.columns.CELLS_AT_ONCE", 6)
    found = seen(run_csv(tmp_path, TABLE, groups={"g": {"columns": ["a", "b"]}}))
    assert found == [{"a": n, f"b:{'xy'[n % 2]}": 1} for n in range(1, 10)]


def test_too_many_cells_are_refused_after_the_first_part(monkeypatch):
    monkeypatch.setattr("ehrdrift.features.stacking.MOST_CELLS", 1000)
    parts = iter([csr_matrix(np.ones((10, 5)))] * 100)
    with pytest.raises(StudyError, match="would fill over 1,000 cells"):
        stack_rows(parts, of_rows=1000)
    assert len(list(parts)) == 99


def test_too_many_samples_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("ehrdrift.cohorts.funnel.MOST_SAMPLES", 8)
    with pytest.raises(StudyError, match="over 8 rows in the table"):
        run_csv(tmp_path, TABLE)


def test_a_shard_may_be_empty_and_meds_is_not_copied(tmp_path):
    events = [*stay(1, "2015-03-01 10:00", "2015-03-05 10:00"), (1, "2015-02-28 09:00", "A")]
    groups = {"g": {"codes": "A"}, "steps": {"codes": "A", "window": "2d", "step": "1d"}}
    run = run_events(tmp_path, events, data={"shards": 3}, groups=groups)
    assert seen(run) == seen(run, "steps") == [{"A": 1}]
    assert not list(run.output.rglob("events.parquet"))


def test_a_broken_column_of_meds_is_named_by_the_job_that_first_reads_it(tmp_path):
    results = [(1, f"2015-03-0{day} 09:00", "CR", day) for day in (2, 3)]
    events, file = frame(stay(1, "2015-03-01 10:00", "2015-03-05 10:00") + results), tmp_path / "e"
    events.assign(unit="mg/dL").to_parquet(file, compression=None, write_statistics=False)
    file.write_bytes(file.read_bytes().replace(b"mg/dL", "µg/dL".encode("latin-1")))
    data = {"format": "meds", "path": str(file), "concepts": {"creatinine": "CR"}}
    with pytest.raises(StudyError, match=r"data\.path: Invalid string encoding"):
        run_data(tmp_path, data, {"outcome": "aki"})
