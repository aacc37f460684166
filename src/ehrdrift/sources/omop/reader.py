"""Events from an export of the OMOP Common Data Model, 5.3 or 5.4."""

from pathlib import Path

from ehrdrift.sources.omop import facts, people, visits, vocabulary
from ehrdrift.sources.omop.export import Export
from ehrdrift.sql import Connection
from ehrdrift.study.data import OmopData


def read(db: Connection, data: OmopData, files: list[Path]) -> str:
    export = Export(db, data.tables(), data)
    vocabulary.create(export)
    visits.create(export, data.inpatient_visits)
    parts = [*people.events(export), *visits.events(), *facts.events(export)]
    # A date of death or of a visit is never taken for a charted midnight.
    return f"""SELECT * REPLACE (coalesce(no_clock, true) AS no_clock)
        FROM ({" UNION ALL BY NAME ".join(f"({part})" for part in parts)})"""
