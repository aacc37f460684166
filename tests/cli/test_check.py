"""`check` against the real jobs: it refuses what they refuse, in their words, and nothing else."""

import re

import numpy as np
import pytest
import yaml

from ehrdrift.analyses.job import has_enough_outcomes
from ehrdrift.cli.main import main
from ehrdrift.cohorts.cohort import Counts
from ehrdrift.errors import StudyError
from ehrdrift.features import stacking
from ehrdrift.models import scikit_learn, trainer
from ehrdrift.models.trial import ROWS_OF_EACH_LABEL
from studies import drifting_table, run_study, table_study
from trainers import needs_torch

TABLE = drifting_table(600).assign(ward=lambda table: table.patient % 200)
YEAR = TABLE.day.str[:4].astype(int)
SCORES = {"models": {"vendor": {"type": "scores", "column": "risk"}}}
NETWORK = {"params": {"width": 4, "batches_per_epoch": 2, "epochs": 1}}
ADAPTATION = {"network": NETWORK, "search": {}, "generalisation": {"irm": [1]}, "adaptation": {}}
RELABEL = {"retraining": {"policies": {"relabelled": {}}}}
REDEFINED = {"outcome": {"label": "new", "formerly": {"label": "y", "before": 2016}}}


def with_outcomes(count, year=2015):
    """The table, with only so many outcomes in that year."""
    surplus = TABLE.index[(year == YEAR) & (TABLE.y == 1)][count:]
    return TABLE.assign(y=TABLE.y.mask(TABLE.index.isin(surplus), 0))


def model(kind, **keys):
    return {"models": {"own": {"type": kind, **keys}}}


def case(name, words, table=TABLE, marks=(), **changes):
    return pytest.param(table, changes, words, id=name, marks=marks)


def accepted(name, table=TABLE, **changes):
    return case(name, None, table, **changes)


