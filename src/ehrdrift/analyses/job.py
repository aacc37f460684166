"""Runs one batch of fits."""

from pathlib import Path
from typing import Any

from pydantic import validate_call

from ehrdrift import storage
from ehrdrift.cohorts.cohort import Cohort, Rows
from ehrdrift.errors import StudyError
from ehrdrift.features.block import Block
from ehrdrift.models.trainer import FEWEST_TO_TRAIN, Trainer, can_train
from ehrdrift.registry import load
from ehrdrift.study.models import Training


@validate_call
def run_batch(
    *,
    training: Training,
    run: str,
    arguments: dict[str, Any],
    arrays: Path,
    blocks: dict[str, list[Path]],
    earlier: list[Path],
    destination: Path,
) -> None:
    cohort = storage.load(Cohort, arrays)
    require_usable(cohort, trains=not training.model.given)
    loaded = {key: Block.from_shards(paths, cohort.patient) for key, paths in blocks.items()}
    arguments = arguments | ({"earlier": earlier} if earlier else {})
    storage.save(load(run)(Trainer(training, cohort, loaded), **arguments), destination)


def require_usable(cohort: Cohort, trains: bool) -> None:
    _require_calendar(cohort)
    if trains:
        _require_outcomes(cohort)
    _require_both_sides(cohort)


def _require_calendar(cohort: Cohort) -> None:
    if not cohort.shifted:
        return
    whole = Rows(range(len(cohort.periods)))
    counts = cohort.count(cohort.select(whole))
    few = (
        f" Also, {counts.positive:,} patients with the outcome and {counts.negative:,} without are "
        f"too few to train on; a model needs {FEWEST_TO_TRAIN} of each."
    )
    raise StudyError(
        f"{cohort.key}: the dates run to {cohort.periods[-1].label}, so they were shifted and "
        "cannot show drift over calendar time. Supply real dates or, for a MEDS copy of MIMIC, "
        "name its native patients table under `data.patients`. `analyses: {}` builds the cohort "
        f"alone.{'' if can_train(cohort, whole) else few}"
    )


def _require_outcomes(cohort: Cohort) -> None:
    if can_train(cohort, Rows(cohort.training)):
        return
    window = cohort.count(cohort.select(Rows(cohort.training)))
    whole = cohort.count(cohort.select(Rows(range(len(cohort.periods)))))
    enough = (n for n in cohort.later[:-1] if can_train(cohort, Rows(range(n + 1))))
    if (period := next(enough, None)) is not None:
        fix = f"Set `train_until: {cohort.periods[period].last_day}` or later."
    else:
        fix = (
            f"The whole cohort has {whole.positive:,} with and {whole.negative:,} without, too few "
            "to train on and then test. Check the label, add data, or set `analyses: {}` to "
            "describe the cohort alone."
        )
    raise StudyError(
        f"{cohort.key}: the training window has {window.positive:,} patients with the outcome and "
        f"{window.negative:,} without; a model needs at least {FEWEST_TO_TRAIN} of each. {fix}"
    )


def _require_both_sides(cohort: Cohort) -> None:
    first, last = cohort.periods[0].label, cohort.periods[-1].label
    if not cohort.training:
        raise StudyError(f"{cohort.key}: the samples start in {first}. Make `train_until` later.")
    if not cohort.later:
        raise StudyError(
            f"{cohort.key}: the samples end in {last}, so none follows the training window. "
            "Make `train_until` earlier, or `periods` shorter."
        )
