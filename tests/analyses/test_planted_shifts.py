"""Each algorithm wins where it should, so that "no gain" on real data means something."""

import pytest

from ehrdrift.study.adaptation import LABEL_FREE, PENALTIES
from planted_shifts import PROBLEMS, gains, run_problem
from trainers import needs_torch

pytestmark = needs_torch


@pytest.mark.parametrize("problem", PROBLEMS, ids=lambda problem: problem.table.__name__)
def test_an_algorithm_beats_erm_on_the_problem_it_was_designed_for(tmp_path, problem):
    run = run_problem(tmp_path, problem, seed=0)
    found = gains(run)
    assert set(found.query("joint_lower > 0").algorithm) == set(problem.penalties), found
    answer = run.summary()["tasks"]["outcome"][0]
    assert answer["text"].startswith("Yes:")
    helps = {(arm["setting"], arm["algorithm"]) for arm in answer["facts"]["helps"]}
    assert helps == {(problem.setting, algorithm) for algorithm in problem.penalties}


def test_every_algorithm_has_a_problem_in_each_of_its_settings():
    for setting, algorithms in {"generalisation": PENALTIES, "adaptation": LABEL_FREE}.items():
        planted = {name for each in PROBLEMS if each.setting == setting for name in each.penalties}
        assert planted == set(algorithms)
