"""The later period that an analysis is about."""

from collections.abc import Iterable

from ehrdrift.analyses.reference import compared_periods
from ehrdrift.cohorts.cohort import Cohort
from ehrdrift.errors import StudyError, suggestion
from ehrdrift.study.models import Reference


def target_period(cohort: Cohort, reference: Reference, named: str | None, key: str) -> int | None:
    """The named period, or else the last with enough outcomes, preferring one that is full."""
    candidates = {cohort.periods[i].label: i for i in compared_periods(cohort, reference)}
    if named is not None:
        if named not in candidates:
            raise StudyError(
                f"{key}: {cohort.key} has no period '{named}' after its "
                f"reference. {suggestion(named, candidates, cutoff=1)}"
            )
        return candidates[named]
    return _last_judged(cohort, candidates.values())


def period_before(cohort: Cohort, reference: Reference, target: int | None) -> int | None:
    """Likewise, of the periods between the reference and the target."""
    if target is None:
        return None
    return _last_judged(cohort, range(compared_periods(cohort, reference).start, target))


def _last_judged(cohort: Cohort, periods: Iterable[int]) -> int | None:
    judged = [i for i in periods if cohort.can_judge(cohort.in_period(i))]
    return max(judged, key=lambda period: (cohort.is_full(period), period), default=None)
