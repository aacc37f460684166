"""The benchmarks' harness, and that their checks of agreement can fail. No peer is installed."""

import json
import sys

import pandas as pd
import pytest

import page
from cohort import compare_labels
from contest import jobs_alone, new_study
from features import GROUP, query_job, require_same_cells, stored_block, write_labels
from harness import HERE, ROOT, Result, require_close, speed_up
from mortality import mortality_study
from timing import Failure, timed

BLANK = "\n".join(f"{name}\n<!-- {name} -->\n<!-- /{name} -->" for name in ("targets", "a", "b"))


def result(ratio):
    return Result([{"Tool": "ours", "Seconds": str(ratio)}], [speed_up("Work", 2, "it", ratio)])


def test_a_rerun_replaces_only_its_own_table_and_targets():
    both = page.updated(page.updated(BLANK, "b", result(3), 1), "a", result(7), 1)
    again = page.updated(both, "a", result(1), 1)
    assert again == page.updated(page.updated(BLANK, "a", result(1), 1), "b", result(3), 1)
    assert (
        "| `a` | Work | 2x it | 1.00x | **missed** |\n| `b` | Work | 2x it | 3.00x | met |" in again
    )
    assert "| ours | 7 |" in both and "| ours | 7 |" not in again


def test_the_page_has_a_place_for_every_benchmark():
    modules = {
        file.stem for file in HERE.glob("*.py") if "\ndef measure(options" in file.read_text()
    }
    assert set(page.names((ROOT / "docs/performance.md").read_text())) == modules


def test_peak_memory_is_the_commands_own(tmp_path):
    idle, busy = (
        timed([sys.executable, "-c", f"b'x' * {size}"], tmp_path) for size in (0, 200 * 2**20)
    )
    assert idle.peak_mb < 50 and 200 < busy.peak_mb < 250


def test_a_missing_answer_is_a_disagreement():
    with pytest.raises(Failure):
        require_close("AUROC", float("nan"), 1)


@pytest.mark.parametrize(
    ("ours", "theirs", "complaint"),
    [
        ([1, 0, None], [True, True, False], "1 labels differ"),
        ([1, 0, None], [True, None, False], "only by ehrdrift"),
        ([None, 0, None], [True, False, False], "only by ACES"),
    ],
)
def test_only_late_labels_may_differ_from_aces(ours, theirs, complaint):
    keys = pd.DataFrame(
        {"subject_id": 1, "prediction_time": pd.to_datetime(["2010", "2011", "2012"])}
    )
    agreed = keys.assign(label=[1, 0, None]), keys.assign(boolean_value=[True, False, True])
    assert "All 2 shared" in compare_labels(*agreed)
    with pytest.raises(Failure, match=complaint):
        compare_labels(keys.assign(label=ours), keys.assign(boolean_value=theirs).dropna())


def test_features_equal_the_hand_written_query_until_a_cell_changes(tmp_path):
    meds = tmp_path / "meds"
    home = new_study(mortality_study(meds, 10)[0] | {"groups": {"everything": GROUP}}, tmp_path)
    jobs_alone(home, "events", "cohort", "features")
    block = stored_block(home, write_labels(home, meds))
    (tmp_path / "job.json").write_text(json.dumps(query_job(meds)))
    timed([sys.executable, HERE / "peers/features.py", "job.json"], tmp_path)
    theirs = pd.read_parquet(meds / "features.parquet")
    require_same_cells(block, theirs, "1d..30d")
    theirs.loc[theirs["1d..30d_max"].idxmax(), "1d..30d_max"] += 1
    with pytest.raises(Failure, match="30d_max"):
        require_same_cells(block, theirs, "1d..30d")
