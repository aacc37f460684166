"""Runs one analysis's `summarise`, and writes its tables."""

from pathlib import Path
from typing import Any

from pydantic import validate_call

from ehrdrift import storage
from ehrdrift.analyses.evidence import Evidence
from ehrdrift.cohorts.cohort import Cohort
from ehrdrift.registry import load
from ehrdrift.study.analyses import Evaluation
from ehrdrift.study.data import Data
from ehrdrift.tables import write_table


@validate_call
def summarise_analysis(
    *,
    summarise: str,
    arguments: dict[str, Any],
    evaluation: Evaluation,
    data: Data,
    records: Path,
    samples: Path,
    arrays: Path,
    fits: dict[str, dict[str, Path]],
    blocks: dict[str, list[Path]],
    destinations: dict[str, Path],
) -> None:
    cohort = storage.load(Cohort, arrays)
    evidence = Evidence(cohort, evaluation, data, records, samples, fits, blocks)
    tables = load(summarise)(evidence, **arguments)
    for name, destination in destinations.items():
        write_table(tables[name].assign(**data.marks), destination)
