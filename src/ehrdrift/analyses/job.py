"""Runs one batch of fits, if the cohort can bear them."""

from pathlib import Path
from typing import Any

from pydantic import validate_call

from ehrdrift import storage
from ehrdrift.analyses.reference import reference_periods
from ehrdrift.cohorts.cohort import FEWEST_PATIENTS, Cohort, Counts, Rows
from ehrdrift.errors import StudyError
from ehrdrift.features.block import Block
from ehrdrift.models.fits import HELD_OUT_SHARE, fit_without, held_out_draws
from ehrdrift.models.trainer import FEWEST_TO_TRAIN, Trainer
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
    judged: bool,
    destination: Path,
) -> None:
    cohort = storage.load(Cohort, arrays)
    require_usable(cohort, training, judged)
    loaded = {key: Block.from_shards(paths, cohort.patient) for key, paths in blocks.items()}
    arguments = arguments | ({"earlier": earlier} if earlier else {})
    storage.save(load(run)(Trainer(training, cohort, loaded), **arguments), destination)


def require_usable(cohort: Cohort, training: Training, judged: bool) -> None:
    """`judged` says that the study asks for verdicts on decay. A diagnosis needs no reference."""
    _require_calendar(cohort)
    if not training.model.given:
        _require_outcomes(cohort)
    _require_both_sides(cohort)
    if judged:
        _require_reference(cohort, training)
    if not training.model.given:
        _require_folds(cohort, training)


def has_enough_outcomes(window: Counts, trains: bool) -> bool:
    """Whether a training window with these patients suffices, by default also as the reference."""
    return min(window) >= (FEWEST_TO_TRAIN if trains else FEWEST_PATIENTS)


def _require_calendar(cohort: Cohort) -> None:
    if not cohort.shifted:
        return
    counts = _patients(cohort, range(len(cohort.periods)))
    few = (
        f" Also, {counts.positive:,} patients with the outcome and {counts.negative:,} without are "
        f"too few to train on; a model needs {FEWEST_TO_TRAIN} of each."
    )
    raise StudyError(
        f"{cohort.key}: the dates run to {cohort.periods[-1].label}, so they were shifted and "
        "cannot show drift over calendar time. Supply real dates or, for a MEDS copy of MIMIC, "
        "name its native patients table under `data.patients`. `analyses: {}` builds the cohort "
        f"alone.{'' if has_enough_outcomes(counts, trains=True) else few}"
    )


def _require_outcomes(cohort: Cohort) -> None:
    window = _patients(cohort, cohort.training)
    if not has_enough_outcomes(window, trains=True):
        raise StudyError(
            f"{cohort.key}: the training window has {window.positive:,} patients with the outcome "
            f"and {window.negative:,} without; a model needs at least {FEWEST_TO_TRAIN} of each. "
            + _longer_window(cohort, trains=True)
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


def _require_reference(cohort: Cohort, training: Training) -> None:
    """Every verdict is a comparison with the reference, so without one nothing can be judged."""
    rows = Rows(reference_periods(cohort, training.reference))
    if training.reference == "first_period":
        name = f"the period {cohort.periods[rows.periods.start].label}"
        fix = "Make `periods` longer, or set `reference: held_out`."
    elif training.refits == 1 and not training.model.given:
        rows = Rows(rows.periods, held_out_draws(training)[0])
        name = f"the {HELD_OUT_SHARE:.0%} of the training window that a single refit holds out"
        fix = "Raise `refits`, so that the whole window is held out in turn."
    else:
        name, fix = "the training window", ""
    if not has_enough_outcomes(found := cohort.count(cohort.select(rows)), trains=False):
        raise StudyError(
            f"{cohort.key}: the reference is {name}, which has {found.positive:,} patients with "
            f"the outcome and {found.negative:,} without; a verdict needs at least "
            f"{FEWEST_PATIENTS} of each. {fix or _longer_window(cohort, trains=False)} The other "
            "analyses can still run, if `analyses` leaves out `decay`."
        )


def _require_folds(cohort: Cohort, training: Training) -> None:
    trainer = Trainer(training, cohort, {})
    for held_out in held_out_draws(training):
        trainer.training_rows(fit_without(held_out, (), cohort.training))


def _longer_window(cohort: Cohort, trains: bool) -> str:
    for period in cohort.later[:-1]:
        if has_enough_outcomes(_patients(cohort, range(period + 1)), trains):
            return f"Set `train_until: {cohort.periods[period].last_day}` or later."
    whole = _patients(cohort, range(len(cohort.periods)))
    return (
        f"The whole cohort has {whole.positive:,} with and {whole.negative:,} without, too few "
        f"to {'train on and then test' if trains else 'compare one period with another'}. Check "
        "the label, add data, or set `analyses: {}` to describe the cohort alone."
    )


def _patients(cohort: Cohort, periods: range) -> Counts:
    return cohort.count(cohort.select(Rows(periods)))
