"""Gives the columns of a group of events their places, and writes the queries that fill them."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from ehrdrift.features.entries import Column, Entries, Kind
from ehrdrift.features.fetching import fetch_entries
from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import Connection, literal, text_list
from ehrdrift.study.base import format_duration
from ehrdrift.study.groups import Occurrences, Statistic, Window

# Stored events are sorted by time and then by value, so the row number also breaks ties.
STATISTICS = {
    "min": "min(value)",
    "max": "max(value)",
    "first": "arg_min(value, file_row_number)",
    "last": "arg_max(value, file_row_number)",
    "mean": "avg(value)",
    "median": "quantile_cont(value, 0.5)",
    "sd": "CASE WHEN count(*) > 1 THEN stddev_pop(value) END",
    "iqr": """CASE WHEN count(*) > 1
        THEN quantile_cont(value, [0.25, 0.75])[2] - quantile_cont(value, [0.25, 0.75])[1] END""",
    # Rounding drops the last bits, which depend on the order of the additions.
    "slope": "CASE WHEN min(hours) < max(hours) THEN round(regr_slope(value, hours), 9) END",
}
MICROSECOND = timedelta(microseconds=1)
# A patient's events grow with their predictions, so their work grows with the square of those.
WORK_IN_A_BATCH = 1_000_000
MANY_MOMENTS = 50  # with fewer for every patient, joining by patient alone is quicker


class Layout:
    def __init__(self, records: EventRecords, moments: str, windows: Sequence[Window]) -> None:
        """`moments` names a relation of `sample`, `subject_id` and `prediction_time`.

        `windows` are the far ends of consecutive intervals that run back from each moment.
        """
        self.records, self.moments, self.windows = records, moments, windows
        self.columns: list[Column] = []
        self.queries: list[str] = []
        batches = _batches(records.db, moments)
        ranges = [
            f"subject_id BETWEEN {literal(low)} AND {literal(high)}" for low, high, _ in batches
        ]
        self.ranges = ranges if len(ranges) > 1 else ["true"]
        self.has_long_stays = any(most >= MANY_MOMENTS for *_, most in batches)

    def add_age(self) -> None:
        self.queries.append(f"""
            SELECT sample, {len(self.columns)}, epoch(prediction_time - birth) / (365.25 * 86400)
            FROM batch_moments JOIN {self.records.births()} USING (subject_id)
            WHERE birth <= prediction_time""")
        self.columns.append(Column("age", "", "value"))

    def add_static(self, codes: list[str], kind: Kind, value: str) -> None:
        if codes:
            self.queries.append(f"""
                SELECT sample, place, {value} FROM {self._events(codes, 1)}
                JOIN batch_moments USING (subject_id) GROUP BY sample, place""")
            self.columns += [Column(code, "", kind) for code in codes]

    def add_occurrences(self, codes: list[str], occurrences: Occurrences) -> None:
        if codes:
            value = "count(*)" if occurrences == "count" else "1"
            self.queries.append(
                f"SELECT sample, place, {value} FROM ({self._seen(codes, 1)}) GROUP BY 1, 2"
            )
            self._add_timed(codes, [""], "count" if occurrences == "count" else "flag")

    def add_statistics(self, codes: list[str], statistics: Sequence[Statistic]) -> None:
        if codes:
            self.queries.append(f"""
                SELECT sample, place + unnest(range({len(statistics)})), unnest(summary) FROM (
                    SELECT sample, place,
                        [{", ".join(STATISTICS[name] for name in statistics)}] AS summary
                    FROM ({self._seen(codes, len(statistics))})
                    WHERE value NOTNULL GROUP BY sample, place
                )""")
            self._add_timed(codes, statistics, "value")

    def fetch(self, exact: bool) -> Entries:
        return fetch_entries(self.records.db, self.columns, self._batched_queries(), exact)

    def _batched_queries(self) -> Iterator[str]:
        """The queries, for one range of patients after another: medians cannot spill to disk."""
        for in_range in self.ranges:
            self.records.db.execute(f"""
                CREATE OR REPLACE VIEW batch_events AS FROM events WHERE {in_range};
                CREATE OR REPLACE VIEW batch_moments AS FROM {self.moments} WHERE {in_range}""")
            yield from self.queries

    def _add_timed(self, codes: list[str], details: Sequence[str], kind: Kind) -> None:
        ends = [end if end == "all" else format_duration(end) for end in self.windows]
        intervals = [f"{near}..{far}" for near, far in zip(["0", *ends[:-1]], ends, strict=True)]
        self.columns += [
            Column(code, f"{detail} {interval}".strip(), kind)
            for code in codes
            for interval in (intervals if len(intervals) > 1 else [""])
            for detail in details
        ]

    def _seen(self, codes: list[str], width: int) -> str:
        """Each event that a moment sees, with the `place` of its code's and interval's columns."""
        *nearer, farthest = self.windows
        interval = " + ".join(
            ["0", *(f"(known_at <= prediction_time - {literal(end)})::INTEGER" for end in nearer)]
        )
        events = self._events(codes, width * len(self.windows))
        pairs = f"{events} JOIN batch_moments USING (subject_id)"
        opens = "'-infinity'" if farthest == "all" else f"prediction_time - {literal(farthest)}"
        if farthest != "all" and self.has_long_stays:
            # Time is cut into spans as long as the window, which then touches two at most. That
            # saves comparing each moment of a long stay with all of its events.
            span = farthest // MICROSECOND
            pairs = f"""{events} JOIN (
                    SELECT subject_id AS patient, sample, prediction_time, unnest(generate_series(
                        epoch_us({opens}) // {span}, epoch_us(prediction_time) // {span})) AS span
                    FROM batch_moments
                ) ON subject_id = patient AND epoch_us(known_at) // {span} = span"""
        return f"""
            SELECT sample, place + {width} * ({interval}) AS place, file_row_number,
                numeric_value::DOUBLE AS value,
                (epoch_us(time) - epoch_us(prediction_time)) / 3.6e9 AS hours
            FROM {pairs} WHERE known_at > {opens} AND known_at <= prediction_time"""

    def _events(self, codes: list[str], width: int) -> str:
        """The events with these codes, each with the `place` of its code's first column."""
        first, count = len(self.columns), len(codes)
        return f"""batch_events JOIN (
            SELECT unnest({text_list(codes)}) AS code,
                unnest(range({first}, {first + count * width}, {width})) AS place
        ) USING (code)"""


def _batches(db: Connection, moments: str) -> list[tuple[object, object, int]]:
    """Each batch's first and last patient, and the most moments that one of its patients has."""
    return db.execute(f"""
        SELECT min(subject_id), max(subject_id), max(uses) FROM (
            SELECT subject_id, count(*) AS uses, sum(uses * uses) OVER (ORDER BY subject_id) AS work
            FROM {moments} GROUP BY subject_id
        ) GROUP BY work // {WORK_IN_A_BATCH}""").fetchall()
