"""What the fitted model loses if one group's feed goes dark."""

from collections.abc import Iterator, Sequence
from typing import Any

from ehrdrift.analyses.attribution.scores import batch_scores
from ehrdrift.analyses.evidence import Evidence
from ehrdrift.analyses.measuring import measure, metric_named
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.verdicts import judge


def outage_rows(evidence: Evidence, model: str, groups: Sequence[str]) -> Iterator[dict[str, Any]]:
    *_, last = evidence.fits[model].values()
    [batch] = batch_scores([last])
    outages, margins = batch.outages, dict(evidence.evaluation.margins)
    assert outages
    measured = measure(evidence.cohort, outages, outages.rows, margins, evidence.evaluation)
    for metric, levels in measured.metrics.items():
        intact, dark = Estimates.stack([levels[0]] * len(groups)), levels[1:]
        columns = judge(metric_named(metric), intact, dark, margins[metric])._asdict()
        columns |= {"value": dark.estimate, "full_value": intact.estimate}
        for index, group in enumerate(groups):
            row = {"group": group, "metric": metric}
            yield row | {column: values[index] for column, values in columns.items()}
