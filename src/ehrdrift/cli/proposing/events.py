"""Proposes a study of events: a long table, MEDS, MIMIC-IV or OMOP."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from ehrdrift.cli.proposing.columns import Column
from ehrdrift.cli.proposing.groups import CodeFamily, code_groups
from ehrdrift.cli.proposing.tables import data_lines, subject_columns, time_columns
from ehrdrift.cli.proposing.writing import DOUBT, doubted, quoted
from ehrdrift.cohorts.shifted_dates import is_shifted
from ehrdrift.registry import EVENT_SOURCES, load
from ehrdrift.sources.concepts import Concepts
from ehrdrift.sql import connect
from ehrdrift.study.data import LongTableData, MedsData

CODE = r"_(code|item|itemid|concept|variable|test|event|parameter|measurement)(_name|_id|_code)?_$"
VALUE = r"_(value|valuenum|result)_"
MOST_COLUMNS = 8  # of a long table
OF_STAYS = ("admission", "discharge", "icu_admission", "icu_discharge", "death")
TASKS = (
    doubted("tasks:", "what is predicted, and when? These are made at admission"),
    "  long_stay: {outcome: long_stay, at_least: 7d}",
    "  # mortality: {outcome: death}",
    "  # readmission: {outcome: readmission, at: discharge, within: 30d}",
)


def folder_study(kind: str, path: str) -> Iterator[str]:
    yield from ("data:", f"  format: {kind}", f"  path: {quoted(path)}", *TASKS)
    yield "  # sepsis: {outcome: sepsis3, stay: icu, at: 4h, within: 7d}"
    yield "# The groups of features are built in. `ehrdrift check` shows them."


def meds_study(path: str) -> Iterator[str]:
    yield from ("data:", "  format: meds", f"  path: {quoted(path)}")
    yield from _from_codes(MedsData(format="meds", path=path))


def long_table_study(path: str, columns: Sequence[Column]) -> Iterator[str] | None:
    """None unless the table has one row an event."""
    subject = next(iter(subject_columns(columns)), None)
    code = next((column for column in columns if column.is_called(CODE)), None)
    value = next((column for column in columns if column.is_called(VALUE)), None)
    has_label = any(
        len(column.counts) == 2 and column not in (subject, code, value) and not column.is_date
        for column in columns
    )
    if not (subject and code) or has_label or len(columns) > MOST_COLUMNS:
        return None
    times, doubt = time_columns(path, columns)
    named = {"subject": subject.name, "code": code.name} | ({"value": value.name} if value else {})
    data = LongTableData.model_validate(
        {"format": "events", "path": path, "time": [column.name for column in times]} | named
    )
    keys = (f"  {key}: {quoted(name)}" for key, name in named.items())
    return iter([*data_lines("events", path, columns, times, doubt), *keys, *_from_codes(data)])


def _from_codes(data: MedsData | LongTableData) -> Iterator[str]:
    files: list[Path] = data.files()
    with connect() as db:
        db.execute("CREATE TABLE names (code VARCHAR, name VARCHAR)")
        events = load(EVENT_SOURCES[data.format])(db, data, files)
        codes = db.execute(f"""
            SELECT code, count(*) AS events, count(time) AS timed, count(numeric_value) AS valued
            FROM ({events}) WHERE code NOTNULL GROUP BY code ORDER BY events DESC, code""").df()
        shifted = is_shifted(db, f"({events})", "time")
    concepts = Concepts(data, list(codes.code))
    if shifted:
        yield f"  # {DOUBT} the dates are shifted. For MIMIC, real years come from its own table:"
        yield "  # patients: mimiciv/hosp/patients.csv.gz"
    if absent := [name for name in OF_STAYS[:2] if not concepts.codes(name)]:
        yield doubted("  concepts:", "name the codes that open and close a stay")
        yield from (f"    {name}: [your_{name}_code]" for name in absent)
    yield from TASKS
    yield doubted("groups:", "how far back should each look? Drift is traced to these groups")
    of_stays = [code for name in OF_STAYS for code in concepts.codes(name)]
    codes.loc[codes.code.isin(concepts.codes("birth")), "timed"] = 0
    yield from code_groups(_families(codes[~codes.code.isin(of_stays)]))


def _families(codes: pd.DataFrame) -> dict[str, CodeFamily]:
    """By what precedes `//`, or a like mark. Codes without one are pooled by their kind."""
    prefix = codes.code.str.extract(r"^([^*?]+?(?://|::|:))", expand=False)
    kind = (codes.valued > 0).map({True: "measurements", False: "codes"})
    name = prefix.str.rstrip("/:").fillna(kind.where(codes.timed > 0, "static"))
    families = {}
    for family, own in codes.assign(prefix=prefix).groupby(name, sort=False):
        patterns = list((own.prefix + "*").fillna(own.code).unique())
        is_timed = bool(2 * own.timed.sum() > own.events.sum())
        families[family] = CodeFamily(patterns, is_timed, 4 * own.valued.sum() > own.events.sum())
    return families
