"""Groups of features, proposed from the names of columns or the families of codes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from ehrdrift.cli.proposing.columns import Column
from ehrdrift.cli.proposing.names import CODED, DIAGNOSES, GROUPS
from ehrdrift.cli.proposing.writing import DOUBT, as_name, doubted, flow, mentioned

MOST_GROUPS = 7  # each further one doubles the time of attribution
MOST_WRITTEN = 30  # with those that are commented out
MOST_UNNAMED, FEWEST_CODES, FEWEST_WITH_PREFIX = 30, 20, 3
USUAL = re.compile("lab|vital|measure|diagnos|condition|medic|drug|proced", re.IGNORECASE)


class CodeFamily(NamedTuple):
    patterns: list[str]
    is_timed: bool
    has_values: bool


def column_groups(features: Sequence[Column], order: Sequence[str]) -> Iterator[str]:
    """`order` names all the table's columns, so that runs of them can be written as ranges."""
    left = {column.name: column for column in features}
    found: dict[str, tuple[str, list[str]]] = {}

    def take(name: str, key: str, columns: list[Column]) -> None:
        if columns and name not in found:
            found[name] = key, [left.pop(column.name).name for column in columns]

    coded = _bags_of_codes(features)
    pooled = {column.name for bag in coded.values() for column in bag}
    for name, pattern in GROUPS.items():
        named = (c for c in left.values() if c.is_called(pattern) and c.name not in pooled)
        take(name, "columns", [c for c in named if name == "demographics" or c.distinct > 2])
    for stem, bag in coded.items():
        take(stem, "code_columns", bag)
    by_prefix: dict[str, list[Column]] = defaultdict(list)
    for column in (column for column in left.values() if column.words.count("_") > 2):
        by_prefix[column.words.split("_")[1]].append(column)
    for prefix, own in by_prefix.items():
        take(as_name(prefix), "columns", own if len(own) >= FEWEST_WITH_PREFIX else [])

    # Among many unknown columns, some are surely filled in after the outcome.
    takes_rest = bool(left) and (len(left) <= MOST_UNNAMED or not found)
    room = MOST_GROUPS - takes_rest
    for position, (name, (key, names)) in enumerate(islice(found.items(), MOST_WRITTEN)):
        line = f"{name}: {{{key}: {flow(_as_ranges(names, order))}}}"
        yield f"  {line}" if position < room else f"  # {line}"
    rest = flow(_as_ranges(list(left), order))
    if takes_rest:
        name = "others" if "other" in found else "other"
        yield doubted(f"  {name}: {{columns: {rest}}}", "split these by where they come from")
    elif left:
        yield f"  # {DOUBT} {len(left)} more columns are in no group, such as"
        yield f"  # {mentioned(list(left))}. `ehrdrift check` lists them."


def _bags_of_codes(features: Sequence[Column]) -> dict[str, list[Column]]:
    """Numbered columns such as DIAG1 to DIAG5, or a lone one, that hold many different codes."""
    numbered: dict[str, list[Column]] = defaultdict(list)
    for column in features:
        if re.fullmatch(r"\D+\d{0,2}_|_icd_?\d+_\D*\d{0,2}_?", column.words):
            numbered[as_name(re.sub(r"\d+_$", "", column.words))].append(column)
    for stem, own in numbered.items():  # MED, beside MED1 and MED2, says whether there were any
        numbered[stem] = [column for column in own if column.is_called(r"\d_$")] or own

    def holds_codes(first: Column, others: int) -> bool:
        many = first.distinct >= FEWEST_CODES
        # Measurements have decimals or few digits, and are seldom named like codes.
        looks_so = many and (not first.is_numeric or first.share(r"\d{4,}") > 0.9)
        if first.is_called(CODED):
            return many and (looks_so or others > 0)
        return looks_so and others > 0

    bags = {stem: own for stem, own in numbered.items() if holds_codes(own[0], len(own) - 1)}
    # Main and further diagnoses share a coding system, and Shapley values would split its blame.
    if len(alike := [stem for stem, own in bags.items() if own[0].is_called(DIAGNOSES)]) > 1:
        bags["diagnoses"] = [column for stem in alike for column in bags.pop(stem)]
    return bags


def _as_ranges(names: Sequence[str], order: Sequence[str]) -> Iterator[str]:
    chosen = set(names)
    for is_chosen, columns in groupby(order, chosen.__contains__):
        run = list(columns) if is_chosen else []
        plain = len(run) > 3 and "." not in run[0] + run[-1]
        yield from [f"{run[0]}..{run[-1]}"] if plain else run


def code_groups(families: dict[str, CodeFamily]) -> Iterator[str]:
    """The families come largest first."""
    static = [p for family in families.values() if not family.is_timed for p in family.patterns]
    lines = [f"demographics: {{codes: {flow(static)}}}"] if static else []
    names = {"demographics"}
    for name, family in sorted(families.items(), key=lambda pair: not USUAL.match(pair[0])):
        if family.is_timed and as_name(name) not in names:
            names.add(as_name(name))
            kind = "14d, values: [min, max, last]" if family.has_values else "365d"
            lines.append(f"{as_name(name)}: {{codes: {flow(family.patterns)}, window: {kind}}}")
    for position, line in enumerate(lines[: 2 * MOST_GROUPS]):
        yield f"  {line}" if position < MOST_GROUPS else f"  # {line}"
