"""How a story of the diagnosis is put into words, in the report and in its figure."""

import re
from typing import Any

import pandas as pd

from ehrdrift.cohorts.cohort import FEWEST_PATIENTS
from ehrdrift.report.words import counted, joined, number

EXAMPLES = 3
NOTABLE_FACTOR, NOTABLE_LOSS = 1.05, 0.002


def members(findings: pd.DataFrame, story: Any) -> pd.DataFrame:
    return findings[(findings.model == story.model) & (findings.story == story.story)]


def name(finding: Any) -> str:
    if finding.patients < FEWEST_PATIENTS:
        return f"a rare value in {finding.group}"
    if finding.withheld == "feature":
        return f"a withheld value in {finding.group}"
    if finding.aspect == "category":
        return f"{finding.feature} = {finding.detail}"
    return str(finding.feature)


def nameable(findings: pd.DataFrame) -> pd.Series:
    return findings[
        (findings.patients >= FEWEST_PATIENTS) & (findings.withheld != "feature")
    ].feature


def evidence(finding: Any) -> str:
    if min(finding.patients, finding.evidence_patients) < FEWEST_PATIENTS:
        return ""
    statistic = pd.notna(finding.detail) and finding.aspect != "category"
    return f"{finding.detail}: {finding.evidence}" if statistic else str(finding.evidence)


def headline(story: Any, own: pd.DataFrame) -> str:
    first = next(own.itertuples())
    if len(own) == 1:
        return f"{name(first)} {_happened(first)}"
    if 0 < story.appeared < len(own):
        gone = counted(len(own) - story.appeared, "code")
        return f"In {story.group}, {gone} vanished and {story.appeared:,} appeared"
    return f"In {story.group}, {len(own):,} features {_happened(first)}"


def examples(story: Any, own: pd.DataFrame) -> str:
    named = nameable(own[own.kind == story.kind])[:EXAMPLES]
    return f"such as {joined(named)}" if len(named) else ""


def dates(row: Any) -> str:
    start = row.period
    if pd.notna(row.mainly_from):
        start += f" (mainly from {_like_period(row.mainly_from, row.period)})"
    if pd.isna(row.until):
        return f"{'gradually ' if row.gradual else ''}from {start}"
    last = _like_period(row.until, row.period)
    return f"in {last}" if last == row.period else f"from {start} through {last}"


def _like_period(day: str, period: str) -> str:
    """A first or last day as a year or month, if periods are those and nothing is lost."""
    stamp = pd.Timestamp(day)
    if period.isdigit() and (stamp.is_year_start or stamp.is_year_end):
        return day[: len(period)]
    monthly = re.fullmatch(r"\d{4}-\d\d", period)
    return day[: len(period)] if monthly and (stamp.is_month_start or stamp.is_month_end) else day


def cost(story: Any) -> str:
    """It follows "that"."""
    if pd.isna(story.impact):
        return "has a cost that was not measured"
    would = story.basis == "supposed"
    reach = f"{number(story.lower)} to {number(story.upper)}"
    if is_costly(story):
        text = f"{'would cost' if would else 'costs'} about {number(story.impact)} AUROC ({reach})"
    elif story.upper < NOTABLE_LOSS:
        text = f"{'would cost' if would else 'costs'} little or no AUROC"
    else:
        text = f"{'would have' if would else 'has'} no clear cost in AUROC ({reach})"
    if miscalibrates(story):
        verb = "multiply" if would else "multiplies"
        link = "and" if is_costly(story) else "but"
        text += f" {link} {verb} predicted risks by {_rounded(story.risk_factor)}"
    return text + (", if it is a change in the records and not in the patients" if would else "")


def is_costly(story: Any) -> bool:
    return bool(story.lower > 0 and story.impact >= NOTABLE_LOSS)


def miscalibrates(story: Any) -> bool:
    return bool(story.risk_factor >= NOTABLE_FACTOR or story.risk_factor <= 1 / NOTABLE_FACTOR)


def _happened(finding: Any) -> str:
    if finding.kind == "scale":
        return f"changed scale (\N{MULTIPLICATION SIGN}{_rounded(finding.factor)})"
    if finding.kind == "distribution" and finding.aspect in ("presence", "category"):
        return f"became {'commoner' if finding.rising else 'rarer'}"
    return {
        "vanished": "went missing",
        "appeared": "appeared",
        "missingness": f"went missing {'less' if finding.rising else 'more'} often",
        "distribution": "changed distribution",
        "relation": "changed its relation to the outcome",
    }[finding.kind]


def _rounded(factor: float) -> str:
    digits = 3 if 1 < factor < 2 else 2
    return f"{float(f'{factor:.{digits}g}'):,g}"
