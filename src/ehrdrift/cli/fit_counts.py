"""How many models a study's batches will train, at most."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from ehrdrift.analyses.batches import BASELINE, Batch, batches_by_model
from ehrdrift.cohorts.cohort import Cohort
from ehrdrift.study.study import Study


def count_fits(study: Study, cohorts: Mapping[str, Cohort]) -> Counter[str]:
    """By analysis, with a shared batch once. A period with too few outcomes makes them fewer."""
    jobs = {
        (task, model, batch.name): (analysis, batch.fits(len(cohort.later)))
        for task, cohort in cohorts.items()
        for analysis in study.analyses.names
        for model, batches in batches_by_model(analysis, study, task).items()
        for batch in _with_earlier(batches)
    }
    counts: Counter[str] = Counter()
    for (*_, name), (analysis, fits) in jobs.items():
        counts["the model" if name == BASELINE else analysis] += fits
    return +counts


def _with_earlier(batches: Iterable[Batch]) -> Iterator[Batch]:
    for batch in batches:
        yield from (*_with_earlier(batch.after), batch)
