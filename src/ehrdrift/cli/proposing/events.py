"""Proposes a study of events: MEDS, MIMIC-IV or OMOP, and the groups of a long table."""

import re
from collections.abc import Iterator

import pandas as pd

from ehrdrift.cli.proposing import names
from ehrdrift.cli.proposing.columns import words_of
from ehrdrift.cli.proposing.groups import CodeFamily, code_groups
from ehrdrift.cli.proposing.people import PERSONAL
from ehrdrift.cli.proposing.periods import SHIFTED
from ehrdrift.cli.proposing.writing import DOUBT, doubted, flow, mentioned, quoted
from ehrdrift.cohorts.shifted_dates import is_shifted
from ehrdrift.identifiers import is_identifier, is_personal_header, is_personal_value
from ehrdrift.patterns import matching
from ehrdrift.registry import EVENT_SOURCES, load
from ehrdrift.sources.concepts import Concepts
from ehrdrift.sources.folder_tables import Folder
from ehrdrift.sql import connect
from ehrdrift.study.data import LongTableData, MedsData, OmopData

SURVEY = """
    SELECT code, count(*) AS events, count(time) AS timed, count(numeric_value) AS valued
    FROM ({events}) WHERE code NOTNULL GROUP BY code ORDER BY events DESC, code"""
ENDS = {"admission": names.ADMISSION, "discharge": names.DISCHARGE}
REAL_DATES = f"# {DOUBT} are the dates real? A shift for each patient would blur or hide any drift."
FLOWSHEET = "LAB//22????//*"  # what MIMIC's intensive care charts, in a MEDS copy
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
    if kind == "omop":
        yield from SHIFTED if _has_shifted_visits(path) else [REAL_DATES]


def _has_shifted_visits(path: str) -> bool:
    data, start = OmopData(format="omop", path=path), "visit_start_date"
    with connect() as db:
        visits = Folder(db, data.tables(), data).scan("visit_occurrence", {start: "TIMESTAMP"})
        return is_shifted(db, visits, start)


def meds_study(path: str) -> Iterator[str]:
    yield from ("data:", "  format: meds", f"  path: {quoted(path)}")
    data = MedsData(format="meds", path=path)
    with connect() as db:
        db.execute("CREATE TABLE names (code VARCHAR, name VARCHAR)")
        events = load(EVENT_SOURCES[data.format])(db, data, data.files())
        codes = db.execute(SURVEY.format(events=events)).df()
        shifted = is_shifted(db, f"({events})", "time")
    if shifted:
        yield "  # patients: mimiciv/hosp/patients.csv.gz  # gives a copy of MIMIC its real years"
    if charted := matching(FLOWSHEET, codes.code):
        doubt = "are these MIMIC's flowsheet rows, and so no laboratory results?"
        yield doubted(f"  families: {{VITAL: {flow([FLOWSHEET])}}}", doubt)
        moved = "VITAL" + codes.code.str.removeprefix("LAB")
        codes["code"] = codes.code.mask(codes.code.isin(charted), moved)
    yield from study_of_codes(data, codes)
    yield from SHIFTED if shifted else ()


def study_of_codes(data: MedsData | LongTableData, codes: pd.DataFrame) -> Iterator[str]:
    """`codes` has the columns of SURVEY."""
    concepts = Concepts(data, list(codes.code))
    guessed = {name: _named_like(name, codes) for name in ENDS if not concepts.codes(name)}
    if guessed:
        yield doubted("  concepts:", "which codes open and close a stay?")
        for name, found in guessed.items():
            yield f"    {name}: {flow(found or [f'your_{name}_code'])}"
    yield from TASKS
    yield doubted("groups:", "how far back should each look? Drift is traced to these groups")
    of_stays = [code for name in OF_STAYS for code in guessed.get(name) or concepts.codes(name)]
    codes.loc[codes.code.isin(concepts.codes("birth")), "timed"] = 0
    codes = codes[~codes.code.isin(of_stays)]
    codes = codes.assign(prefix=codes.code.str.extract(r"^([^*?]+?(?://|::|:))", expand=False))
    personal = [prefix for prefix, own in codes.groupby("prefix") if _is_personal(str(prefix), own)]
    # A code with no family is written out in the study file.
    loose = codes.code[codes.prefix.isna()]
    named = [code for code in loose if is_personal_header(code) or is_personal_value(code)]
    yield from code_groups(
        _families(codes[~(codes.prefix.isin(personal) | codes.code.isin(named))])
    )
    if personal:
        yield f"# {DOUBT} left out as {PERSONAL}: {mentioned([f'{own}*' for own in personal])}"


def _is_personal(prefix: str, codes: pd.DataFrame) -> bool:
    """Timed codes are many and may each be rare, so their spread says nothing."""
    rows = dict(zip(codes.code.str.removeprefix(prefix), codes.events, strict=True))
    return is_identifier(prefix, rows, patients_known=bool(codes.timed.any()))


def _named_like(end: str, codes: pd.DataFrame) -> list[str]:
    """The commonest such code without values, which a weight at admission would have."""
    plain = codes.code[codes.valued == 0]
    return [code for code in plain if re.search(ENDS[end], words_of(code.split("//")[-1]))][:1]


def _families(codes: pd.DataFrame) -> dict[str, CodeFamily]:
    """By what precedes `//`, or a like mark. Codes without one are pooled by their kind."""
    kind = (codes.valued > 0).map({True: "measurements", False: "codes"})
    name = codes.prefix.str.rstrip("/:").fillna(kind.where(codes.timed > 0, "static"))
    families = {}
    for family, own in codes.groupby(name, sort=False):
        patterns = list((own.prefix + "*").fillna(own.code).unique())
        is_timed = bool(2 * own.timed.sum() > own.events.sum())
        families[family] = CodeFamily(patterns, is_timed, 4 * own.valued.sum() > own.events.sum())
    return families
