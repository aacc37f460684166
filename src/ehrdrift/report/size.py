"""Keeps the page small enough to send by email, however many tasks, models and periods it has."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ehrdrift.report.parts import Exhibit, Section, Table
from ehrdrift.report.pictures import Picture

MOST_BYTES = 4_900_000
SMALLER = 0.7  # still a pixel for each one of a desktop screen
BYTES_A_CELL = len("<td></td>")


def within_limit(render: Callable[[Sequence[Section]], str], sections: Sequence[Section]) -> str:
    """Figures shrink first. Then exhibits give way to a note, but answers never do."""
    if _excess(html := render(sections)) <= 0:
        return html
    sections = [replace(own, exhibits=list(map(_smaller, own.exhibits))) for own in sections]
    places = [(own.exhibits, index) for own in sections for index in range(len(own.exhibits))]
    # Folded tables go first, the largest first; then the rest, from the end of the page.
    places.sort(key=lambda place: _bytes(e) if _is_folded(e := place[0][place[1]]) else 0)
    while (excess := _excess(html := render(sections))) > 0 and places:
        while excess > 0 and places:
            exhibits, index = places.pop()
            excess -= _bytes(exhibits[index])
            exhibits[index] = _note(exhibits[index])
    return html


def _excess(html: str) -> int:
    return len(html.encode()) - MOST_BYTES


def _smaller(exhibit: Exhibit) -> Exhibit:
    return replace(exhibit, scale=SMALLER) if isinstance(exhibit, Picture) else exhibit


def _is_folded(exhibit: Exhibit) -> bool:
    return isinstance(exhibit, Table) and exhibit.folded


def _bytes(exhibit: Exhibit) -> int:
    if isinstance(exhibit, Picture):
        return len(exhibit.source)
    return sum(len(str(cell)) + BYTES_A_CELL for row in exhibit.rows for cell in row)


def _note(exhibit: Exhibit) -> Table:
    why = "Left out, to keep this page under 5 MB."
    if isinstance(exhibit, Picture):
        *_, task, analysis, _, name = exhibit.file.parts  # it is read from its step's folder
        place = f"figures/{task}/{analysis}/{name}"
        return Table(exhibit.title, [], [], f"{why} It is at {place}.", folded=True)
    if not exhibit.rows:
        return exhibit
    return Table(exhibit.caption, [], [], f"{why} See the task's CSV tables.", folded=True)
