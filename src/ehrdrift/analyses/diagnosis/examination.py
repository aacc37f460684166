"""One model's diagnosis: screen, gather into stories, and measure the likeliest harms."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ehrdrift.analyses.diagnosis import levels
from ehrdrift.analyses.diagnosis.changes import Change, find_changes
from ehrdrift.analyses.diagnosis.examined import examined
from ehrdrift.analyses.diagnosis.harm import Assessor, Harm, held_out_rows
from ehrdrift.analyses.diagnosis.results import Examination, Row
from ehrdrift.analyses.diagnosis.sample import Sample
from ehrdrift.analyses.diagnosis.signals import Signals
from ehrdrift.analyses.diagnosis.stories import Story, gather
from ehrdrift.cohorts.cohort import Rows
from ehrdrift.models.trainer import Trainer
from ehrdrift.stats.metric import Floats


def run_examination(
    trainer: Trainer, earlier: list[Path], false_alarms: float, measured: int
) -> Examination:
    blocks = {key: block for key, block in trainer.blocks.items() if key.startswith("groups.")}
    sample = Sample.draw(trainer.cohort, blocks)
    signals = Signals.of(sample)
    stories = gather(signals, find_changes(signals, false_alarms))
    changes = [change for story in stories for change in story]
    overview = _overview(sample)
    if not changes:
        return Examination(overview, [], [], [])
    models = examined(trainer, earlier[0], tuple(blocks))
    overview |= {"examined": models.source, "fidelity": models.fidelity}
    can_measure = trainer.cohort.can_judge(held_out_rows(trainer, models))
    assessor = Assessor(trainer, models, sample) if can_measure else None
    leaning = _leaning(signals, assessor) if assessor else np.ones(len(signals.each))
    guess = {change: leaning[change.index] * change.size for change in changes}
    stories.sort(key=lambda story: -sum(guess[c] ** 2 for c in story))
    # Every measured story has its likeliest culprit measured too, however many codes others have.
    chosen = {max(story, key=guess.__getitem__) for story in stories[:measured]}
    chosen |= set(sorted(changes, key=lambda change: -guess[change])[:measured])

    @cache
    def harm(*together: Change) -> Harm:
        return assessor.harm(list(together)) if assessor else Harm()

    found = Examination(overview, [], [], [])
    for number, story in enumerate(stories):
        key = {"story": number}
        joint = harm(*story) if number < measured else Harm()
        found.stories.append(key | _story_row(sample, story) | joint._asdict())
        if number < measured:
            found.curves.extend(key | row for row in levels.curves(sample, story))
        for change in story:
            own = harm(change) if change in chosen else Harm()
            row = _finding_row(sample, change) | {"guess": guess[change]}
            found.findings.append(key | row | own._asdict())
    return found


def _leaning(signals: Signals, assessor: Assessor) -> Floats:
    bench, rows = assessor.reference, signals.sample.rows
    screened = np.isin(bench.rows, rows)
    if not screened.any():
        return np.ones(len(signals.each))
    return signals.leaning(np.searchsorted(rows, bench.rows[screened]), bench.scores[screened])


def _overview(sample: Sample) -> Row:
    cohort = sample.cohort
    # The earliest of the last periods that, even together, have too few outcomes to judge.
    unlabelled = None
    for period in reversed(cohort.later):
        if cohort.can_judge(cohort.select(Rows(range(period, cohort.later.stop)))):
            break
        unlabelled = cohort.periods[period].label
    return {
        "features": len(sample.features),
        "screened": len(sample.rows),
        "units": len(np.unique(sample.unit[sample.training])),
        "period": unlabelled,
    }


def _dates(sample: Sample, change: Change) -> dict[str, Any]:
    first, start, stop = change.dated.first, change.dated.main.start, change.dated.main.stop
    delayed = start > first + 1 and not change.dated.gradual
    return {
        "group": sample.features[change.signal.feature].group.removeprefix("groups."),
        "kind": change.kind,
        "period": sample.period(first).label,
        "mainly_from": sample.period(start).start if delayed else None,
        "until": sample.period(stop - 1).last_day if stop < sample.steps else None,
        "gradual": change.dated.gradual,
        "rising": change.z > 0,
    }


def _finding_row(sample: Sample, change: Change) -> Row:
    signal = change.signal
    return (
        _dates(sample, change)
        | {
            "feature": sample.features[signal.feature].name,
            "aspect": signal.aspect,
            "detail": ""
            if signal.aspect == "presence"
            else sample.columns[signal.columns[0]].detail,
            "factor": change.factor,
            "p_value": change.p_value,
            "patients": sample.patients(sample.holders(signal.columns)),
        }
        | levels.evidence(sample, change)
    )


def _story_row(sample: Sample, story: Story) -> Row:
    appeared = sum(change.kind == "appeared" for change in story)
    return _dates(sample, story[0]) | {"features": len(story), "appeared": appeared}
