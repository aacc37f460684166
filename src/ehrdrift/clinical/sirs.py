"""The four criteria of the systemic inflammatory response syndrome (Bone et al., 1992)."""

from ehrdrift.clinical.chart import Chart
from ehrdrift.clinical.hourly import Signal
from ehrdrift.clinical.thresholds import above, below

VITAL_HOURS, LABORATORY_HOURS = 6, 24
# For each concept: its criterion, when that is met, and for how long a value is carried forward.
CRITERIA = {
    "temperature": ("fever", f"{below('value', 36)} OR {above('value', 38)}", VITAL_HOURS),
    "heart_rate": ("pulse", above("value", 90), VITAL_HOURS),
    "respiratory_rate": ("breathing", above("value", 20), VITAL_HOURS),
    "paco2": ("breathing", below("value", 32), LABORATORY_HOURS),
    "wbc": ("white_cells", f"{below('value', 4)} OR {above('value', 12)}", LABORATORY_HOURS),
    "bands": ("white_cells", above("value", 10), LABORATORY_HOURS),
}
CONCEPTS = tuple(CRITERIA)


def sirs_signals(chart: Chart) -> list[Signal]:
    chart.require_unless_waived(["temperature", "heart_rate", "respiratory_rate", "wbc"])
    return [
        Signal(
            criterion,
            f"SELECT subject_id, moment, ({met})::INTEGER AS points FROM {chart.values(name)}",
            hours,
            superseded=True,
        )
        for name, (criterion, met, hours) in CRITERIA.items()
        if chart.has(name)
    ]
