"""Gives the columns that a query names their types, without changing a code such as 428.10."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb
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
    r"|OPERATOR_IS_(NOT_)?NULL|ARRAY_SLICE"
)
EQUALITIES = r"COMPARE_(NOT_?)?(EQUAL|IN|DISTINCT_FROM)"
CHOICES = r"CASE_EXPR|OPERATOR_COALESCE|nullif|list_value"
PICKS = r"lag|lead|(first|last|any|nth)(_value)?|arg_?(min|max)|(min|max)_by|mode|list|unnest"
ORDERINGS = r"[<>]=?|\w*between|min|max|least|greatest|median|quantile\w*|list_(min|max|sort)"
GROUPINGS = ("group_expressions", "partitions", "distinct_on_targets")


def queried_columns(data: FlatFiles, columns: list[str]) -> dict[str, Column]:
    """Only those that the query names get a type. An event's code is taken as it is written."""
    code, query = folded(getattr(data, "code", "")), (data.query or "").casefold()
    is_typed = (
        name != code and name in query and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", query)
        for name in map(folded, columns)
    )
    return {
        f"c{place}": Column((name,), "spelled" if typed else "name")
        for place, (name, typed) in enumerate(zip(columns, is_typed, strict=True))
    }


def create_data(db: Connection, data: FlatFiles, rows: str, columns: dict[str, Column]) -> str:
    """Create the view `data`, and return the query as it is to be run.

    A column of decimals may hold codes. It stays text, and is cast wherever the query computes.
    If DuckDB's plan shows that a cast was missed, all such columns are numbers throughout.
    """
    query = re.sub(r";(\s|;|--.*+)*$", "", data.query or "")
    readings = _readings(db, rows, columns, data)

    def create(source: str, reading: int) -> None:
        shown = (f"{found[reading]} AS {identifier(name)}" for name, found in readings.items())
        db.execute(f"CREATE OR REPLACE VIEW data AS SELECT {', '.join(shown)} FROM {source}")

    spelled, reading = {folded(name) for name, found in readings.items() if len(found) > 1}, 0
    if spelled and not _serialized(db, "sql", query)["error"]:  # a PIVOT with no IN has no tree
        db.execute(f"CREATE TABLE empty AS FROM {rows} LIMIT 0")
        create("empty", 0)
        intended, tree = _computations_on_text(db, query), _parsed(db, query)
        numeric = "SELECT column_name FROM (DESCRIBE data) WHERE column_type != 'VARCHAR'"
        numbers = {name: name in spelled for name in map(folded, first_column(db, numeric))}
        _cast(tree, numbers, _parsed(db, "SELECT x::DOUBLE")["select_list"][0], as_text=False)
        create("empty", -1)
        if _computations_on_text(db, _sql(db, tree)) <= intended:  # never if either is unknown
            query, reading = _sql(db, tree), -1
    create(rows, reading)
    return query


def _readings(
    db: Connection, rows: str, columns: dict[str, Column], data: FlatFiles
) -> dict[str, list[str]]:
    """SQL for each column in its narrowest type, and also as text if it may hold codes."""
    readings = {column.names[0]: [stored] for stored, column in columns.items()}
    typed = {stored: c.names[0] for stored, c in columns.items() if c.kind == "spelled"}
    # In one query, since each takes time for every column of the table.
    found = scalar(db, f"SELECT [{', '.join(map(_traits, typed))}] FROM {rows}") if typed else []
    for (stored, name), traits in zip(typed.items(), found, strict=True):
        integers, numbers, whole, dotted = traits
        text = f"coalesce({stored}_text, {stored}::VARCHAR)"
        if integers or (numbers and whole):
            readings[name] = [f"{stored}{'_text' if integers else ''}::BIGINT"]
        elif not numbers:
            readings[name] = [_time_or_text(db, rows, text, name, data)]
        elif dotted:
            readings[name].append(f"if({stored} NOTNULL, {text}, NULL)")
    return readings


def _traits(stored: str) -> str:
    """Whether all are plain integers, numbers, whole numbers, and written as codes may be."""
    text = f"{stored}_text"
    return rf"""[
        bool_and(try_cast({text} AS BIGINT)::VARCHAR IS NOT DISTINCT FROM {text}
            AND ({stored} IS NULL OR {text} NOTNULL)),
        bool_and({stored}_word IS NULL AND coalesce({text} < 'A', true)),
        bool_and({stored} = trunc({stored})),
        bool_and({stored} IS NULL OR coalesce(regexp_full_match({text}, '\d+(\.\d+)?'), true))
            AND count({text}) > 0]"""


def _time_or_text(db: Connection, rows: str, text: str, name: str, data: FlatFiles) -> str:
    some = first_column(db, f"SELECT {text} FROM {rows} WHERE {text} NOTNULL LIMIT 100")
    if likely_dates(db, pa.array(some, pa.string())).null_count:
        return text
    [(year_first, plain, zones)] = db.execute(rf"""
        SELECT bool_and(regexp_matches(t, '^\d{{4}}')),
            bool_and(try_cast(t AS TIMESTAMP) NOTNULL AND regexp_extract(t, '{CLOCK}', 2) = ''),
            string_agg(DISTINCT regexp_extract(t, '{CLOCK}', 3), '')
        FROM (SELECT DISTINCT {text} AS t FROM {rows}) WHERE t NOTNULL""").fetchall()
    if not year_first and _is_ordered(name, data.query or ""):
        raise StudyError(
            f"data.query: the dates in '{name}' do not start with the year, so the query would "
            f"order them as text. Write strptime({identifier(name)}, "
            f"{literal(data.time_format or '%d/%m/%Y')}) there, with their own pattern."
        )
    # DuckDB would move a time in any other zone off its local clock.
    if year_first and plain and re.fullmatch("[ZUTC+0:]*", zones) and not data.time_format:
        return f"{text}::{'TIMESTAMPTZ' if zones else 'TIMESTAMP'}"
    return text


