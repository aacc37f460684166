"""Gives the columns that a query names their types, without changing a code such as 428.10."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ehrdrift.errors import StudyError
from ehrdrift.patterns import folded
from ehrdrift.sources.reader import Column
from ehrdrift.sources.times import CLOCK, likely_dates
from ehrdrift.sql import Connection, first_column, identifier, literal, scalar
from ehrdrift.study.data import FlatFiles

Node = dict[str, Any]
"""Of DuckDB's syntax tree."""

TEXT_FUNCTIONS = (
    r"\|\||!?~~\*?|\^@|concat\w*|regexp_\w+|str(ing)?_\w+|substr\w*|[lr]?trim|[lr]pad|left|right"
    r"|(starts|ends)_with|prefix|suffix|contains|split_part|replace|len(gth)?|lower|upper|count"
)
TEXT_OPERATORS = ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL", "OPERATOR_CAST")
EQUALITIES = r"COMPARE_(NOT_?)?(EQUAL|IN|DISTINCT_FROM)"
GROUPINGS = ("group_expressions", "partitions", "distinct_on_targets")


def _mentions(query: str, column: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(folded(column))}(?!\w)", query.casefold()))


def queried_columns(data: FlatFiles, columns: list[str]) -> dict[str, Column]:
    """Only those that the query names get a type. An event's code is taken as it is written."""
    code = folded(getattr(data, "code", ""))
    is_typed = (_mentions(data.query or "", name) and folded(name) != code for name in columns)
    return {
        f"c{place}": Column((name,), "spelled" if typed else "name")
        for place, (name, typed) in enumerate(zip(columns, is_typed, strict=True))
    }


def create_data(db: Connection, data: FlatFiles, rows: str, columns: dict[str, Column]) -> str:
    """Create the view `data`, and return the query as it is to be run.

    A column of decimals may hold codes. It stays text, and is cast wherever the query computes.
    """
    query = (data.query or "").strip().rstrip(";")
    readings = {c.names[0]: _readings(db, rows, name, c, data) for name, c in columns.items()}
    spelled = {folded(name) for name, found in readings.items() if len(found) > 1}
    tree, example = (
        json.loads(scalar(db, f"SELECT json_serialize_sql({literal(text)})"))
        for text in (query, "SELECT x::DOUBLE")
    )
    if keeps_spelling := spelled and _goes_by_names(tree):
        [cast] = example["statements"][0]["node"]["select_list"]
        _cast(tree, _with_aliases(tree, spelled), cast, as_text=False)
        query = scalar(db, f"SELECT json_deserialize_sql({literal(json.dumps(tree))})")
    shown = (f"{r[-1 if keeps_spelling else 0]} AS {identifier(n)}" for n, r in readings.items())
    db.execute(f"CREATE VIEW data AS SELECT {', '.join(shown)} FROM {rows}")
    return query


def _readings(db: Connection, rows: str, stored: str, column: Column, data: FlatFiles) -> list[str]:
    """SQL for a column in its narrowest type, and also as text if it may hold codes."""
    if column.kind != "spelled":
        return [stored]
    text, integer = f"{stored}_text", f"try_cast({stored}_text AS BIGINT)"
    [(integers, numbers, whole, dotted)] = db.execute(rf"""
        SELECT bool_and({integer}::VARCHAR IS NOT DISTINCT FROM {text}
                AND ({stored} IS NULL OR {text} NOTNULL)),
            bool_and({stored}_word IS NULL AND coalesce({text} < 'A', true)),
            bool_and({stored} = trunc({stored})),
            bool_and(regexp_full_match({text}, '\d+(\.\d+)?')) FILTER ({stored} NOTNULL)
        FROM {rows}""").fetchall()
    text = f"coalesce({text}, {stored}::VARCHAR)"
    if integers or (numbers and whole):
        return [integer if integers else f"{stored}::BIGINT"]
    if numbers:
        return [stored, f"if({stored} NOTNULL, {text}, NULL)"] if dotted else [stored]
    some = first_column(db, f"SELECT {text} FROM {rows} WHERE {text} NOTNULL LIMIT 100")
    if likely_dates(db, pa.array(some, pa.string())).null_count:
        return [text]
    [(year_first, local)] = db.execute(rf"""
        SELECT bool_and(regexp_matches(t, '^\d{{4}}')), bool_and(try_cast(t AS TIMESTAMP) NOTNULL
            AND regexp_extract(t, '{CLOCK}', 2) || regexp_extract(t, '{CLOCK}', 3) = '')
        FROM (SELECT DISTINCT {text} AS t FROM {rows}) WHERE t NOTNULL""").fetchall()
    if not year_first and _is_ordered(name := column.names[0], data.query or ""):
        raise StudyError(
            f"data.query: the dates in '{name}' do not start with the year, so the query would "
            f"order them as text. Write strptime({identifier(name)}, "
            f"{literal(data.time_format or '%d/%m/%Y')}) there, with their own pattern."
        )
    return [f"{text}::TIMESTAMP" if year_first and local and not data.time_format else text]


