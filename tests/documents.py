"""The README and the pages under docs/, and the examples in them."""

import re
import textwrap

import yaml

from ehrdrift.study.reading import StudyLoader
from studies import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)

TABLE = {
    "data": {"format": "table", "path": "visits.csv", "time": "day"},
    "tasks": {"died": {"label": "died"}},
    "groups": {"vitals": {"columns": "pulse"}},
}
EVENTS = {
    "data": {"format": "meds", "path": "meds"},
    "tasks": {"died": {"outcome": "death"}},
    "groups": {"labs": {"codes": "LAB//*"}},
}


def blocks(page, language):
    found = FENCED.findall(page.read_text(encoding="utf-8"))
    return [textwrap.dedent(text) for kind, text in found if kind == language]


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def completions(text):
    """The studies that a YAML block may be part of: one of a table, and one of events.

    The block's top-level keys replace those of the small study. A block of nothing but `data`
    lines, or nothing but `tasks`, is a list of alternatives, which are tried one by one.
    """
    lines = text.splitlines()
    texts = lines if all(line.startswith("data:") for line in lines) else [text]
    parts = [yaml.load(each, StudyLoader) for each in texts]
    if list(parts[0]) == ["tasks"]:
        parts = [{"tasks": {name: task}} for name, task in parts[0]["tasks"].items()]
    return [[base | part for base in (TABLE, EVENTS)] for part in parts]


def study_examples():
    """Each page's name, with a YAML block. Two are not for the package as it is."""
    for page in PAGES:
        for number, text in enumerate(blocks(page, "yaml"), 1):
            named = re.match(r"# (\S+\.ya?ml)\b", text)
            if not named or named[1] not in ("partitions.yaml", "extended.yaml"):
                yield f"{page.name}-{number}", text
