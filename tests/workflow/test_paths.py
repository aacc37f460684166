"""DuckDB takes a path for a pattern, which `run[1]` would make read `run1`."""

import shutil

from ehrdrift.sources.simulated.hospital import simulate
from ehrdrift.study.simulation import Hospital
from studies import drifting_table, run_study, table_study


def test_brackets_do_not_read_another_table_or_another_output(tmp_path):
    study = table_study(tmp_path, drifting_table(10), analyses={})
    for name, rows in (("run1", 20), ("run[1]", 30)):
        drifting_table(rows).to_csv(file := tmp_path / f"{name}.csv", index=False)
        study["data"]["path"] = str(file)
        run = run_study(tmp_path, **study, output=tmp_path / name)
        assert len(run.cohort()) == 3 * rows
        assert len(run.features("steady")) == 3 * rows


def test_brackets_do_not_read_other_events(tmp_path):
    simulate(Hospital(start=2010, end=2011, stays_per_year=100, inpatient_detail=False), tmp_path)
    for name in ("meds1", "meds[1]"):
        shutil.copytree(tmp_path / "data", tmp_path / name / "data")
    for file in (tmp_path / "meds1/data").iterdir():
        file.write_text("another study's")
    data = {"format": "meds", "path": str(tmp_path / "meds[1]")}
    run = run_study(tmp_path, data=data, tasks={"stay": {"outcome": "long_stay"}}, analyses={})
    assert len(run.cohort())
