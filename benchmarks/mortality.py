"""The simulated hospital as raw MEDS, with the task that `cohort` and `features` share."""

from pathlib import Path

import pyarrow.dataset

from ehrdrift.sources.simulated.hospital import simulate
from ehrdrift.study.simulation import Hospital

TWENTY_MILLION_EVENTS = 6600  # stays a year


def mortality_study(meds: Path, stays_per_year: int) -> tuple[dict, int]:
    """Writes the hospital into `meds`. Returns the study, and the number of events."""
    simulate(Hospital(stays_per_year=stays_per_year), meds)
    study = {
        "data": {"format": "meds", "path": str(meds)},
        "tasks": {"mortality": {"outcome": "death", "at": "24h"}},
        "analyses": {},
    }
    return study, pyarrow.dataset.dataset(meds / "data").count_rows()
