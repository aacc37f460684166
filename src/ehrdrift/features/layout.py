"""Gives the columns of a group of events their places, and writes the queries that fill them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ehrdrift.features.entries import Column, Entries, Kind
from ehrdrift.features.fetching import Part, fetch_entries
from ehrdrift.features.visible import Visible
from ehrdrift.sql import numbers_list, scalar
from ehrdrift.study.base import format_duration
from ehrdrift.study.calendar import MICROSECOND
from ehrdrift.study.groups import Occurrences, Statistic

STATISTICS = {
    "min": "min(value) {over}",
    "max": "max(value) {over}",
    "first": "arg_min(value, position) {over}",
    "last": "arg_max(value, position) {over}",
    "mean": "avg(value) {over}",
    "median": "{median}",
    "sd": "CASE WHEN count(value) {over} > 1 THEN stddev_pop(value) {over} END",
    "iqr": "CASE WHEN count(value) {over} > 1 THEN {upper} - {lower} END",
    # Rounding drops the last bits, which depend on the order of the additions.
    "slope": """CASE WHEN min(hours) {over} < max(hours) {over}
        THEN round(regr_slope(value, hours) {over}, 9) END""",
}
# The blanks are filled in for a group of rows, or for the sliding window `w`.
GROUPED = {
    "over": "",
    "lower": "quantile_cont(value, [0.25, 0.75])[1]",
    "median": "quantile_cont(value, 0.5)",
    "upper": "quantile_cont(value, [0.25, 0.75])[2]",
}
# Where there are nulls, `quantile_cont` would count the whole window again at every row.
RANKED = "nth_value(value, 1 + {}((numbers - 1) * {})::BIGINT ORDER BY value NULLS LAST) OVER w"
SLIDING = {"over": "OVER w"} | {
    name: f"""({RANKED.format("floor", share)} * (1 - (numbers - 1) * {share} % 1)
        + {RANKED.format("ceil", share)} * ((numbers - 1) * {share} % 1))"""
    for name, share in {"lower": 0.25, "median": 0.5, "upper": 0.75}.items()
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
            cells["counted + nearer"] = "count(known_at) {over}" if is_count else "1"
            joins.append(
                self._add_columns(counted, "counted", [""], "count" if is_count else "flag")
            )
        if measured:
            for offset, name in enumerate(statistics):
                cells[f"measured + nearer * {len(statistics)} + {offset}"] = STATISTICS[name]
            joins.append(self._add_columns(measured, "measured", statistics, "value"))
            self.statistics.update(statistics)
        if cells:
            summary = f"[{', '.join(cells.values())}]"
            self.queries += (
                f"""SELECT sample, unnest([{", ".join(cells)}]) AS place, unnest(summary)
                    FROM ({summaries}) {" ".join(joins)}"""
                for summaries in (self._grouped(summary), *self._slid(summary))
            )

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

    def _grouped(self, summary: str) -> str:
        """Each code's `summary` in each interval, which has so many `nearer` to the moment."""
        # In whole numbers, since subtracting an interval from a time is several times as slow.
        age = "epoch_us(prediction_time) - epoch_us(known_at)"
        passed = (f"({age} >= {end // MICROSECOND})" for end in self.windows[:-1] if end != "all")
        return f"""
            SELECT sample, number, nearer, {summary.format(**GROUPED)} AS summary FROM (
                SELECT sample, number, position, known_at, {_readings("prediction_time")},
                    {" + ".join(["0", *(f"{each}::INTEGER" for each in passed)])} AS nearer
                FROM {self.visible.pairs()}
            ) GROUP BY sample, number, nearer"""

    def _slid(self, summary: str) -> Iterator[str]:
        """The same for moments that lie close together, an interval at a time."""
        if not (timelines := self.visible.timelines()):
            return
        ends = [0, *(end // MICROSECOND if end != "all" else None for end in self.windows)]
        for nearer, (near, far) in enumerate(pairwise(ends)):
            window = f"""WINDOW w AS (PARTITION BY subject_id, number ORDER BY clock RANGE
                BETWEEN {far - 1 if far else "UNBOUNDED"} PRECEDING AND {near} PRECEDING)"""
            yield f"""
                SELECT sample, number, {nearer} AS nearer, {summary.format(**SLIDING)} AS summary
                FROM (
                    SELECT *, {_readings("origin")}, count(numeric_value) OVER w AS numbers
                    FROM {timelines} {window}
                ) {window} QUALIFY sample NOTNULL AND count(known_at) OVER w > 0"""


def _readings(origin: str) -> str:
    """An event's `value`, and its `hours` after a time that is near enough to keep them precise."""
    return f"""numeric_value::DOUBLE AS value, CASE WHEN numeric_value NOTNULL
        THEN (epoch_us(time) - epoch_us({origin})) / 3.6e9 END AS hours"""
