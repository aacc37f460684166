"""The stored shards, as the views `events`, `stays`, `codes` and `source_rows`."""

from collections.abc import Sequence
from pathlib import Path

from ehrdrift.errors import StudyError, suggestion
from ehrdrift.patterns import folded
from ehrdrift.sources.concepts import Concepts
from ehrdrift.sql import Connection, first_column, is_in, text_list
from ehrdrift.study.data import EventData


class EventRecords:
    def __init__(
        self, db: Connection, data: EventData, shards: Sequence[Path], only: int | None = None
    ) -> None:
        """With `only`, read the events of one shard. The codes are always those of all."""
        self.db, self.data = db, data

        def scan(name: str, folders: Sequence[Path]) -> str:
            files = text_list(folder / f"{name}.parquet" for folder in folders)
            return f"read_parquet({files}, file_row_number = true, hive_partitioning = false)"

        chosen = shards if only is None else [shards[only]]
        db.execute(f"""
            CREATE VIEW events AS FROM {scan("events", chosen)};
            CREATE VIEW stays AS SELECT * EXCLUDE file_row_number FROM {scan("stays", chosen)};
            CREATE TABLE codes AS
            SELECT code, sum(events) AS events, sum(timed) AS timed, sum(valued) AS valued,
                min(earliest) AS earliest, max(latest) AS latest, min(name) AS name
            FROM {scan("codes", shards)} GROUP BY code;
            CREATE VIEW source_rows AS FROM {scan("rows", shards)}""")
        self.concepts = Concepts(data, self.codes_where("true"))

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
