"""Writes results between their markers in the text of docs/performance.md."""

import os
import platform
import re
from pathlib import Path

from harness import CORES, HERE, Result, Row

TARGETS = "targets"
TARGETS_HEAD = ["| Benchmark | Work | Target | Measured | |", "|---|---|---|---|---|"]


def names(text: str) -> list[str]:
    return [name for name in re.findall(r"^<!-- (\w+) -->$", text, re.M) if name != TARGETS]


def updated(text: str, name: str, result: Result, rounds: int) -> str:
    """With this benchmark's table and targets replaced, and all the others' kept."""
    earlier, lines = _between(TARGETS).search(text)[1].splitlines(), list(TARGETS_HEAD)
    for each in names(text):
        kept = [line for line in earlier if line.startswith(f"| `{each}` |")]
        lines += target_lines(name, result) if each == name else kept
    return _replaced(_replaced(text, TARGETS, "\n".join(lines)), name, section(result, rounds))


def target_lines(name: str, result: Result) -> list[str]:
    return [
        _line([f"`{name}`", work, target, measured, "met" if met else "**missed**"])
        for work, target, measured, met in result.targets
    ]


def section(result: Result, rounds: int) -> str:
    pins = _pins()
    software = [f"Python {platform.python_version()}", *(f"{p} {pins[p]}" for p in result.peers)]
    runs = "One run" if rounds == 1 else f"Medians of {rounds} runs"
    machine = f"{min(CORES, os.cpu_count())} cores of {_processor()}"
    source = f"*{runs} on {machine}, with {', '.join(software)}.*"
    return "\n\n".join(filter(None, [_table(result.rows), result.note, source]))


def _table(rows: list[Row]) -> str:
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    cells = [[row.get(heading, "") for heading in headings] for row in rows]
    rule = [
        "---" if re.search("[A-Za-z]{2}", " ".join(column)) else "--:"
        for column in zip(*cells, strict=True)
    ]
    return "\n".join([_line(headings), f"|{'|'.join(rule)}|", *map(_line, cells)])


def _line(cells: list[str]) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


def _between(name: str) -> re.Pattern[str]:
    return re.compile(rf"<!-- {name} -->\n(.*?)<!-- /{name} -->", re.S)


def _replaced(text: str, name: str, body: str) -> str:
    start, end = _between(name).search(text).span(1)
    return f"{text[:start]}\n{body}\n\n{text[end:]}"


def _pins() -> dict[str, str]:
    files = sorted(HERE.glob("peers/requirements*.txt"), key=lambda file: -len(file.name))
    return dict(re.findall(r"^(\S+)==(\S+)", "\n".join(map(Path.read_text, files)), re.M))


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    named = listing.exists() and re.search(r"model name\s*: (.*)", listing.read_text())
    return named[1] if named else platform.machine()
