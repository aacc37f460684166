"""Features from the columns of a table: numbers, categories, and bags of codes."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext, suppress

from ehrdrift.errors import StudyError, listed
from ehrdrift.features.entries import Column, Entries
from ehrdrift.features.fetching import Part, fetch_entries
from ehrdrift.patterns import folded, matching_columns
from ehrdrift.sources.cells import NUMBER_LIKE, finite, not_numbers, unpadded, unreadable
from ehrdrift.sources.table import TableRecords
from ehrdrift.sql import first_column, identifier, is_in, literal, scalar, text_list
from ehrdrift.study.groups import Features

# A few such as `5 mg`, `141 (H)`, `5.2*` or `120/80` are categories; many are measurements.
WITH_UNIT = r"[-+]?[\d.,]*\d ?([\pL°][\pL/ ]*[²2]?|\([HL]+\)|\*+|/\d{2,3})"
MOST_CATEGORIES_WITH_UNITS = 15
COLUMNS_AT_ONCE = 50  # unnesting 200 at once is four times as slow
CELLS_A_PART = 30_000_000


def column_features(
    records: TableRecords, group: Features, key: str, taken: Mapping[str, Features], exact: bool
) -> Entries:
    """`taken` holds the columns that this group may not use, under the keys that use them."""
    plain = _matching(records, group.columns, f"{key}.columns", group.optional)
    coded = _matching(records, group.code_columns, f"{key}.code_columns", group.optional)
    _check_free(records, plain, coded, key, taken)
    # Most columns hold nothing but numbers, and need no look at each of their spellings.
    clean: list[str] = []
    queries = []
    for typed in (True, False):
        alike = [name for name in plain if (name in records.doubles) == typed]
        if found := _clean_columns(records, alike):
            place = f"position + {len(clean) - 1}"
            queries.append(f"SELECT sample, {place}, number FROM ({_numbers(records, found)})")
            clean += found
    columns = [Column(name, "", "value") for name in clean]
    if (spelled := [name for name in plain if name not in clean]) or coded:
        _create_spellings(records, spelled, coded)
        numeric = _numeric_columns(records, plain, key, all_required=exact)
        columns += _create_meanings(records, numeric, coded, first_place=len(clean))
        combine = "sum"
        if group.occurrences == "presence":
            combine = "max"
            columns = [c._replace(kind="flag") if c.kind == "count" else c for c in columns]
        queries.append(f"""
            SELECT sample, place, {combine}(if(kind = 'value', number, 1))
            FROM cells JOIN meanings USING (position, raw) GROUP BY ALL""")
    if not (columns or group.optional):
        raise StudyError(
            f"{key}: every cell of {listed([*plain, *coded])} is missing. "
            "Check `data.missing`, or name other columns."
        )
    count = scalar(records.db, "SELECT count(*) FROM samples")
    parts = _parts(queries, count, step=CELLS_A_PART // (len(plain) + len(coded) + 1))
    return fetch_entries(records.db, columns, parts, count, exact)


def _parts(queries: list[str], count: int, step: int) -> Iterator[Part]:
    for first in range(0, count, step):
        own = range(first, min(first + step, count))
        inside = f"sample >= {own.start} AND sample < {own.stop}"
        yield Part(own, [f"FROM ({query}) WHERE {inside}" for query in queries])


def _matching(
    records: TableRecords, patterns: Iterable[str], key: str, optional: bool
) -> list[str]:
    found: set[str] = set()
    for pattern in patterns:
        with suppress(StudyError) if optional else nullcontext():
            found.update(matching_columns([pattern], records.columns, key))
    return sorted(found, key=folded)


def _check_free(
    records: TableRecords,
    plain: list[str],
    coded: list[str],
    key: str,
    taken: Mapping[str, Features],
) -> None:
    if both := [name for name in plain if name in coded]:
        raise StudyError(f"{key}: {listed(both)} is in `columns` and `code_columns`. Keep one.")
    for owner, other in taken.items():
        # If a pattern of the other's matches nothing, its own job says so.
        used = _matching(records, (*other.columns, *other.code_columns), owner, optional=True)
        if shared := sorted({*plain, *coded}.intersection(used), key=folded):
            raise StudyError(
                f"{key}: {listed(shared)} is already used by {owner}. Take it out of this group."
            )


def _cells(names: list[str], kind: str = "VARCHAR") -> str:
    """A query for each cell's sample, its column's position from 1, and its raw content."""
    parts = []
    for first in range(0, len(names), COLUMNS_AT_ONCE):
        some = names[first : first + COLUMNS_AT_ONCE]
        positions = list(range(first + 1, first + len(some) + 1))
        parts.append(f"""
            SELECT samples.sample, unnest({positions}) AS position,
                unnest([{", ".join(f"rows.{identifier(name)}::{kind}" for name in some)}]) AS raw
            FROM rows JOIN samples ON rows.file_row_number = samples.origin""")
    return " UNION ALL ".join(parts)


def _reading(
    records: TableRecords, names: list[str], cell: str, checked: bool = False
) -> tuple[str, str]:
    """SQL for such a cell's number, if it is plainly one, and for whether it is recorded."""
    cells = records.cells
    number, filled = cells.number(cell), f"{cell} NOT IN {text_list(cells.missing)}"
    if records.doubles.issuperset(names):
        number, filled = finite(cell), f"NOT isnan({cell})"
    elif checked:  # checking again would take as long as the reading
        number = f"try_cast({cells.respelled_number(cell)} AS DOUBLE)"
    return number, f"({filled} AND {cells.is_recorded(number)})"


