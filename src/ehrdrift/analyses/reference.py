"""Which rows are the reference, and which periods are compared with it."""

from ehrdrift.cohorts.cohort import Cohort, Index, Rows
from ehrdrift.study.models import Reference

REFERENCE = "reference"


def reference_periods(cohort: Cohort, reference: Reference) -> range:
    return cohort.later[:1] if reference == "first_period" else cohort.training


def reference_rows(cohort: Cohort, reference: Reference) -> Index:
    return cohort.select(Rows(reference_periods(cohort, reference)))


def compared_periods(cohort: Cohort, reference: Reference) -> range:
    return range(reference_periods(cohort, reference).stop, len(cohort.periods))
