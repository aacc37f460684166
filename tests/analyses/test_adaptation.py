"""The splits, the selection and the tables of `adaptation`."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit
from sklearn.metrics import confusion_matrix, roc_auc_score

from ehrdrift import storage
from ehrdrift.analyses.adaptation.fits import Experiment
from ehrdrift.analyses.adaptation.splits import Splits
from ehrdrift.errors import StudyError
from ehrdrift.study.reading import StudyLoader, validate_study
from studies import ROOT, drifting_table, open_data, run_study, table_study
from trainers import needs_torch, prepared

pytestmark = needs_torch
YEARS = range(2014, 2018)
QUICK = {
    "network": {
        "params": {"width": 8, "learning_rate": 0.02, "batches_per_epoch": 10, "epochs": 4}
    },
    "generalisation": {"irm": [0.1, 1000], "group_dro": 0.01},
    "adaptation": {"coral": [0.1, 1], "adversarial": 0.1},
    "unlabelled": [100, 5000],
    "seeds": 3,
}


def adapt(folder, table, skip=("figures", "report"), **settings):
    study = table_study(folder, table, analyses={"adaptation": QUICK | settings})
    return run_study(folder, skip, **study)


def experiments(run):
    files = run.output.glob("_steps/fit/*/adaptation/*-*-*/*.pickle")
    return {file.parent.name: storage.load(Experiment, file) for file in files}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return adapt(tmp_path_factory.mktemp("adaptation"), drifting_table(3000, YEARS), skip=())


def test_splits_have_the_papers_shares_and_keep_returning_patients_apart(tmp_path):
    table = drifting_table(6000, YEARS)
    table["patient"] = table.patient.where(table.patient % 10 > 0, table.patient % 6000)
    splits = Splits.of(cohort := prepared(tmp_path, table).arrays(), None)
    fit, sources, tested = splits.pooled_fit((), 500), splits.sources, splits.test_rows()
    validation = sources.select(fit.validation)
    training = np.setdiff1d(sources.select(fit.rows), validation)
    own = splits.own_fit((), range(1))

    def shares(rows):
        return np.bincount(cohort.period[rows], minlength=4) / 6000

    # A tenth of the patients return, and 35% of those are kept for validation.
    assert shares(training) == pytest.approx([0.815, 0.815, 0.45, 0], abs=0.02)
    assert shares(validation) == pytest.approx([0, 0, 0.35, 0], abs=0.02)
    assert shares(tested) == pytest.approx([0.15] * 4, abs=0.02)
    assert shares(cohort.select(own.validation)) == pytest.approx([0.15, 0, 0, 0], abs=0.02)
    assert list(shares(list(fit.unlabelled))) == [0, 0, 0, 500 / 6000]
    assert set(splits.pooled_fit((), 100).unlabelled) < set(fit.unlabelled)
    assert not set(cohort.patient[training]) & set(cohort.patient[validation])
    seen = np.concatenate([training, validation, fit.unlabelled, cohort.select(own.rows)])
    assert not set(cohort.patient[seen]) & set(cohort.patient[tested])


def test_target_labels_reach_neither_training_nor_selection(tmp_path, run):
    table = drifting_table(3000, YEARS)
    flipped = adapt(tmp_path, table.assign(y=table.y.where(table.day < "2017", 1 - table.y)))
    before, after = experiments(run), experiments(flipped)
    same = {
        name
        for name, each in before.items()
        if each.predictions
        and np.array_equal(each.predictions.scores, after[name].predictions.scores, equal_nan=True)
    }
    assert {name for name in before if before[name].predictions} - same == {"baseline-in_period-0"}
    assert run.table("adaptation/search").equals(flipped.table("adaptation/search"))


def test_the_tables_equal_scikit_learn_on_the_stored_scores(run):
    cohort, stored = run.arrays(), experiments(run)

    def in_target(name):
        predictions = stored[name].predictions
        inside = cohort.period[predictions.rows] == 3
        return cohort.label[predictions.rows[inside]], predictions.scores[0][:, inside]

    def auroc(name):
        labels, seeds = in_target(name)
        assert len(np.unique(seeds, axis=0)) == 3
        return np.mean([roc_auc_score(labels, own) for own in seeds])

    comparison = run.table("adaptation/comparison").query("metric == 'auroc' and unlabelled < 5000")
    for row in comparison.itertuples():
        gain = auroc(f"{row.setting}-{row.algorithm}-{row.unlabelled}") - auroc(
            "generalisation-erm-0"
        )
        assert row.estimate == pytest.approx(gain, abs=1e-8)
        assert row.joint_lower <= row.lower <= row.estimate <= row.upper <= row.joint_upper
    labels, seeds = in_target("generalisation-erm-0")
    rates = np.mean([confusion_matrix(labels, expit(s) >= 0.2, normalize="true") for s in seeds], 0)
    errors = run.table("adaptation/errors").query("algorithm == 'erm' and threshold == 0.2")
    cases = 100 * cohort.label.mean()
    expected = [(100 - cases) * rates[0, 1], cases * rates[1, 0]]
    assert [errors.false_alarms.item(), errors.misses.item()] == pytest.approx(expected, rel=1e-5)


def test_the_lowest_validation_loss_is_chosen(run):
    search = run.table("adaptation/search")
    assert list(search.chosen) == list(search.validation_loss == search.validation_loss.min())
    sweep = run.table("adaptation/sweep").query("algorithm == 'irm' and metric == 'auroc'")
    assert list(sweep[sweep.chosen].penalty) == [0.1]
    assert sweep.validation_loss.is_monotonic_increasing


def test_the_planted_break_shows_in_the_baseline_experiment_and_nothing_repairs_it(run):
    shift = run.table("adaptation/shift").query("metric == 'auroc'").set_index("period")
    assert list(shift.joint_lower > 0) == [False, False, True]
    answer, *_ = run.summary()["tasks"]["outcome"]
    assert answer["facts"] == {"period": "2017", "comparisons": 12, "helps": []}
    assert "too few rows to take 5,000 unlabelled" in answer["text"]
    assert len(list(run.output.glob("figures/outcome/adaptation/*.png"))) == 4


def test_two_periods_bear_adaptation_but_not_generalisation(tmp_path):
    run = adapt(tmp_path, drifting_table(2000, YEARS[:2]), skip=())
    judged = run.table("adaptation/comparison").dropna(subset="estimate")
    assert set(judged.algorithm) == {"in_period", "erm", "coral", "adversarial"}
    assert "needs two labelled earlier periods" in run.summary()["tasks"]["outcome"][0]["text"]


def test_unlabelled_and_thin_periods_are_passed_over(tmp_path):
    table = drifting_table(3000, range(2014, 2019))[:-2800]
    table["y"] = table.y.where(table.day.str[:4] != "2016").astype("Int8")
    splits = Splits.of(prepared(tmp_path, table).arrays(), None)
    assert (splits.latest_source, splits.target) == (1, 3)


def test_periods_too_small_to_select_on_are_refused(tmp_path):
    with pytest.raises(StudyError, match="Make `periods` longer"):
        Splits.of(prepared(tmp_path, drifting_table(50, YEARS)).arrays(), None)


def test_too_few_test_patients_give_no_verdict(tmp_path):
    table = drifting_table(600, YEARS)
    run = adapt(
        tmp_path, pd.concat([table[:1800], table[-100:]]), skip=(), unlabelled=50, target="2017"
    )
    assert run.summary()["tasks"]["outcome"][0]["text"].startswith("The data cannot tell")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"adaptation": ["irm"]}, "'irm' is no algorithm here"),
        ({"network": {"type": "lightgbm"}}, "takes a neural `type`"),
        ({"search": {"widht": [8]}}, "Did you mean 'width'"),
        ({"search": {"width": [8]}}, "in both"),
        ({"metrics": ["lift"]}, "lift is not compared"),
        ({"network": {"oversample": 2}}, "in place of `oversample`"),
        ({"adaptation": [], "generalisation": []}, "name an algorithm"),
        ({"target": "2031"}, "has no period '2031'"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, settings, message):
    table = drifting_table(105, YEARS)
    with pytest.raises(StudyError, match=message):
        adapt(tmp_path, table, **settings)


def test_the_papers_study_needs_only_its_data_and_full_grid_for_mimic(tmp_path):
    small, full = (ROOT / "config/studies/domain-adaptation.yaml").read_text().split("`analyses`:")
    study = yaml.load(small, StudyLoader) | yaml.load(re.sub(r"(?m)^# ?", "", full), StudyLoader)
    study["data"] = {"format": "mimic", "path": str(open_data("mimic-iv-demo"))}
    assert len(validate_study(study).analyses.adaptation.candidates(0)) == 100
    built = run_study(tmp_path, **study | {"analyses": {}})
    assert (built.table("description/groups").samples > 0).all()
