"""Is a group to blame in some subgroup, though not overall?"""

from dataclasses import replace

import pandas as pd

from ehrdrift.report.parts import Answer
from ehrdrift.report.words import joined


def with_blame(overall: Answer, subgroups: pd.DataFrame) -> Answer:
    """The answer for everyone, with what the subgroups' Shapley values add to it."""
    if subgroups.empty:
        return overall
    blamed = subgroups[subgroups.blamed]
    by_group = {name: list(rows.subgroup) for name, rows in blamed.groupby("name", sort=False)}
    only_within = [
        f"{name} is blamed for {joined(who)}"
        for name, who in by_group.items()
        if name not in overall.facts["blamed"]
    ]
    text = overall.text
    if only_within:
        text += (
            f" Among the subgroups, allowing for their number, {'; '.join(only_within)}, "
            "though not overall."
        )
    return replace(overall, text=text, facts=overall.facts | {"blamed_in_subgroups": by_group})
