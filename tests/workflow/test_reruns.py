"""What Snakemake schedules after each kind of change."""

import copy
import os
import shutil
from contextlib import contextmanager

import pytest

from checkouts import Checkout
from ehrdrift.sources.simulated.hospital import simulate
from ehrdrift.study.simulation import Hospital

pytestmark = pytest.mark.xdist_group("reruns")

STUDY = {
    "data": {"format": "meds", "path": "meds", "shards": 2},
    "tasks": {"stay": {"outcome": "long_stay"}},
    "groups": {
        "vitals": {"codes": ["VITAL//*"], "window": "3d", "values": ["last"]},
        "drugs": {"codes": ["MEDICATION//*"], "window": "28d"},
    },
    "train_until": 2010,
    "analyses": {"decay": {}, "attribution": {}},
    "refits": 1,
    "bootstraps": 50,
}
FITS = {f"fit/stay/lightgbm/{batch}" for batch in ("baseline", "subsets-1", "subsets-2")}
FEATURES = {f"features/stay/groups.{name}/{shard}" for name in STUDY["groups"] for shard in "01"}
FIGURES = {"figures/stay/decay", "figures/stay/attribution"}
ANALYSES = {"summarise_decay/stay", "summarise_attribution/stay", *FIGURES, "report"}
DESCRIPTION = {"summarise_description/stay"}
EVERYTHING = {"events", "cohort/stay"} | FEATURES | FITS | ANALYSES | DESCRIPTION


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    checkout = Checkout.copied_to(tmp_path_factory.mktemp("checkout"))
    simulate(
        Hospital(start=2010, end=2012, stays_per_year=400, inpatient_detail=False),
        checkout.root / "meds",
    )
    assert checkout.scheduled(STUDY) == EVERYTHING
    checkout.run(STUDY)
    return checkout


def changed(**additions):
    study = copy.deepcopy(STUDY)
    for key, value in additions.items():
        study[key] = study.get(key, {}) | value if isinstance(value, dict) else value
    return study


@contextmanager
def restored(path):
    content, stat = path.read_bytes(), path.stat()
    try:
        yield path
    finally:
        path.write_bytes(content)
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def after_editing(checkout, file):
    with restored(checkout.root / file) as path:
        path.write_text(path.read_text() + "\n\n")
        return checkout.scheduled(STUDY)


def test_nothing_reruns_for_other_cores_or_a_touched_script(checkout):
    (checkout.root / "workflow/scripts/fit.py").touch()
    assert checkout.scheduled(STUDY, cores=1) == set()


def test_figure_and_page_code_rerun_only_figures_and_the_page(checkout):
    assert after_editing(checkout, "src/ehrdrift/report/drawing.py") == FIGURES | {"report"}
    assert after_editing(checkout, "src/ehrdrift/report/templates/page.css") == {"report"}


def test_model_code_reruns_the_fits_of_that_model(checkout):
    assert after_editing(checkout, "src/ehrdrift/models/lightgbm.py") == FITS | ANALYSES
    assert after_editing(checkout, "src/ehrdrift/models/xgboost.py") == set()


def test_feature_code_reruns_the_features_and_all_after_them(checkout):
    expected = FEATURES | FITS | ANALYSES | DESCRIPTION
    assert after_editing(checkout, "src/ehrdrift/features/windows.py") == expected


def test_another_release_of_a_library_reruns_the_jobs_that_import_it(checkout):
    def after_installing(library):
        folders = [checkout.root / "src" / name for name in (library, f"{library}-99.dist-info")]
        try:
            for folder in folders:
                folder.mkdir()
            (folders[0] / "__init__.py").touch()
            return checkout.scheduled(STUDY)
        finally:
            for folder in folders:
                shutil.rmtree(folder)

    assert after_installing("lightgbm") == FITS | ANALYSES
    assert after_installing("duckdb") == EVERYTHING
    assert after_installing("xgboost") == set()


@pytest.mark.parametrize(
    "change", [{"bootstraps": 60}, {"metrics": ["auroc"]}, {"subgroups": ["sex"]}]
)
def test_how_models_are_judged_trains_nothing(checkout, change):
    assert checkout.scheduled(changed(**change)) - DESCRIPTION == ANALYSES


def test_a_new_task_runs_only_its_own_jobs(checkout):
    own = {job.replace("stay", "death") for job in EVERYTHING if "stay" in job}
    assert checkout.scheduled(changed(tasks={"death": {"outcome": "death"}})) == own | {"report"}


def test_a_new_model_trains_only_itself(checkout):
    study = changed(models={"lightgbm": {}, "logistic": {}})
    own = {job.replace("lightgbm", "logistic") for job in FITS}
    assert checkout.scheduled(study) == own | ANALYSES


def test_a_new_analysis_runs_only_its_own_jobs(checkout):
    kinds = ("all-part-0", "all-part-1", "training-part-0", "same-size-part-0")
    own = {f"fit/stay/lightgbm/refits-{kind}" for kind in kinds}
    own |= {"summarise_retraining/stay", "figures/stay/retraining"}
    assert checkout.scheduled(changed(analyses={"retraining": {}})) == own | {"report"}


def test_a_new_last_group_trains_no_subset_that_lacks_it(checkout):
    study = changed(groups={"labs": {"codes": ["LAB//*"], "window": "14d", "values": ["max"]}})
    features = {"features/stay/groups.labs/0", "features/stay/groups.labs/1"}
    fits = {"fit/stay/lightgbm/baseline", "fit/stay/lightgbm/subsets-4"}
    assert checkout.scheduled(study) == features | fits | ANALYSES | DESCRIPTION


def test_data_edited_added_or_removed_reruns_everything(checkout):
    [file] = (checkout.root / "meds/data").glob("*.parquet")
    with restored(file):
        os.utime(file, (1, 1))  # as when an older copy is put back
        assert checkout.scheduled(STUDY) == EVERYTHING
    added = file.parent / "new/older.parquet"
    added.parent.mkdir()
    shutil.copy2(file, added)
    assert checkout.scheduled(STUDY) == EVERYTHING
    with restored(file):
        file.unlink()
        assert checkout.scheduled(STUDY) == EVERYTHING
    added.unlink()
    assert checkout.scheduled(STUDY) == set()


def test_a_change_is_seen_without_snakemakes_metadata_and_can_be_undone(checkout):
    report = checkout.root / "results/study/report.html"
    before, fewer = report.read_text(), STUDY | {"analyses": {"decay": {}}}
    shutil.rmtree(checkout.root / ".snakemake")
    checkout.run(fewer)
    assert "Shapley" in before
    assert "Shapley" not in report.read_text()
    assert checkout.scheduled(STUDY) == {"report"}
    checkout.run(STUDY)
    assert report.read_text() == before


def test_deleting_the_intermediate_files_reruns_nothing(checkout):
    steps = checkout.root / "results/study/_steps"
    moved = steps.rename(checkout.root / "moved")
    try:
        assert checkout.scheduled(STUDY) == set()
        assert after_editing(checkout, "src/ehrdrift/report/templates/page.css") == {"report"}
        report = steps.with_name("report.html").read_text()
        checkout.run(STUDY | {"note": "Seen by the committee."})
        assert not steps.joinpath("fit").exists()
        checkout.run(STUDY)
        assert steps.with_name("report.html").read_text() == report
    finally:
        shutil.rmtree(steps, ignore_errors=True)
        moved.rename(steps)