def _numbers(records: TableRecords, names: list[str]) -> str:
    """A query for the recorded cells of clean columns, each with its `number`."""
    number, recorded = _reading(records, names, "raw", checked=True)
    kind = "DOUBLE" if records.doubles.issuperset(names) else "VARCHAR"
    return f"SELECT *, {number} AS number FROM ({_cells(names, kind)}) WHERE {recorded}"


def _clean_columns(records: TableRecords, names: list[str]) -> list[str]:
    if not names:
        return []
    readings = (_reading(records, names, identifier(name)) for name in names)
    tests = (
        f"bool_and(CASE WHEN {recorded} THEN {number} NOTNULL END)" for number, recorded in readings
    )
    [clean] = records.db.execute(f"""
        SELECT {", ".join(tests)}
        FROM rows SEMI JOIN samples ON rows.file_row_number = samples.origin""").fetchall()
    return [name for name, is_clean in zip(names, clean, strict=True) if is_clean]


def _create_spellings(records: TableRecords, plain: list[str], coded: list[str]) -> None:
    """Create `cells`, one row a cell, and `spellings`, one row a distinct filled one.

    The code columns are pooled under the first of them.
    """
    cells, names = records.cells, [*plain, *coded]
    records.db.execute(f"""
        CREATE VIEW cells AS SELECT sample, least(position, {len(plain) + 1}) AS position, raw
        FROM ({_cells(names)}) WHERE raw NOTNULL;
        CREATE TABLE spellings AS
        SELECT position, ({text_list(names)})[position] AS name, raw, {cells.text("raw")} AS text,
            {cells.number("text")} AS number, uses
        FROM (SELECT position, raw, count(*) AS uses FROM cells GROUP BY ALL)
        -- A code is no number, so `missing: [99]` spares 099.
        WHERE text NOTNULL AND (position > {len(plain)} OR {cells.is_recorded("number")})""")


def _create_meanings(
    records: TableRecords, numeric: list[str], coded: list[str], first_place: int
) -> list[Column]:
    """Create `meanings`, which gives each spelling its place among the columns returned."""
    records.db.execute(f"""
        CREATE TABLE meanings AS
        SELECT position, raw, number,
            CASE WHEN name IN {text_list(numeric)} THEN 'value'
                WHEN name IN {text_list(coded)} THEN 'count' ELSE 'flag' END AS kind,
            if(kind = 'count', {_code(records, coded)}, name) AS feature,
            if(kind = 'flag', lower(text), '') AS detail,
            dense_rank() OVER (ORDER BY kind, if(kind = 'count', feature, lower(feature)), detail)
                + {first_place - 1} AS place
        FROM spellings""")
    query = "SELECT feature, detail, kind FROM meanings GROUP BY ALL ORDER BY min(place)"
    return [Column(*row) for row in records.db.execute(query).fetchall()]


def _code(records: TableRecords, names: list[str]) -> str:
    """Among codes such as 428.1, the `.0` of 428.0 is part of the code."""
    dotted = f"SELECT 1 FROM spellings WHERE {is_in('name', names)} AND '.' IN text LIMIT 1"
    return unpadded("raw") if first_column(records.db, dotted) else "text"


def _numeric_columns(
    records: TableRecords, names: list[str], key: str, all_required: bool
) -> list[str]:
    """A column is numeric if numbers fill half its cells, or are most of its distinct values.

    A few whole numbers among many words are a scale, such as 1, 2, 3 and `not assessed`.
    """
    like = f"regexp_full_match(text, {literal(NUMBER_LIKE)})"
    with_unit = f"regexp_full_match(text, {literal(WITH_UNIT)})"
    numeric = first_column(
        records.db,
        f"""SELECT name FROM spellings WHERE {is_in("name", names)} GROUP BY name
            HAVING {all_required} OR 2 * sum(uses * {like}::INTEGER) >= sum(uses)
                OR count_if({like}) > greatest(count(*) / 2, 5)
                OR count_if({like}) > count(*) / 2 AND bool_or(number % 1 != 0)
                OR count_if({with_unit}) > greatest(count(*) / 2, {MOST_CATEGORIES_WITH_UNITS})
            ORDER BY name""",
    )
    broken = first_column(
        records.db,
        f"SELECT name FROM spellings WHERE number IS NULL AND {is_in('name', numeric)} ORDER BY 1",
    )
    if broken:
        spellings = f"(FROM spellings WHERE name = {literal(broken[0])})"
        examples = unreadable(records.db, spellings, "text", "number")
        raise not_numbers(key, broken[0], examples, records.data)
    return numeric
