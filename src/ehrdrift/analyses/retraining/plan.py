"""One batch for each kind of update. Every schedule and trigger is a path through its fits."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ehrdrift.analyses.batches import Batch, FitCount, baseline, fits_to_train
from ehrdrift.study.retraining import Policy
from ehrdrift.study.study import Study

TABLES = ("steps", "policies", "now", "sources", "matrix", "windows", "roc")
EVERYTHING = "refits-all"
SAME_SIZE = "refits-same-size"
"""Like EVERYTHING, but on only as many rows as the first model had."""
PART = "-part-"


def batch_name(policy: Policy) -> str:
    if policy.update == "fine_tune":  # a chain, which no other schedule can share
        layers = "late" if policy.freeze else "all"
        return f"tuning-{layers}-{policy.rate_factor:g}-{policy.window or 'new'}-{policy.every}"
    weighted = f"-half-life-{policy.half_life:g}" if policy.half_life else ""
    return f"refits-{policy.window or 'all'}{weighted}{'-relabelled' * policy.relabel}"


def sized_down(policies: Iterable[Policy]) -> Policy | None:
    """The policy that is also replayed on SAME_SIZE."""
    return next((p for p in policies if p.keeps_everything and p.when == "always"), None)


def batches(study: Study, task: str, model: str) -> list[Batch]:
    settings, own = study.analyses.retraining, study.models[model]
    assert settings
    sharing: dict[str, list[Policy]] = defaultdict(list)
    for policy in settings.policies.values():
        can_train = own.neural if policy.update == "fine_tune" else not own.given
        has_labels = study.tasks[task].formerly or not policy.relabel
        if policy.trains and policy.covers(model) and can_train and has_labels:
            sharing[batch_name(policy)].append(policy)
    if cumulative := sized_down(sharing.get(EVERYTHING, ())):
        sharing[SAME_SIZE] = [cumulative]
    found = [baseline(study, model)]
    for name, policies in sharing.items():
        shared = _batch_arguments(name, policies)
        shared["delay"] = settings.delay.total_seconds()
        after = (found[0],) if policies[0].update == "fine_tune" else ()
        # A window that keeps growing takes far the longest, so its steps are dealt out.
        jobs = 1 if after or policies[0].window or name == SAME_SIZE else 2
        run, blocks = "ehrdrift.analyses.retraining.fits:run_updates", study.blocks_of(model)
        each = study.refits * (1 if after else fits_to_train(own))  # tuning tries no grid
        for job in range(jobs):
            fits = _fit_count(each, shared["policy"].every, job, jobs)
            dealt = shared | {"job": job, "jobs": jobs}
            found.append(Batch(f"{name}{PART}{job}", run, blocks, dealt, after, fits=fits))
    return found


def _fit_count(each: int, every: int, job: int, jobs: int) -> FitCount:
    """No update comes before the first later period, as there is nothing new to learn from."""
    return lambda later: each * len(range(job, (later - 1) // every, jobs))


def _batch_arguments(name: str, policies: list[Policy]) -> dict[str, Any]:
    """Where one fixed schedule reads a batch, only what it reads is fitted and predicted."""
    fixed = {(policy.when, policy.every) for policy in policies} == {("always", policies[0].every)}
    shared = {"when": "always", "every": policies[0].every if fixed else 1, "models": ()}
    return {
        "policy": policies[0].model_copy(update=shared),
        "same_size": name == SAME_SIZE,
        "all_later": name == EVERYTHING or not fixed,
    }


def arguments(study: Study) -> dict[str, Any]:
    return {"settings": study.analyses.retraining}
