"""Verdicts from few outcomes, where a high AUROC is skewed."""

import numpy as np
import pytest
from scipy.stats import binomtest

from ehrdrift.stats.alerts import SENSITIVITY
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.ranking import AUROC
from ehrdrift.stats.verdicts import judge
from rates import Rate, tabulate
from small_studies import Sample, false_blame, false_verdicts, looks, shift_for


def levels(seed, auroc, outcomes):
    sample = Sample.draw(np.random.default_rng(seed), outcomes)
    return sample.measured(sample.features(shift_for(auroc)).sum(1)[None, None], ["auroc"])["auroc"]


def assert_rare(flags):
    assert len(flags) > 30
    assert binomtest(sum(flags), len(flags), 0.05, alternative="greater").pvalue > 0.05


@pytest.mark.parametrize(
    ("design", "small", "verdict", "studies"),
    [("one refit", "reference", "decayed", 150), ("given scores", "periods", "stable", 40)],
)
def test_a_lucky_sample_of_a_strong_model_decides_nothing(design, small, verdict, studies):
    rng = np.random.default_rng(0)
    found = [false_verdicts(looks(rng, design, 0.97, 16, small)) for _ in range(studies)]
    assert_rare([wrong[verdict, "auroc"] for wrong in found if wrong])


def test_a_lucky_reference_shows_no_general_decline():
    rng = np.random.default_rng(0)
    found = [false_blame(rng, 0.97, 16, "reference") for _ in range(100)]
    assert_rare([wrong["total"] for wrong in found if wrong])


def test_perfect_separation_of_a_few_cases_is_not_certainty():
    perfect = Estimates.from_refits(np.ones((1, 1, 201)), freedom=11, patients=12)
    assert judge(AUROC, perfect, levels(0, 0.96, 500), 0.02).verdict[0] == "unclear"
    assert judge(AUROC, perfect, levels(0, 0.8, 500), 0.02).verdict[0] == "decayed"
    found = judge(AUROC, perfect, perfect, 0.02)
    assert found.verdict[0] == "unclear"
    assert found.detectable[0] > 0.02
    assert found.shortfall == pytest.approx(found.detectable / 0.02)


def test_the_level_of_a_strong_model_holds_the_truth():
    ends = np.array([levels(seed, 0.97, 16)[0].bounded_interval(AUROC) for seed in range(300)])
    assert_rare(list((ends[:, 0] > 0.97) | (ends[:, 1] < 0.97)))


@pytest.mark.parametrize("caught", [0, 40])
def test_all_or_none_caught_has_about_the_exact_interval(caught):
    level = Estimates.from_refits(np.full((1, 201), caught / 40), freedom=39, patients=40)
    exact = binomtest(caught, 40).proportion_ci()
    assert level.bounded_interval(SENSITIVITY) == pytest.approx(exact, abs=0.02)


def test_the_same_scores_on_the_same_rows_are_stable():
    same = levels(0, 0.9, 25)
    found = judge(AUROC, same, same, 0.02)
    assert (found.verdict[0], found.lower[0], found.upper[0]) == ("stable", 0, 0)


def test_many_outcomes_give_the_symmetric_interval():
    reference, later = levels(0, 0.8, 3000), levels(1, 0.78, 3000)
    found = judge(AUROC, reference, later, 0.02)
    lower, upper = later.derive(reference.values - later.values).interval()
    assert [*found.lower, *found.upper] == pytest.approx([*lower, *upper], abs=2e-4)


def test_the_skew_counts_patients_and_not_clusters():
    sample = Sample.draw(np.random.default_rng(0), 100, clustered=True)
    found = sample.measured(sample.noise[:, 0][None, None], ["auroc"])["auroc"]
    found = Estimates.stack([found[0]])[0]
    assert (found.freedom, found.patients) == (5, sample.labels.sum())


def test_validation_fails_only_for_an_interval_that_is_wholly_off_target():
    rates = [Rate("near", most=0.08), Rate("over", most=0.05), Rate("under", least=0.2)]
    results = [dict.fromkeys(rates, seed < 20) | {Rate("never"): []} for seed in range(200)]
    assert tabulate(results) == ["over", "under", "never"]
