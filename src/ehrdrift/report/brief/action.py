"""What should be done? In a few plain sentences."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from ehrdrift.report.brief.findings import Findings

LIKE_A_FAULT = ("scale", "vanished", "appeared", "missingness")
UPDATES = {"refit": "refitting", "recalibrate": "recalibrating", "fine_tune": "fine-tuning"}


class Advice(NamedTuple):
    text: str
    gist: str = ""
    """In fewer words, if the text is long."""


def action(own: Findings) -> str:
    return " ".join(each.text for each in (*_checks(own), _update(own)))


def action_gist(own: Findings) -> str:
    return " ".join(each.gist or each.text for each in (*_checks(own), _update(own)))


def _checks(own: Findings) -> Iterator[Advice]:
    if len(own.task.tables["description"]["leaks"]):
        yield Advice("First rule out a leak.")
    if any(story.kind in LIKE_A_FAULT and pd.isna(story.until) for story in own.changes[:1]):
        yield Advice(
            "Ask those who supply the data whether that change is a fault that they can undo.",
            "Ask whether the change is a fault.",
        )


def _update(own: Findings) -> Advice:
    now = own.fact("update_now")
    if now == "yes" and (policy := own.fact("policy")):
        policies = own.task.tables["retraining"]["policies"]
        kind = policies[policies.policy == policy]["update"].iloc[0]
        return Advice(
            f"Update the model: tried on past data, {UPDATES[kind]} did better (policy: {policy}).",
            f"Update the model, by {UPDATES[kind]}.",
        )
    if own.may_be_treatment and now != "yes":
        return Advice(
            "Do not change the model on this alone: find out whether its alerts are working.",
            "Find out whether its alerts are working.",
        )
    if own.tone == "decayed" or now == "yes":
        return Advice(f"Review the model's use. {_repair(own)}", "Review the model's use.")
    if own.began_at_chance or own.is_far_off:
        return Advice("Review the model's use: it performs poorly, decayed or not.")
    if own.fact("decayed"):
        return Advice("Review the model's use in the subgroups where it is decayed.")
    judged = {facts["verdict"] for facts in own.verdicts.values() if "value" in facts}
    if judged == {"stable"} or (now == "no" and not own.verdicts):
        return Advice("No update is shown to be needed. Keep monitoring.")
    if own.verdicts or now:
        return Advice(
            "No update is shown to be needed, nor is one ruled out. Repeat with more outcomes.",
            "Repeat with more outcomes.",
        )
    return Advice(_without_verdict(own))


def _repair(own: Findings) -> str:
    if "retraining" not in own.task.tables:
        return "To test whether an update would repair it, run the retraining analysis."
    untested = "" if own.fact("refit_tested") else ", and refitting was not tested"
    return f"No update is yet shown to repair it{untested}."


def _without_verdict(own: Findings) -> str:
    if own.has_shifted_dates:
        return "Repeat with real dates."
    if own.fact("helps"):
        return "A shift-robust algorithm gains in at least one metric: weigh that in its section."
    if own.fact("comparisons"):
        return "No shift-robust algorithm is shown to help."
    return "No advice on updating can be given without a verdict on decay."
