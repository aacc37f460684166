"""Deals the 2^N - 1 subsets of the groups into batches."""

from collections.abc import Iterator, Sequence
from typing import Any

from ehrdrift.analyses.batches import Batch, fits_to_train, fixed
from ehrdrift.study.study import Study

TABLES = ("subsets", "shapley", "contrasts", "durable", "interactions", "outages")


def members(coalition: int, groups: Sequence[str]) -> list[str]:
    return [group for bit, group in enumerate(groups) if coalition >> bit & 1]


def coalition_runs(groups: int, most: int) -> Iterator[range]:
    """Coalitions in a run share their last group, so a new group adds runs and changes none."""
    for last in range(groups):
        for first in range(2**last, 2 ** (last + 1), most):
            yield range(first, min(first + most, 2 ** (last + 1)))


def batches(study: Study, task: str, model: str) -> list[Batch]:
    """The full set is among them. It repeats the baseline, which a new group would rename."""
    settings, blocks = study.analyses.attribution, study.blocks_of(model)
    if settings is None or study.models[model].given:
        return []
    return [
        Batch(
            name=f"subsets-{run.start}",
            run="ehrdrift.analyses.attribution.fits:run_subsets",
            blocks=[block for bit, block in enumerate(blocks) if any(c >> bit & 1 for c in run)],
            arguments={
                "subsets": [members(coalition, blocks) for coalition in run],
                "period": settings.period,
                # Wherever it ends with all the groups so far, so that a new group changes no batch.
                "outages": run.stop.bit_count() == 1,
            },
            fits=fixed(len(run) * study.refits * fits_to_train(study.models[model])),
        )
        for run in coalition_runs(len(blocks), settings.subsets_per_job)
    ]


def arguments(study: Study) -> dict[str, Any]:
    assert study.analyses.attribution
    categories = {
        model: [[name, study.groups[name].category] for name in study.groups_of(model)]
        for model in study.models
    }
    return {"groups": categories} | study.analyses.attribution.model_dump(
        exclude={"subsets_per_job"}
    )