def _is_ordered(column: str, query: str) -> bool:
    name = rf'(?<![\w."])(\w+\.)?"?{re.escape(column)}"?(?![\w"])'
    before = r"([<>]=?|\bbetween|\border\s+by|\b(min|max)\s*\()"
    compared = rf"{name}\s*(<(?!>)|>|(not\s+)?between\b)|(?<!<){before}\s*{name}(?!\s*::)"
    return bool(re.search(compared, query, re.IGNORECASE))


def _nodes(tree: Any) -> Iterator[Node]:
    """Innermost first."""
    for child in (
        tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ()
    ):
        yield from _nodes(child)
    if isinstance(tree, dict):
        yield tree


def _goes_by_names(tree: Node) -> bool:
    """Whether columns can be followed by name. A PIVOT with no IN has no tree at all."""
    nodes = list(_nodes(tree))
    orders = (node["expression"]["class"] for node in nodes if "null_order" in node)
    picks = any(node.get("limit") or node.get("distinct_on_targets") for node in nodes)
    renames = any(node.get(key) for node in nodes for key in ("aliases", "column_name_alias"))
    patterns = any(node.get("class") == "STAR" and node["columns"] for node in nodes)
    return not (
        tree["error"] or renames or patterns or (picks and {*orders} & {"CONSTANT", "STAR"})
    )


def _passes_on(node: Node, spelled: set[str]) -> bool:
    """Whether it gives one of those columns unchanged."""
    if node.get("class") == "COLUMN_REF":
        return folded(node["column_names"][-1]) in spelled
    children = node["children"] if node.get("type") == "OPERATOR_COALESCE" else []
    return bool(children) and all(_passes_on(child, spelled) for child in children)


def _unpivots(node: Node, spelled: set[str]) -> bool:
    entries = [each["star_expr"] for pivot in node.get("pivots", ()) for each in pivot["entries"]]
    return bool(entries) and all(each and _passes_on(each, spelled) for each in entries)


def _with_aliases(tree: Node, spelled: set[str]) -> set[str]:
    known = set(spelled)
    for node in _nodes(tree):
        if _passes_on(node, known) and node["alias"]:
            known.add(folded(node["alias"]))
        elif _unpivots(node, known):
            known.update(map(folded, node["unpivot_names"]))
    return known if known == spelled else _with_aliases(tree, known)


def _cast(tree: Any, spelled: set[str], cast: Node, as_text: bool, merged: bool = False) -> None:
    """Cast those columns to numbers, except where they are used as text or only passed on.

    Within a subquery that is `merged` with other values, even a selected column is cast.
    """
    if isinstance(tree, list):
        for each in tree:
            _cast(each, spelled, cast, as_text, merged)
    elif isinstance(tree, dict) and _passes_on(tree, spelled):
        if not as_text:
            column, name = tree | {"alias": ""}, tree["alias"] or tree.get("column_names", [""])[-1]
            tree.clear()
            tree.update(cast, child=column, alias=name)
    elif isinstance(tree, dict):
        merged |= tree.get("class") == "SUBQUERY"
        for key, child in tree.items():
            inner = merged or (key in ("subquery", "cte_map") and _has_union(child))
            _cast(child, spelled, cast, _takes_text(tree, key, spelled, as_text, merged), inner)


def _has_union(tree: Any) -> bool:
    return any(node.get("type") == "SET_OPERATION_NODE" for node in _nodes(tree))


def _takes_text(node: Node, key: str, spelled: set[str], as_text: bool, merged: bool) -> bool:
    if key in ("select_list", "replace_list"):
        return not merged
    if key == "pivots":
        return _unpivots(node, spelled)
    if "class" not in node:
        return key in GROUPINGS or (as_text and "type" not in node)
    if re.fullmatch(EQUALITIES, node["type"]):
        operands = node.get("children") or [node["left"], node["right"]]
        return all(
            each["class"] == "COLUMN_REF" or each.get("literal", {}).get("kind") == "STRING"
            for each in operands
        )
    is_textual = re.fullmatch(TEXT_FUNCTIONS, node.get("function_name", ""))
    return key in GROUPINGS or node["type"] in TEXT_OPERATORS or bool(is_textual)
