"""What one model's diagnosis hands to the tables."""

from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Examination:
    """Rows of the tables, not yet ranked. `story` joins them."""

    overview: Row
    findings: list[Row]
    stories: list[Row]
    curves: list[Row]
