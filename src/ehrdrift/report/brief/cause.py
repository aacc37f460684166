"""Why? In a few plain sentences."""

from collections.abc import Iterator
from typing import Any

from ehrdrift.report.brief.findings import Findings
from ehrdrift.report.sections import diagnosis_words as words
from ehrdrift.report.words import joined, title, when

EXPLAINING = ("attribution", "diagnosis")


def cause(own: Findings) -> str:
    if own.has_shifted_dates:
        return "It cannot be examined on shifted dates."
    if own.verdicts and own.tone != "decayed":
        return " ".join(["No overall decay is shown.", *_change(own)])
    found = [*_blame(own), *_change(own)]
    if own.may_be_treatment:
        found.insert(0, "It could be successful treatment, as prevented outcomes look like decay.")
    return " ".join(found) or _nothing_found(own)


def cause_gist(own: Findings) -> str:
    if own.verdicts and own.tone != "decayed":
        return "No overall decay is shown." + " Its data has changed." * bool(own.changes)
    found = ["Perhaps successful treatment."] * own.may_be_treatment
    if facts := _blamed(own):
        found.append(f"The data in {joined(facts['blamed'])} is blamed.")
    for story in own.changes[:1]:
        found.append(f"A change {_affects(own, story)} it: {_what(own, story)}.")
    examined = any(name in own.task.tables for name in EXPLAINING)
    return " ".join(found) or ("No cause is shown." if examined else "Not examined.")


def _blamed(own: Findings) -> dict[str, Any] | None:
    return next((a.facts for a in own.answers if "blamed" in a.facts and a.tone == "decayed"), None)


def _blame(own: Findings) -> Iterator[str]:
    if facts := _blamed(own):
        yield (
            f"The data in {joined(facts['blamed'])} is blamed for a worse "
            f"{title(facts['metric'])} in {when(facts['period'])}."
        )


def _change(own: Findings) -> Iterator[str]:
    if not (changes := own.changes):
        return
    story = changes[0]
    which = "A change in the data" if len(changes) == 1 else "The main change in the data that"
    yield f"{which} {_affects(own, story)} it: {_what(own, story)} {words.dates(story)}."


def _what(own: Findings, story: Any) -> str:
    what = words.headline(story, words.members(own.task.tables["diagnosis"]["findings"], story))
    return what[0].lower() + what[1:] if what.startswith(f"In {story.group}, ") else what


def _affects(own: Findings, story: Any) -> str:
    return "may affect" if story.basis == "supposed" or own.fact("stand_in") else "affects"


def _nothing_found(own: Findings) -> str:
    ran = [name for name in EXPLAINING if name in own.task.tables]
    sentences = []
    if own.having("blamed"):
        sentences.append("No one group of data is shown to be to blame.")
    if own.having("stories"):
        sentences.append("No change in one feature is shown to harm it.")
    if ran and not sentences:
        return "It cannot be told from scores alone."
    if missing := [name for name in EXPLAINING if name not in ran]:
        noun = "analysis" if len(missing) == 1 else "analyses"
        opening = "To look further," if ran else "It was not examined:"
        sentences.append(f"{opening} run the {joined(missing)} {noun}.")
    return " ".join(sentences)