def _is_ordered(column: str, query: str) -> bool:
    name = rf'(?<![\w."])(\w+\.)?"?{re.escape(column)}"?(?![\w"])'
    before = r"([<>]=?|\bbetween|\border\s+by|\b(min|max)\s*\()"
    compared = rf"{name}\s*(<(?!>)|>|(not\s+)?between\b)|(?<!<){before}\s*{name}(?!\s*::)"
    return bool(re.search(compared, query, re.IGNORECASE))


def _serialized(db: Connection, form: str, query: str) -> Node:
    return json.loads(scalar(db, f"SELECT json_serialize_{form}({literal(query)})"))


def _parsed(db: Connection, query: str) -> Node:
    return _serialized(db, "sql", query)["statements"][0]["node"]


def _sql(db: Connection, select: Node) -> str:
    tree = {"error": False, "statements": [{"node": select}]}
    return scalar(db, f"SELECT json_deserialize_sql({literal(json.dumps(tree))})")


def _nodes(tree: Any) -> Iterator[Node]:
    for child in (
        tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ()
    ):
        yield from _nodes(child)
    if isinstance(tree, dict):
        yield tree


def _plan(db: Connection, query: str) -> Node:
    """DuckDB serializes no plan that reads a file, so an empty table stands in for each."""
    tree, whole = _parsed(db, query), _parsed(db, "FROM data")
    for place, source in enumerate(list(_nodes(tree))):
        is_file = source.get("schema_name") or "." in source.get("table_name", "")
        if not (is_file or source.get("type") == "TABLE_FUNCTION"):
            continue
        with suppress(duckdb.Error):  # it depends on other tables, or the plan will show its fault
            alone = _sql(db, whole | {"from_table": source})
            db.execute(f"CREATE OR REPLACE TABLE empty{place} AS {alone} LIMIT 0")
            name = source["alias"] or Path(source.get("table_name", "file")).stem
            source.update(_parsed(db, f"FROM empty{place} AS {identifier(name)}")["from_table"])
    return _serialized(db, "plan", _sql(db, tree))


def _computations_on_text(db: Connection, query: str) -> float:
    """How often it orders text, or casts it to a type that rounds. Infinite if it cannot run."""
    if (plan := _plan(db, query))["error"]:
        return math.inf if plan["error_type"] == "binder" else math.nan
    nodes, operands = list(_nodes(plan)), []
    is_cut = any("LIMIT" in str(node.get("type")) for node in nodes)
    for node in nodes:
        name = node["qname"]["path"][-1] if {"qname", "return_type"} <= node.keys() else ""
        rounds = name == "__cast" and node["return_type"]["id"] != "DOUBLE"
        if rounds or re.fullmatch(ORDERINGS, name):
            operands += node["children"]
        elif re.fullmatch(PICKS, name):
            operands += node["children"][1:2]  # what arg_max goes by
        elif re.match("COMPARE_(LESS|GREATER)", node.get("comparison", "")):
            operands.append(node["left"])
        if node.get("type") != "LOGICAL_ORDER_BY" or is_cut:
            orders = [*node.get("orders", ()), *node.get("arg_orders", ())]
            operands += [order["expression"] for order in orders]
    return sum("VARCHAR" in str(each.get("return_type")) for each in operands)


def _column(node: Node) -> str:
    return folded(node["column_names"][-1]) if node.get("class") == "COLUMN_REF" else ""


def _cast(tree: Any, numbers: dict[str, bool], cast: Node, as_text: bool) -> None:
    """`numbers` says which are kept as text. Cast those, unless used as text or only passed on."""
    if isinstance(tree, list):
        for each in tree:
            _cast(each, numbers, cast, as_text)
    elif isinstance(tree, dict) and not numbers.get(_column(tree)):
        for key, child in tree.items():
            _cast(child, numbers, cast, _takes_text(tree, key, numbers, as_text))
    elif isinstance(tree, dict) and not as_text:
        column = tree.copy()
        tree.clear()
        tree.update(cast, child=column)


def _takes_text(node: Node, key: str, numbers: dict[str, bool], as_text: bool) -> bool:
    if key in ("select_list", "replace_list", "pivots", *GROUPINGS):
        return True
    if "class" not in node:
        return as_text and "type" not in node
    name = node.get("function_name") or node["type"]
    if name == "OPERATOR_CAST":
        return bool(re.search("(?i)char|text|string", str(node["type_expr"])))
    operands = [node[side] for side in ("left", "right", "else_expr") if side in node]
    operands += [check["then_expr"] for check in node.get("case_checks", ())]
    operands += [each.get("expression", each) for each in node.get("arguments", ())]
    operands += node.get("children", ())
    is_plain = all(  # none is surely a number
        numbers.get(_column(each), _column(each))
        or each.get("literal", {}).get("kind") in ("STRING", "NULL_LITERAL")
        for each in operands
    )
    if re.fullmatch(EQUALITIES, name):  # two columns may write one number as 9.5 and 9.50
        return is_plain and len(numbers.keys() & map(_column, operands)) < 2
    passes_on = re.fullmatch(PICKS, name) or (is_plain and re.fullmatch(CHOICES, name))
    return bool((as_text and passes_on) or re.fullmatch(TEXT_FUNCTIONS, name))
