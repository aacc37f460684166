"""The stored events, as the views `events`, `stays`, `codes` and `source_rows`."""

from collections.abc import Sequence
from pathlib import Path

from ehrdrift.errors import StudyError, suggestion
from ehrdrift.patterns import folded
from ehrdrift.sources.concepts import Concepts
from ehrdrift.sources.stored import create_events
from ehrdrift.sql import Connection, first_column, is_in, numbers_list, scan, text_list
from ehrdrift.study.data import EventData


class EventRecords:
    def __init__(self, db: Connection, data: EventData, folder: Path) -> None:
        self.db, self.data = db, data
        create_events(db, data, folder)
        db.execute(f"""
            CREATE VIEW stays AS FROM {scan(folder / "stays.parquet")};
            CREATE TABLE codes AS FROM {scan(folder / "codes.parquet")};
            CREATE VIEW source_rows AS FROM {scan(folder / "rows.parquet")}""")
        self.concepts = Concepts.stored(db, data)
        self.ignored: dict[str, int] = {}
        """What an outcome could not use, as a step of the attrition, with its count of patients."""

    def codes_where(self, condition: str) -> list[str]:
        return first_column(self.db, f"SELECT code FROM codes WHERE {condition} ORDER BY code")

    def static_codes(self) -> list[str]:
        """Codes that hold at all times. A rare diagnosis that has lost its time is not one."""
        return first_column(
            self.db,
            f"""SELECT code FROM codes WINDOW family AS (PARTITION BY split_part(code, '//', 1))
                QUALIFY timed = 0 AND 2 * sum(timed) OVER family < sum(events) OVER family
                    AND NOT {self.concepts.condition("billing")}
                ORDER BY code""",
        )

    def known(self, codes: Sequence[str]) -> str:
        """A subquery for the events of some codes, each with its code's `number` among those.

        `known_at` is when a model can first see it. Billing codes are assigned after a stay,
        whatever their stamps say.
        """
        billing = set(self.concepts.codes("billing"))
        billed = numbers_list(int(code in billing) for code in codes)
        may_be_billed = self.data.format == "omop" or not billing.isdisjoint(codes)
        return f"""(
            SELECT subject_id, time, code, number, numeric_value,
                CASE WHEN time NOTNULL THEN greatest(latest, available, coded_at) END AS known_at
            FROM events JOIN (
                SELECT unnest({text_list(codes)}) AS code, unnest({billed})::BOOLEAN AS is_billed,
                    unnest(range({len(codes)}))::INTEGER AS number
            ) USING (code)
            LEFT JOIN (
                SELECT subject_id AS patient, start,
                    lead(start, 1, 'infinity') OVER (PARTITION BY subject_id ORDER BY start, finish)
                        AS next_start,
                    -- A stay with no discharge is not coded, unless a later one proves it over.
                    coalesce(finish, next_start) AS coded_at
                FROM stays WHERE kind = 'hospital' AND {may_be_billed}
            ) ON patient = if(is_billed OR billed, subject_id, NULL)
                AND latest >= start AND latest < next_start)"""

    def births(self) -> str:
        return f"""(SELECT subject_id, min(time) AS birth FROM events
            WHERE {self.concepts.condition("birth")} GROUP BY subject_id)"""

    def attribute(self, name: str, key: str) -> str:
        """A query for the `origin` and text `value` of each sample: its age, or a static code."""
        if folded(name) == "age" and self.concepts.codes("birth"):
            return f"""SELECT origin, date_sub('year', birth, prediction_time)::VARCHAR AS value
                FROM samples JOIN {self.births()} USING (subject_id)"""
        if not (codes := self._attribute_codes(name)):
            families = {code.split("//")[0] for code in self.static_codes()}
            raise StudyError(
                f"{key}: no static code starts with '{name}'. "
                + suggestion(name, sorted(families | set(self.usual_attributes())))
            )
        return f"""
            SELECT origin, min(coalesce(numeric_value::VARCHAR, regexp_replace(code, '^.*?//', '')))
                AS value
            FROM samples JOIN events USING (subject_id)
            WHERE {is_in("code", codes)} GROUP BY origin"""

    def usual_attributes(self) -> list[str]:
        found = {"age": self.concepts.codes("birth"), "sex": self._attribute_codes("sex")}
        return [name for name, codes in found.items() if codes]

    def _attribute_codes(self, name: str) -> list[str]:
        static = self.static_codes()
        by_concept = set(self.concepts.codes(folded(name))).intersection(static)
        return sorted(by_concept) or [c for c in static if folded(c.split("//")[0]) == folded(name)]
