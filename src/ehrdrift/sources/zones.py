"""Parquet stores instants in UTC, and the time zone that they were taken in apart from them."""

import re
from pathlib import Path

from ehrdrift.sql import identifier, literal


def with_local_times(source: str, file: Path, columns: list[str]) -> str:
    """The source, with those columns as text on their own clock, and with its offset."""
    from pyarrow.parquet import read_schema  # which most files can do without

    schema = read_schema(file)
    zones = {identifier(name): getattr(schema.field(name).type, "tz", None) for name in columns}
    texts = (f"{_local_text(cell, zone or 'UTC')} AS {cell}" for cell, zone in zones.items())
    return f"(SELECT * REPLACE ({', '.join(texts)}) FROM {source})"


def _local_text(cell: str, zone: str) -> str:
    if fixed := re.fullmatch(r"([-+])(\d\d):(\d\d)", zone):
        minutes = f"{fixed[1]}{60 * int(fixed[2]) + int(fixed[3])}"
    else:
        minutes = f"date_diff('minute', timezone('UTC', {cell}), timezone({literal(zone)}, {cell}))"
    return f"""(timezone('UTC', {cell}) + to_minutes({minutes}))::VARCHAR
        || if({minutes} < 0, '-', '+')
        || printf('%02d:%02d', abs({minutes}) // 60, abs({minutes}) % 60)"""
