"""The table `samples` while it is narrowed, with a count of what each step leaves."""

from typing import NamedTuple

from ehrdrift.errors import StudyError
from ehrdrift.sql import Connection, scalar

MOST_SAMPLES = 20_000_000


class Remaining(NamedTuple):
    step: str
    patients: int
    samples: int
    patients_affected: int


class Funnel:
    """Every candidate has these columns; a source may add more for its own filters.

    origin           unique, and the key for a record's attributes
    subject_id
    stay             shared by the samples of one stay
    identity         text that tells a patient's samples apart, whatever the order of the files
    prediction_time  on the patient's clock
    date, until      the calendar time that decides the period, and the end of its precision
    label, known_at  null if unknown; the calendar time from which the label could be used
    stay_label       whether its stay is a case; null if unknown, or for a sample after the onset
    onset            null if there is none, or the source does not tell
    set_aside        the source gives a label, but its window passes the end of follow-up
    look_alikes      shared by rows that may be one patient, where no patient is named
    """

    def __init__(self, db: Connection, key: str, step: str, candidates: str) -> None:
        self.db, self.key = db, key
        self.attrition: list[Remaining] = []
        if scalar(db, f"CREATE TABLE samples AS {candidates}") > MOST_SAMPLES:
            raise StudyError(
                f"{key}: there are over {MOST_SAMPLES:,} {step}, which is the most. "
                "Predict less often, or export fewer years or patients."
            )
        db.execute("""
            ALTER TABLE samples ADD COLUMN IF NOT EXISTS set_aside BOOLEAN;
            ALTER TABLE samples ADD COLUMN IF NOT EXISTS look_alikes VARCHAR""")
        self._count(step, patients_affected=0)

    def precede(self, step: str, patients: int, samples: int, renamed: str) -> None:
        """Put an earlier count first. The patients that it affects are a lower bound."""
        first, *rest = self.attrition
        affected = max(patients - first.patients, samples > first.samples)
        self.attrition = [
            Remaining(step, patients, samples, 0),
            first._replace(step=renamed, patients_affected=int(affected)),
            *rest,
        ]

    def keep(self, step: str, condition: str) -> None:
        """Leave out the samples for which the condition is false or null."""
        self.db.execute(f"""
            CREATE OR REPLACE TABLE dropped AS
            SELECT origin, subject_id FROM samples WHERE ({condition}) IS NOT TRUE;
            DELETE FROM samples WHERE origin IN (SELECT origin FROM dropped)""")
        self._count(
            step, scalar(self.db, "SELECT count(*) FROM (SELECT DISTINCT subject_id FROM dropped)")
        )

    def keep_first(self, step: str, count: int, among: str, order: str) -> None:
        """Keep the samples with the first `count` distinct values of `order` in each partition."""
        rank = f"dense_rank() OVER (PARTITION BY {among} ORDER BY {order})"
        self.keep(step, f"origin IN (SELECT origin FROM samples QUALIFY {rank} <= {count})")

    def add(self, column: str, query: str) -> None:
        """Add a column from a query for `origin` and `value`."""
        self.db.execute(f"""
            CREATE OR REPLACE TABLE samples AS
            SELECT samples.*, added.value AS {column}
            FROM samples LEFT JOIN ({query}) added USING (origin)""")

    def _count(self, step: str, patients_affected: int) -> None:
        [(patients, samples)] = self.db.execute(
            "SELECT count(DISTINCT subject_id), count(*) FROM samples"
        ).fetchall()
        if not samples:
            raise StudyError(
                f"{self.key}: no sample is left after the step '{step}'. "
                "Check the data, or loosen the setting behind that step."
            )
        self.attrition.append(Remaining(step, patients, samples, patients_affected))
