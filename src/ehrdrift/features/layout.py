"""Gives the columns of a group of events their places, and writes the queries that fill them."""

from collections.abc import Sequence

from ehrdrift.features.entries import Column, Entries, Kind
from ehrdrift.features.fetching import Part, fetch_entries
from ehrdrift.features.visible import MICROSECOND, Visible
from ehrdrift.sql import numbers_list, scalar
from ehrdrift.study.base import format_duration
from ehrdrift.study.groups import Occurrences, Statistic

STATISTICS = {
    "min": "min(value)",
    "max": "max(value)",
    "first": "arg_min(value, position)",
    "last": "arg_max(value, position)",
    "mean": "avg(value)",
    "median": "quantile_cont(value, 0.5)",
    "sd": "CASE WHEN count(value) > 1 THEN stddev_pop(value) END",
    "iqr": """CASE WHEN count(value) > 1
        THEN quantile_cont(value, [0.25, 0.75])[2] - quantile_cont(value, [0.25, 0.75])[1] END""",
    # Rounding drops the last bits, which depend on the order of the additions.
    "slope": "CASE WHEN min(hours) < max(hours) THEN round(regr_slope(value, hours), 9) END",
}
SUMMED = {"mean", "sd", "slope"}
"""Their last bits follow the order of the events, which more threads would change."""
BY_POSITION = {"first", "last"}


class Layout:
    def __init__(self, visible: Visible) -> None:
        self.visible, self.windows = visible, visible.windows
        self.columns: list[Column] = []
        self.queries: list[str] = []
        self.statistics: set[str] = set()

    def add_age(self, births: list[str]) -> None:
        numbers = numbers_list(self.visible.numbers(births, timeless=True))
        self.queries.append(f"""
            SELECT sample, {len(self.columns)}, epoch(prediction_time - birth) / (365.25 * 86400)
            FROM batch_moments JOIN (
                SELECT subject_id, min(time) AS birth FROM timeless
                WHERE number IN (SELECT unnest({numbers})) GROUP BY ALL
            ) USING (subject_id) WHERE birth <= prediction_time""")
        self.columns.append(Column("age", "", "value"))

    def add_static(self, codes: list[str], kind: Kind, value: str) -> None:
        if codes:
            places = self._places(self.visible.numbers(codes, timeless=True), "place", 1)
            self.queries.append(f"""
                SELECT sample, place, {value} FROM timeless JOIN {places} USING (number)
                JOIN batch_moments USING (subject_id) GROUP BY sample, place""")
            self.columns += [Column(code, "", kind) for code in codes]

    def add_timed(
        self,
        counted: list[str],
        occurrences: Occurrences,
        measured: list[str],
        statistics: Sequence[Statistic],
    ) -> None:
        cells, joins = {}, []
        if counted:
            is_count = occurrences == "count"
            cells["counted + nearer"] = "count(*)" if is_count else "1"
            joins.append(
                self._add_columns(counted, "counted", [""], "count" if is_count else "flag")
            )
        if measured:
            for offset, name in enumerate(statistics):
                cells[f"measured + nearer * {len(statistics)} + {offset}"] = STATISTICS[name]
            joins.append(self._add_columns(measured, "measured", statistics, "value"))
            self.statistics.update(statistics)
        if cells:
            self.queries.append(f"""
                SELECT sample, unnest([{", ".join(cells)}]) AS place, unnest(summary) FROM (
                    SELECT sample, number, nearer, [{", ".join(cells.values())}] AS summary
                    FROM ({self._seen()}) GROUP BY sample, number, nearer
                ) {" ".join(joins)}""")

    def fetch(self, exact: bool) -> Entries:
        db = self.visible.records.db
        self.visible.collect(in_order=not self.statistics.isdisjoint(SUMMED | BY_POSITION))
        if self.statistics & SUMMED:
            db.execute("SET threads = 1")
        rows = self.visible.records.data.shards * scalar(db, "SELECT count(*) FROM moments")
        parts = (Part(batch, self.queries) for batch in self.visible.batches())
        return fetch_entries(db, self.columns, parts, rows, exact)

    def _add_columns(self, codes: list[str], name: str, details: Sequence[str], kind: Kind) -> str:
        """Returns a join that gives, under `name`, the place of each code's first new column."""
        places = self._places(self.visible.numbers(codes), name, len(details) * len(self.windows))
        ends = [end if end == "all" else format_duration(end) for end in self.windows]
        intervals = [f"{near}..{far}" for near, far in zip(["0", *ends[:-1]], ends, strict=True)]
        self.columns += [
            Column(code, f"{detail} {interval}".strip(), kind)
            for code in codes
            for interval in (intervals if len(intervals) > 1 else [""])
            for detail in details
        ]
        return f"LEFT JOIN {places} USING (number)"

    def _places(self, numbers: list[int], name: str, width: int) -> str:
        first = len(self.columns)
        return f"""(SELECT unnest({numbers_list(numbers)}) AS number,
            unnest(range({first}, {first + len(numbers) * width}, {width})) AS {name})"""

    def _seen(self) -> str:
        """Each event that a moment sees, with how many intervals are `nearer` than its own."""
        # In whole numbers, since subtracting an interval from a time is several times as slow.
        age = "epoch_us(prediction_time) - epoch_us(known_at)"
        passed = (f"({age} >= {end // MICROSECOND})" for end in self.windows[:-1] if end != "all")
        return f"""
            SELECT sample, number, position, numeric_value::DOUBLE AS value,
                {" + ".join(["0", *(f"{each}::INTEGER" for each in passed)])} AS nearer,
                CASE WHEN numeric_value NOTNULL
                    THEN (epoch_us(time) - epoch_us(prediction_time)) / 3.6e9 END AS hours
            FROM {self.visible.pairs()}"""
