"""The events that each prediction can see, handed out in batches."""

from collections.abc import Iterator, Sequence

from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import literal, scalar
from ehrdrift.study.calendar import MICROSECOND
from ehrdrift.study.groups import Window

# A patient's events grow with their predictions, so each moment costs as much as they have moments.
WORK_IN_A_BATCH, LEAST_WORK = 1_000_000, 10
MANY_MOMENTS = 50  # with fewer for every patient, joining by patient alone is quicker
FEWEST_TO_SLIDE = 500  # moments of a patient in one window's length. With fewer, pairs are quicker
MOST_PASSES = 2  # over the events. For more batches, storing what they see is quicker
IN_ORDER = "PARTITION BY batch, subject_id ORDER BY prediction_time, sample"


class Visible:
    """Batches are runs of samples. They bound the memory, since medians cannot spill to disk."""

    def __init__(self, records: EventRecords, moments: str, windows: Sequence[Window]) -> None:
        """`moments` names a relation of `sample`, `subject_id` and `prediction_time`.

        `windows` are the far ends of consecutive intervals that run back from each moment.
        """
        self.records, self.windows = records, windows
        self._timed: dict[str, int] = {}
        self._timeless: dict[str, int] = {}
        far = windows[-1]
        self._opens = (
            "'-infinity'::TIMESTAMP" if far == "all" else f"prediction_time - {literal(far)}"
        )
        span = "0" if far == "all" else f"epoch_us(prediction_time) // {far // MICROSECOND}"
        work = f"greatest(if(slides, 0, least(uses, {FEWEST_TO_SLIDE})), {LEAST_WORK})"
        records.db.execute(f"""
            CREATE TABLE moments AS
            SELECT *, (sum({work}) OVER (ORDER BY sample) // {WORK_IN_A_BATCH})::INTEGER AS batch
            FROM (
                SELECT sample, subject_id, prediction_time,
                    count(*) OVER (PARTITION BY subject_id) AS uses,
                    count(*) OVER (PARTITION BY subject_id, {span}) >= {FEWEST_TO_SLIDE} AS slides
                FROM {moments})
            ORDER BY sample""")

    def numbers(self, codes: list[str], timeless: bool = False) -> list[int]:
        """Asks for these codes' events. `timeless` ones are seen whatever the window."""
        asked = self._timeless if timeless else self._timed
        return [asked.setdefault(code, len(asked)) for code in codes]

    def collect(self, in_order: bool) -> None:
        """With `in_order`, an event's `position` follows its time, and then its value."""
        db, patients = self.records.db, "subject_id IN (SELECT subject_id FROM moments)"
        db.execute(f"""
            CREATE TABLE timeless AS SELECT subject_id, number, time, numeric_value
            FROM {self.records.known(list(self._timeless))} WHERE {patients};

            CREATE TABLE watched AS  -- each patient's windows, joined where they overlap
            SELECT batch, subject_id, min(opens) AS opens, max(prediction_time) AS closes FROM (
                SELECT *, count_if(opens > previous) OVER own AS stretch FROM (
                    SELECT *, {self._opens} AS opens, lag(prediction_time) OVER own AS previous
                    FROM moments WINDOW own AS ({IN_ORDER})
                ) WINDOW own AS ({IN_ORDER})
            ) GROUP BY batch, subject_id, coalesce(stretch, 0)""")
        events = f"""
            SELECT batch, subject_id, number, time, known_at, numeric_value
            FROM {self.records.known(list(self._timed))}
            JOIN watched USING (subject_id) WHERE known_at > opens AND known_at <= closes"""
        if in_order or scalar(db, "SELECT count(DISTINCT batch) FROM moments") > MOST_PASSES:
            db.execute(f"""
                CREATE TABLE sorted AS {events} ORDER BY batch {", time, numeric_value" * in_order};
                CREATE VIEW visible AS SELECT *, rowid AS position FROM sorted""")
        else:
            db.execute(f"CREATE VIEW visible AS SELECT *, NULL AS position FROM ({events})")

    def batches(self) -> Iterator[range]:
        """Each one's samples, while `batch_moments` and `batch_events` show it."""
        db = self.records.db
        ends = "SELECT batch, min(sample), max(sample) FROM moments GROUP BY batch ORDER BY batch"
        for batch, first, last in db.execute(ends).fetchall() or [(0, 0, -1)]:
            db.execute(f"""
                CREATE OR REPLACE VIEW batch_events AS FROM visible WHERE batch = {batch};
                CREATE OR REPLACE VIEW batch_moments AS FROM moments WHERE batch = {batch}""")
            yield range(first, last + 1)

    def pairs(self) -> str:
        """What follows FROM, to pair each moment of the batch with the events in its windows.

        That is quadratic where many moments see the same events, so those are left to `timelines`.
        """
        paired = "(FROM batch_moments WHERE NOT slides)"
        far, joined = self.windows[-1], f"{paired} USING (subject_id)"
        if far != "all" and self._has_moments(f"uses >= {MANY_MOMENTS} AND NOT slides"):
            # Time is cut into spans as long as the window, which then touches two at most. That
            # saves comparing each moment of a long stay with all of its events.
            span = far // MICROSECOND
            joined = f"""(
                SELECT subject_id AS patient, sample, prediction_time, unnest(generate_series(
                    epoch_us({self._opens}) // {span}, epoch_us(prediction_time) // {span})) AS span
                FROM {paired}
            ) ON subject_id = patient AND epoch_us(known_at) // {span} = span"""
        return f"""batch_events JOIN {joined}
            WHERE known_at > {self._opens} AND known_at <= prediction_time"""

    def timelines(self) -> str | None:
        """A subquery for a window to slide over, if any moments are left out of the `pairs`.

        Among each code's events stands a row for each moment, which alone has a `sample`. `clock`
        orders them in microseconds, and `origin` is one of the patient's times.
        """
        if not self._has_moments("slides"):
            return None
        return """(
            WITH own AS (
                SELECT * FROM batch_events JOIN (
                    SELECT subject_id, min(prediction_time) AS origin
                    FROM batch_moments WHERE slides GROUP BY subject_id
                ) USING (subject_id))
            SELECT *, epoch_us(known_at) AS clock FROM own
            UNION ALL BY NAME
            SELECT subject_id, number, sample, epoch_us(prediction_time) AS clock
            FROM batch_moments JOIN (SELECT DISTINCT subject_id, number FROM own) USING (subject_id)
            WHERE slides
        )"""

    def _has_moments(self, condition: str) -> bool:
        return scalar(self.records.db, f"SELECT EXISTS (FROM moments WHERE {condition})")
