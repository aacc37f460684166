"""The Shapley values, and the tests between categories, as tables."""

from collections.abc import Iterator

import pandas as pd

from ehrdrift.report.parts import Table, TaskResults
from ehrdrift.report.words import interval, number, p_value, title, with_interval


def exhibits(task: TaskResults) -> Iterator[Table]:
    shapley, contrasts = (task.tables["attribution"][name] for name in ("shapley", "contrasts"))
    tests = contrasts[contrasts.subgroup == "all"].dropna(subset="estimate")
    for (model, metric), rows in tests.groupby(["model", "metric"], sort=False):
        yield Table(
            f"Tests between categories for {task.name}, {model}, {title(metric)}",
            ["Difference", "In", "Estimate", "95% interval", "p"],
            [
                [
                    f"{row.first} \N{MINUS SIGN} {row.second}",
                    *(str(row.quantity), number(row.estimate), interval(row)),
                    p_value(row.p_value),
                ]
                for row in rows.itertuples()
            ],
        )
    games = shapley.dropna(subset="estimate").groupby(["model", "metric", "subgroup"], sort=False)
    for (model, metric, who), rows in games:
        yield _values(task.name, model, metric, who, rows)


def _values(task: str, model: str, metric: str, subgroup: str, rows: pd.DataFrame) -> Table:
    quantities = [str(quantity).capitalize() for quantity in rows.quantity.unique()]
    lines = [
        [f"{name}" + " (category)" * (level == "category")]
        + [cell for row in own.itertuples() for cell in (with_interval(row), number(row.scaled))]
        for (level, name), own in rows.groupby(["level", "name"], sort=False)
    ]
    return Table(
        f"Shapley values for {task}, {model}, {title(metric)}"
        + ("" if subgroup == "all" else f", {subgroup}"),
        ["Group", *(cell for quantity in quantities for cell in (quantity, "Scaled"))],
        lines,
        folded=True,
    )
