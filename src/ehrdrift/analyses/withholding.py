"""Finds the values that may point to a person, so that no shareable file shows them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

import pandas as pd

from ehrdrift.identifiers import WITHHELD, is_identifier, is_personal_value
from ehrdrift.patterns import matching_columns
from ehrdrift.sources.events import EventRecords
from ehrdrift.sources.records import Records
from ehrdrift.sources.table import TableRecords

CodeColumns = Mapping[str, Sequence[str]]
"""Each group's `code_columns`."""


def withheld_levels(records: Records, name: str, levels: Iterable[str]) -> dict[str, str]:
    """A numbered stand-in for each level of a column or static code that may not be shown."""
    counts, known = _patients_by_value(records, name), _patients_known(records)
    own = {level: counts[level.lower()] for level in sorted(levels) if level.lower() in counts}
    all_of_them = is_identifier(name, own, known)
    withheld = (level for level in own if all_of_them or is_personal_value(level, known))
    return {level: f"{WITHHELD} {number}" for number, level in enumerate(withheld, 1)}


def mark_withheld(
    records: Records, code_columns: CodeColumns, tables: Mapping[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """A table that names features gains `withheld`: its column that may not be shown, if any."""
    column = (
        _of_table(records, code_columns)
        if isinstance(records, TableRecords)
        else _of_events(records)
    )
    marked = dict(tables)
    for name, table in tables.items():
        if "feature" in table:
            names = table.reindex(columns=["group", "feature", "detail"], fill_value="")
            marked[name] = table.assign(withheld=[column(*row) for row in names.to_numpy()])
    return marked


def _of_table(records: TableRecords, code_columns: CodeColumns) -> Callable[[str, str, str], str]:
    known, columns = _patients_known(records), set(records.columns)
    samples = cache(lambda: records.db.execute("SELECT origin, subject_id FROM samples").df())

    @cache
    def counts(name: str) -> Counter[str]:
        words = pd.Series(
            records.words(name, samples().origin.to_numpy()), dtype=object
        ).str.lower()
        return Counter(samples().subject_id.groupby(words).nunique().to_dict())

    identifies = cache(lambda name: is_identifier(name, counts(name), known))

    @cache
    def coded(group: str) -> list[str]:
        return matching_columns(code_columns[group], records.columns, group)

    def column(group: str, feature: str, detail: str) -> str:
        if detail:
            return "detail" if identifies(feature) or is_personal_value(detail, known) else ""
        if not feature or feature in columns:
            return ""
        # A group's codes are pooled. Beside an identifier, only those of other columns are shown.
        ordinary = [name for name in coded(group) if not identifies(name)]
        vouched = ordinary == coded(group) or any(feature.lower() in counts(n) for n in ordinary)
        return "" if vouched and not is_personal_value(feature, known) else "feature"

    return column


def _of_events(records: EventRecords) -> Callable[[str, str, str], str]:
    """A code such as `POSTCODE//LS1` is a value of the column `POSTCODE`."""
    families: dict[str, dict[str, int]] = {}
    for code in records.concepts.known_codes:
        family, value = _split(code)
        families.setdefault(family, {})[value] = 1
    identifies = cache(lambda name: is_identifier(name, families.get(name, {}), True))

    def column(group: str, feature: str, detail: str) -> str:
        family, value = _split(feature)
        return "feature" if identifies(family) or is_personal_value(value, True) else ""

    return column


def _split(code: str) -> tuple[str, str]:
    *family, value = re.split("//|[=:]", code, maxsplit=1)
    return "".join(family), value


def _patients_known(records: Records) -> bool:
    """Where the stay stands in for the patient, one patient may still look like many."""
    if isinstance(records, TableRecords):
        return records.data.subject not in (None, records.data.stay)
    return True


def _patients_by_value(records: Records, name: str) -> Counter[str]:
    """By value in lower case. One patient with two spellings counts twice."""
    query = f"""SELECT value::VARCHAR, count(DISTINCT subject_id)
        FROM samples JOIN ({records.attribute(name, name)}) USING (origin)
        WHERE value NOTNULL GROUP BY 1"""
    counts: Counter[str] = Counter()
    for value, patients in records.db.execute(query).fetchall():
        counts[value.lower()] += patients
    return counts
