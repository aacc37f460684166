"""Which rows are the reference, and which periods are compared with it."""

from ehrdrift.cohorts.cohort import Cohort, Index, Rows
from ehrdrift.study.analyses import Evaluation
from ehrdrift.study.models import Reference

REFERENCE = "reference"


def reference_periods(cohort: Cohort, reference: Reference) -> range:
    return cohort.later[:1] if reference == "first_period" else cohort.training


def reference_rows(cohort: Cohort, reference: Reference) -> Index:
    return cohort.select(Rows(reference_periods(cohort, reference)))


def compared_periods(cohort: Cohort, reference: Reference) -> range:
    return range(reference_periods(cohort, reference).stop, len(cohort.periods))


def live_periods(cohort: Cohort, evaluation: Evaluation) -> list[int]:
    """Those in which clinicians acted on a model, unless they did so all through the reference."""
    first, day = reference_periods(cohort, evaluation.reference).start, evaluation.live_from
    if day is None or day <= cohort.periods[first].start:
        return []
    return [index for index, period in enumerate(cohort.periods) if period.end > day]