NEIGHBOURS = "sklearn.neighbors.KNeighborsClassifier"
CASES = [
    case("reversed score", "is lower in those", TABLE.assign(risk=1 - TABLE.risk), **SCORES),
    case(
        "one later risk of 999",
        "outside 0 to 1, such as 999",
        TABLE.assign(risk=TABLE.risk.mask(TABLE.index == 1700, 999)),
        **SCORES,
    ),
    case("two columns of scores", "must name one", **model("scores", column="steady..fragile")),
    accepted("useless score", TABLE.assign(risk=TABLE.noise), **SCORES),
    accepted("percentages", TABLE.assign(risk=100 * TABLE.risk), **SCORES),
    case("regressor", "classifier", **model("sklearn.linear_model.Ridge")),
    case("misspelt parameter", "no parameter", **model("lightgbm", params={"num_leafs": 4})),
    case("rejected value", "LightGBM refused", **model("lightgbm", params={"num_leaves": 1})),
    case("other objective", "log odds", **model("lightgbm", params={"objective": "l2"})),
    case("unused parameter", "XGBoost refused", **model("xgboost", params={"depht": 2})),
    case("XGBoost's objective", "log odds", **model("xgboost", params={"objective": "rank:map"})),
    case("last point of a grid", "refused", **model("logistic", grid={"C": [1, 2, -1]})),
    case(
        "grid of two scales",
        "only some points",
        **model("sklearn.linear_model.SGDClassifier", grid={"loss": ["hinge", "log_loss"]}),
    ),
    case("weights that it cannot take", "refused", **model(NEIGHBOURS, positive_weight=2)),
    case("too many neighbours", "refused", **model(NEIGHBOURS, params={"n_neighbors": 500})),
    accepted("many neighbours", **model(NEIGHBOURS, params={"n_neighbors": 250})),
    case(
        "parameter that suits no subset",
        "LightGBM refused",
        analyses=["attribution"],
        **model("lightgbm", params={"monotone_constraints": [1, 1, 0]}),
    ),
    accepted("it without subsets", **model("lightgbm", params={"monotone_constraints": [1, 1, 0]})),
    case("200 levels", "has 200 values", subgroups=["ward"]),
    case("200 levels in attribution", "200 values", subgroups=["ward"], analyses=["attribution"]),
    accepted("200 levels that nothing reads", subgroups=["ward"], analyses=["diagnosis"]),
    accepted("200 levels cut", subgroups=[{"ward": [100]}]),
    case("words cut", "cannot be cut", subgroups=[{"sex": [1]}]),
    case("misspelt subgroup", "no column 'sexe'", subgroups=["sexe"]),
    case("19 outcomes to train on", "Set `train_until: 2016-12-31`", with_outcomes(19)),
    accepted("20 outcomes to train on", with_outcomes(20)),
    accepted("11 outcomes in the reference", with_outcomes(11), **SCORES),
    accepted("3 outcomes to diagnose", with_outcomes(3), analyses=["diagnosis"], **SCORES),
    accepted("none held out", with_outcomes(25), refits=1, reference="first_period"),
    accepted("few in a later period", with_outcomes(0, 2017)),
    accepted("few and nothing to analyse", with_outcomes(3), analyses={}),
    case(
        "outcomes in one cluster",
        "single class",
        TABLE.assign(ward=TABLE.patient * (1 - TABLE.y)),
        data={"cluster": "ward"},
    ),
    case("nothing later", "none follows", train_until=2017),
    case("nothing earlier", "samples start in 2015", train_until=2014, **SCORES),
    case("shifted dates", "were shifted", TABLE.assign(day="21" + TABLE.day.str[2:])),
    case("unknown period", "no period '2031'", analyses={"attribution": {"period": 2031}}),
    case("it with scores", "no period", analyses={"attribution": {"period": 2031}}, **SCORES),
    case(
        "nothing to relabel",
        "nothing can be relabelled",
        TABLE.assign(new=TABLE.y.mask(YEAR == 2015)),
        tasks=REDEFINED,
        analyses=RELABEL,
    ),
    accepted("relabelling", TABLE.assign(new=TABLE.y), tasks=REDEFINED, analyses=RELABEL),
    accepted("network", marks=needs_torch, **model("mlp", **NETWORK)),
    case(
        "unknown target",
        "no period '2031'",
        marks=needs_torch,
        analyses={"adaptation": ADAPTATION | {"target": 2031}},
    ),
    case(
        "nothing to choose networks on",
        "chooses its networks",
        with_outcomes(20),
        marks=needs_torch,
        analyses={"adaptation": ADAPTATION | {"target": 2016}},
    ),
    case("10 outcomes in the reference", "`train_until: 2016-12-31`", with_outcomes(10), **SCORES),
    case("few outcomes held out", "Raise `refits`", with_outcomes(25), refits=1),
    case("few in the first period", "2016", with_outcomes(10, 2016), reference="first_period"),
]


def study_of(folder, table=TABLE, **changes):
    quick = {"models": {"logistic": {}}, "analyses": ["decay"], "bootstraps": 20}
    return table_study(folder, table, **quick | changes)


