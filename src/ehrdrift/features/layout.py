"""Gives the columns of a group of events their places, and writes the queries that fill them."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from ehrdrift.features.entries import Column, Entries, Kind
from ehrdrift.features.fetching import Part, fetch_entries
from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import literal, scalar, text_list
from ehrdrift.study.base import format_duration
from ehrdrift.study.groups import Occurrences, Statistic, Window

# `seen` is sorted by time and then by value, so a row's position also breaks ties.
STATISTICS = {
    "min": "min(value)",
    "max": "max(value)",
    "first": "arg_min(value, position)",
    "last": "arg_max(value, position)",
    "mean": "avg(value)",
    "median": "quantile_cont(value, 0.5)",
    "sd": "CASE WHEN count(*) > 1 THEN stddev_pop(value) END",
    "iqr": """CASE WHEN count(*) > 1
        THEN quantile_cont(value, [0.25, 0.75])[2] - quantile_cont(value, [0.25, 0.75])[1] END""",
    # Rounding drops the last bits, which depend on the order of the additions.
    "slope": "CASE WHEN min(hours) < max(hours) THEN round(regr_slope(value, hours), 9) END",
}
MICROSECOND = timedelta(microseconds=1)
# A patient's events grow with their predictions, so each moment costs as much as they have moments.
WORK_IN_A_BATCH, LEAST_WORK = 1_000_000, 20
MANY_MOMENTS = 50  # with fewer for every patient, joining by patient alone is quicker
IN_ORDER = "PARTITION BY batch, subject_id ORDER BY prediction_time, sample"


class Layout:
    def __init__(self, records: EventRecords, moments: str, windows: Sequence[Window]) -> None:
        """`moments` names a relation of `sample`, `subject_id` and `prediction_time`.

        `windows` are the far ends of consecutive intervals that run back from each moment.
        """
        self.records, self.windows = records, windows
        self.columns: list[Column] = []
        self.queries: list[str] = []
        self.numbers: dict[str, int] = {}
        self.timeless: set[str] = set()
        # Batches are runs of samples. They bound the memory, since medians cannot spill to disk.
        records.db.execute(f"""
            CREATE TABLE moments AS
            SELECT *, (sum(greatest(uses, {LEAST_WORK})) OVER (ORDER BY sample)
                // {WORK_IN_A_BATCH})::INTEGER AS batch
            FROM (SELECT sample, subject_id, prediction_time,
                count(*) OVER (PARTITION BY subject_id) AS uses FROM {moments})
            ORDER BY sample""")
        most_uses = scalar(records.db, "SELECT coalesce(max(uses), 0) FROM moments")
        self.has_long_stays = most_uses >= MANY_MOMENTS

    def add_age(self, births: list[str]) -> None:
        self.timeless.update(births)
        self.queries.append(f"""
            SELECT sample, {len(self.columns)}, epoch(prediction_time - birth) / (365.25 * 86400)
            FROM batch_moments JOIN (
                SELECT subject_id, min(time) AS birth FROM {self._events(births, 1)} GROUP BY ALL
            ) USING (subject_id) WHERE birth <= prediction_time""")
        self.columns.append(Column("age", "", "value"))

    def add_static(self, codes: list[str], kind: Kind, value: str) -> None:
        if codes:
            self.timeless.update(codes)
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
        self._create_seen()
        db, shards = self.records.db, self.records.data.shards
        rows = shards * scalar(db, "SELECT count(*) FROM moments")
        return fetch_entries(db, self.columns, self._parts(), rows, exact)

    def _create_seen(self) -> None:
        """The one pass over the events keeps, for each batch, those that it may see."""
        db, timed = self.records.db, self.numbers.keys() - self.timeless
        numbers = f"""(SELECT unnest({text_list(self.numbers)}) AS code,
            unnest(range({len(self.numbers)}))::INTEGER AS number)"""
        kept = "batch, subject_id, number, time, known_at, numeric_value"
        patients = "subject_id IN (SELECT subject_id FROM moments)"
        db.execute(f"""
            CREATE TABLE watched AS  -- each patient's windows, joined where they overlap
            SELECT batch, subject_id, min(opens) AS opens, max(prediction_time) AS closes FROM (
                SELECT *, count_if(opens > previous) OVER own AS stretch FROM (
                    SELECT *, {self._opens} AS opens, lag(prediction_time) OVER own AS previous
                    FROM moments WINDOW own AS ({IN_ORDER})
                ) WINDOW own AS ({IN_ORDER})
            ) GROUP BY batch, subject_id, coalesce(stretch, 0);

            CREATE TABLE seen AS
            SELECT {kept} FROM {self.records.known(timed, billed=patients)}
            JOIN watched USING (subject_id) JOIN {numbers} USING (code)
            WHERE known_at > opens AND known_at <= closes
            UNION ALL
            SELECT {kept} FROM {self.records.known(self.timeless, billed=patients)}
            JOIN (SELECT DISTINCT batch, subject_id FROM watched) USING (subject_id)
            JOIN {numbers} USING (code)
            ORDER BY batch, time, numeric_value""")

    def _parts(self) -> Iterator[Part]:
        db = self.records.db
        ends = "SELECT batch, min(sample), max(sample) FROM moments GROUP BY batch ORDER BY batch"
        for batch, first, last in db.execute(ends).fetchall() or [(0, 0, -1)]:
            db.execute(f"""
                CREATE OR REPLACE VIEW batch_events AS
                SELECT *, rowid AS position FROM seen WHERE batch = {batch};
                CREATE OR REPLACE VIEW batch_moments AS FROM moments WHERE batch = {batch}""")
            yield Part(range(first, last + 1), self.queries)

    @property
    def _opens(self) -> str:
        far = self.windows[-1]
        return "'-infinity'::TIMESTAMP" if far == "all" else f"prediction_time - {literal(far)}"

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
        opens = self._opens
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
            SELECT sample, place + {width} * ({interval}) AS place, position,
                numeric_value::DOUBLE AS value,
                (epoch_us(time) - epoch_us(prediction_time)) / 3.6e9 AS hours
            FROM {pairs} WHERE known_at > {opens} AND known_at <= prediction_time"""

    def _events(self, codes: list[str], width: int) -> str:
        """The events with these codes, each with the `place` of its code's first column."""
        first, count = len(self.columns), len(codes)
        numbers = [self.numbers.setdefault(code, len(self.numbers)) for code in codes]
        return f"""batch_events JOIN (
            SELECT unnest('{numbers}'::JSON::INTEGER[]) AS number,
                unnest(range({first}, {first + count * width}, {width})) AS place
        ) USING (number)"""
