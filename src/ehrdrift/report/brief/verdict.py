"""Has it decayed? In a few plain sentences."""

from collections.abc import Iterator
from typing import Any

from ehrdrift.report.brief.findings import Findings
from ehrdrift.report.sections.decay import missed_by
from ehrdrift.report.words import joined, number, title, when

MOST_WITH_NUMBERS = 2  # models; more would not fit on the first screen
OPENINGS = {
    "decayed": "Yes.",
    "stable": "Not by enough to matter.",
    "unclear": "The data cannot tell.",
}
SUBJECTS = {
    "auroc": "its ranking of patients",
    "timely_auroc": "its ranking of whole stays",
    "oe": "the overall level of its risks",
}
STATES = {
    "decayed": "is worse",
    "stable": "has held",
    "unclear": "may or may not have held",
}


def verdict(own: Findings) -> str:
    if own.has_shifted_dates:
        return "It cannot be judged: the dates were shifted, so there is no calendar time."
    if not own.verdicts:
        return "It was not judged, as the study leaves out the decay analysis."
    if not own.is_judged:
        return next(a.text for a in own.answers if {"metric", "verdict"} <= a.facts.keys())
    return " ".join([OPENINGS[own.tone], *_levels(own), *_caveats(own)])


def verdict_gist(own: Findings) -> str:
    if not own.verdicts:
        return "Not judged: the dates were shifted." if own.has_shifted_dates else "Not judged."
    grounds = [f for f in own.verdicts.values() if "value" in f and f["verdict"] == own.tone]
    if not grounds:
        return OPENINGS["unclear"]
    # Every decay of that period is named, as the first need not be the largest.
    period = grounds[0]["period"]
    shown = [f for f in grounds if f["period"] == period] if own.tone == "decayed" else grounds[:1]
    return f"{OPENINGS[own.tone]} In {when(period)}, {'; '.join(map(_size, shown))}."


def _levels(own: Findings) -> Iterator[str]:
    count = len(own.task.study.models)
    only_grounds = count > 1 and own.tone == "decayed"
    by_period: dict[str, list[str]] = {}
    # What grounds the answer comes first and, where models share the screen, alone.
    for metric, facts in sorted(own.verdicts.items(), key=lambda m: m[1]["verdict"] != own.tone):
        if "value" in facts and (facts["verdict"] == own.tone or not only_grounds):
            size = f" ({_size(facts)})" if count <= MOST_WITH_NUMBERS else ""
            clause = f"{SUBJECTS[metric]} {STATES[facts['verdict']]}{size}"
            by_period.setdefault(facts["period"], []).append(clause)
    for period, clauses in by_period.items():
        yield f"In {when(period)}, {'; '.join(clauses)}."
    if rest := [SUBJECTS[name] for name, facts in own.verdicts.items() if "value" not in facts]:
        yield f"{joined(rest).capitalize()} could not be judged."


def _size(facts: dict[str, Any]) -> str:
    if facts["metric"] == "oe":
        return missed_by(facts["value"])
    first, last = number(facts["reference_value"]), number(facts["value"])
    return f"{title(facts['metric'])} {last}, from {first}"


def _caveats(own: Findings) -> Iterator[str]:
    if own.began_at_chance:
        yield "It was little better than chance to begin with."
    if own.is_far_off and own.verdicts["oe"]["verdict"] != "decayed":
        yield "Its risks are far off, decayed or not."
    if own.tone != "decayed":
        if any(facts["decayed_in"] for facts in own.having("decayed_in")):
            yield "It was decayed in an earlier period."
        if subgroups := own.fact("decayed"):
            yield f"It is decayed for {joined(subgroups)}."
    if all(facts["unjudged_after"] for facts in own.having("unjudged_after")):
        yield "The newest data has too few known outcomes to be judged."
    if day := own.fact("label_changed"):
        yield f"The outcome's definition changed on {day}."