def checked(folder, capsys, study):
    """What `check` printed, and its refusal if it has one."""
    study = {"output": str(folder / "out")} | study
    (folder / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    capsys.readouterr()
    code = main(["check", str(folder / "study.yaml")])
    printed, refusal = capsys.readouterr()
    assert code == bool(refusal)
    assert not (folder / "out").exists()
    return printed, refusal.removeprefix("ehrdrift: ").strip() or None


def assert_foreseen(folder, capsys, study, words):
    _, foreseen = checked(folder, capsys, study)
    if words is None:
        assert foreseen is None
        run_study(folder, ("figures",), **study)
        return
    with pytest.raises(StudyError, match=re.escape(words)) as refusal:
        run_study(folder, ("figures",), **study)
    # scikit-learn may end by saying how many rows it was asked to score.
    assert foreseen.partition("n_samples =")[0] == str(refusal.value).partition("n_samples =")[0]


@pytest.mark.parametrize(("table", "changes", "words"), CASES)
def test_check_foresees_the_run(tmp_path, capsys, table, changes, words):
    assert_foreseen(tmp_path, capsys, study_of(tmp_path, table, **changes), words)


@pytest.mark.parametrize(("most", "words"), [(800, "needs dense input"), (1200, None)])
def test_a_limit_on_dense_input_is_judged_on_all_rows(tmp_path, capsys, monkeypatch, most, words):
    """A fit has about 300 rows of three columns, and its trial has under 200."""
    monkeypatch.setattr(scikit_learn, "MOST_DENSE_CELLS", most)
    study = study_of(tmp_path, **model("sklearn.naive_bayes.GaussianNB"))
    assert_foreseen(tmp_path, capsys, study, words)


def test_a_limit_on_encoded_cells_is_judged_on_all_rows(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(stacking, "MOST_CELLS", 3000)
    monkeypatch.setattr(stacking, "CELLS_AT_ONCE", 1000)
    monkeypatch.setattr(trainer, "MOST_KEPT_CELLS", 1000)
    study = study_of(tmp_path, **model("logistic", oversample=20))
    assert_foreseen(tmp_path, capsys, study, "would fill over 3,000 cells")


@needs_torch
def test_a_missing_gpu_is_foreseen(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    study = study_of(tmp_path, device="cuda", **model("mlp", **NETWORK))
    assert_foreseen(tmp_path, capsys, study, "finds no CUDA device")


def test_a_missing_torch_is_foreseen(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("ehrdrift.study.models.find_spec", lambda name: None)
    _, refusal = checked(tmp_path, capsys, study_of(tmp_path, **model("mlp")))
    assert "needs torch" in refusal


def test_a_users_file_in_the_way_is_foreseen_but_earlier_results_are_not_one(tmp_path, capsys):
    (own := tmp_path / "results/report.html").parent.mkdir()
    own.write_text("mine")
    study = study_of(tmp_path, output=str(own.parent))
    assert_foreseen(tmp_path, capsys, study, "the run would replace")
    own.unlink()
    for _ in range(2):
        assert_foreseen(tmp_path, capsys, study, None)


def test_check_trains_twice_on_a_few_rows(tmp_path, capsys, monkeypatch):
    sizes, fit = [], scikit_learn.Logistic.fit

    def counting(self, training, validation):
        sizes.append(len(training.labels))
        fit(self, training, validation)

    monkeypatch.setattr(scikit_learn.Logistic, "fit", counting)
    analyses = ["decay", "attribution", "diagnosis", "retraining"]
    checked(tmp_path, capsys, study_of(tmp_path, drifting_table(2000), analyses=analyses))
    assert sizes == [2 * ROWS_OF_EACH_LABEL] * 2


@pytest.mark.parametrize(("trains", "fewest"), [(True, 20), (False, 11)])
def test_the_counts_that_suffice(trains, fewest):
    assert has_enough_outcomes(Counts(fewest, fewest), trains)
    assert not has_enough_outcomes(Counts(fewest - 1, 500), trains)
    assert not has_enough_outcomes(Counts(500, fewest - 1), trains)


def test_coverage_shows_a_feed_that_stopped(tmp_path, capsys):
    place = np.arange(len(TABLE)) % 600
    table = TABLE.assign(
        steady=TABLE.steady.mask(YEAR == 2017),
        fragile=TABLE.fragile.mask((YEAR == 2016) & (place >= 150)),
        noise=(0 * TABLE.noise).mask((YEAR == 2015) & (place > 0)),  # a zero is a feature
        risk=TABLE.risk.mask((YEAR == 2017) & (place == 0)),
    )
    printed, _ = checked(tmp_path, capsys, study_of(tmp_path, table, **SCORES))
    expected = """Period steady fragile noise vendor (score)
        2015 100% 100% <1% 100%
        2016 100% 25% 100% 100%
        2017 0% 100% 100% >99%"""
    assert " ".join(expected.split()) in " ".join(printed.split())


def test_the_coverage_of_many_groups_fits_the_terminal(tmp_path, capsys):
    names = [f"measurement_{number}" for number in range(20)]
    groups = {name: {"columns": [name]} for name in names}
    study = study_of(tmp_path, TABLE.assign(**dict.fromkeys(names, TABLE.noise)), groups=groups)
    coverage = checked(tmp_path, capsys, study)[0].partition("each group:")[2].partition("Group")[0]
    assert coverage.count("100%") == 3 * len(names)
    assert max(map(len, coverage.splitlines())) <= 100
