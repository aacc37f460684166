"""No count of 1 to 10 is shown, or can be had by subtracting or by working back from a rate."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint, milp

from ehrdrift.report.small_cells import read_shareable
from studies import drifting_table, run_study, table_study

YEARS = ("2015", "2016", "2017")


def tables_shown(run):
    """The page's tables by caption, each as cells by row and column."""
    page, found = (run.output / "report.html").read_text(), {}
    for caption, html in re.findall(r"<(?:h3|summary)>([^<]*)</\w+>\s*<div(.*?)</div>", page, re.S):
        header, *rows = (
            re.findall(r"<t[hd]\b[^>]*>(.*?)</t", row) for row in html.split("<tr>")[1:]
        )
        found[caption] = pd.DataFrame(rows, columns=header).set_index(header[0])
    return found


def to_five(count):
    return (count + 2) // 5 * 5


def planted_cells(rng):
    """The second task lacks the labels of a few patients, and two other cells are small."""
    cells = pd.DataFrame(product(YEARS, "FM", (1, 0)), columns=["year", "sex", "y"])
    cells = cells.assign(y2=cells.y, n=rng.integers(11, 60, len(cells)))
    cells.loc[rng.choice(len(cells), 2), "n"] = rng.integers(1, 11, 2)
    cells.loc[len(cells)] = ["2016", "F", 1, None, rng.integers(1, 11)]
    cells.loc[len(cells)] = ["2017", "X", 0, 0, rng.integers(1, 11)]
    return cells


def counts_shown(folder, cells):
    """Each count on the page, with the cells that it adds up."""
    table = cells.loc[cells.index.repeat(cells.n)].reset_index(drop=True)
    table = table.assign(patient=table.index, day=table.year + "-06-01")
    tasks = {"y": {"label": "y"}, "y2": {"label": "y2"}}
    run = run_study(folder, (), **table_study(folder, table, tasks=tasks, groups={}, analyses={}))
    shown = tables_shown(run)
    for task in tasks:
        label = cells[task].map({1: "yes", 0: "no"}).fillna("unknown")
        members = dict.fromkeys(("Samples", "Patients"), cells.n > 0)
        members |= {"Outcomes": label == "yes", "Labelled": label != "unknown"}
        for prefix, values in {"": cells.year, "sex: ": cells.sex, "Outcome: ": label}.items():
            members |= {prefix + value: values == value for value in values}
        members |= {value: label == value for value in label}
        members["2015 (training)"] = members["2015"]
        for row, text in shown["Table 1. Who is in each cohort"][task].items():
            yield members[row], text
        yield members["Samples"], str(run.summary()["tasks"][task][0]["facts"]["samples"])
        splits = ("period", "outcome", "period and outcome")
        for caption in (f"Periods of {task}", *(f"Who is in {task}, by {by}" for by in splits)):
            for (row, column), text in shown[caption].stack().items():
                if column != "Patients seen in training":
                    parts = [members[part] for part in (*row.split(", "), column)]
                    yield np.logical_and.reduce(parts), text


def counts_recovered(cells, shown, base):
    """The small cells that have only one value in all the tables that fit what is shown."""
    sums, limits = [], []
    for members, text in shown:
        count = re.match(r"[\d,]*", text)[0].replace(",", "")
        sums.append(np.asarray(members, dtype=float))
        least = int(count or 0) - base // 2
        limits.append((max(least, 11), least + base - 1) if count else (0, 10))
    known = LinearConstraint(np.array(sums), *np.transpose(limits))
    assert all(np.min(side) >= 0 for side in known.residual(cells.n.to_numpy()))

    def extreme(aim):
        return round(milp(aim, constraints=known, integrality=np.ones(len(cells))).fun)

    aims = np.eye(len(cells))[cells.n <= 10]
    return [extreme(aim) for aim in aims if extreme(aim) == -extreme(-aim)]


@pytest.mark.parametrize("seed", range(16, 22))
def test_no_arithmetic_on_the_tables_of_two_tasks_gives_a_small_count(tmp_path, seed):
    cells = planted_cells(np.random.default_rng(seed))
    assert not counts_recovered(cells, counts_shown(tmp_path, cells), base=10)


def test_that_arithmetic_succeeds_without_rounding(tmp_path, monkeypatch):
    monkeypatch.setattr("ehrdrift.report.small_cells.PRINTED_BASE", 1)
    cells = planted_cells(np.random.default_rng(0))
    recovered = counts_recovered(cells, counts_shown(tmp_path, cells), base=1)
    assert recovered == list(cells.n[cells.n <= 10])


def shares(caught, missed, false, quiet):
    cases, others = caught + missed, false + quiet
    return {
        "Sensitivity": (caught, cases),
        "Specificity": (quiet, others),
        "PPV": (caught, caught + false),
        "Prevalence": (cases, cases + others),
    }


@pytest.fixture(scope="module")
def alerts(tmp_path_factory):
    """A score that misses 1 to 10 cases a year. Returns the run and each year's four counts."""
    folder, rng = tmp_path_factory.mktemp("alerts"), np.random.default_rng(0)
    counts = {
        str(year): rng.integers([20, 1, 11, 60], [60, 11, 40, 200]) for year in range(2000, 2021)
    }
    table = pd.DataFrame(
        {"day": f"{year}-06-01", "y": y, "risk": low + 0.3 * rng.random(), "x": rng.normal()}
        for year, own in counts.items()
        for count, (y, low) in zip(own, product((1, 0), (0.6, 0.1)), strict=True)
        for _ in range(count)
    )
    study = table_study(
        folder,
        table.assign(patient=table.index),
        groups={},
        models={"vendor": {"type": "scores", "column": "risk", "threshold": 0.5}},
        metrics=["sensitivity", "specificity", "ppv", "prevalence"],
        analyses=["decay", "retraining"],
        bootstraps=40,
    )
    del counts["2000"]
    return run_study(folder, skip=("figures",), **study), counts


def test_no_small_count_can_be_worked_back_from_the_rates(alerts):
    run, counts = alerts
    shown, exact = tables_shown(run)["All metrics for outcome: vendor"], run.table("decay/metrics")
    for year, truth in counts.items():
        tables = truth[:, None] + np.mgrid[(slice(-8, 9),) * 4].reshape(4, -1)
        tables = tables[:, tables.min(axis=0) >= 0]
        fits = by_exact_rates = np.ones(tables.shape[1], dtype=bool)
        rates = exact[exact.period == year].estimate
        for (name, (part, whole)), rate in zip(shares(*tables).items(), rates, strict=True):
            cell, total = shown.loc[year, name], shares(*truth)[name][1]
            printed = float(cell.split()[0])
            if to_five(total) < 50:  # such a rate is too coarse to show, but its interval holds
                assert "(" not in cell and printed <= rate <= float(cell.split()[2])
            else:
                of_rounded = to_five(part) / np.maximum(to_five(whole), 1)
                fits = fits & (abs(of_rounded - printed) < 0.00051)
            by_exact_rates = by_exact_rates & (abs(part / whole - rate) < 0.0005)
        assert list(truth) in tables[:, fits].T.tolist()
        assert len(set(tables[1, fits])) > 1
        assert set(tables[1, by_exact_rates]) == {truth[1]}  # so the CSV file is exact


def test_intervals_and_curves_rest_on_rounded_counts_too(alerts):
    run, counts = alerts
    cases = {year: to_five(own[:2].sum()) for year, own in counts.items()}
    everyone = {year: to_five(own.sum()) for year, own in counts.items()}
    limits = ["estimate", "lower", "upper"]
    for name, chosen, columns, totals in [
        ("decay/metrics", "metric == 'sensitivity'", limits, cases),
        ("retraining/steps", "metric == 'sensitivity'", limits, cases),
        ("retraining/roc", "sensitivity > 0", ["sensitivity"], cases),
        ("decay/errors", "error == 'misses'", limits, {y: n / 1000 for y, n in everyone.items()}),
    ]:
        rows = read_shareable(run.output / f"outcome/{name}.csv").query(chosen)
        fives = rows[columns].mul(rows.period.map(totals) / 5, axis=0).stack().dropna()
        assert len(fives) >= 20
        np.testing.assert_allclose(fives, fives.round(), atol=1e-6)
    curves = read_shareable(run.output / "outcome/decay/net_benefit.csv").query("period == '2020'")
    prevalence = curves.treat_all * (1 - curves.threshold) + curves.threshold
    np.testing.assert_allclose(prevalence, cases["2020"] / everyone["2020"])
    assert not re.search(r"\.\d{4}", str(run.summary()["tasks"]))


def test_a_value_or_a_step_of_few_patients_is_hidden_however_many_its_rows(tmp_path):
    table = drifting_table(200)
    table.loc[:29, ["patient", "day"]] = 0, "2014-06-01"
    table.loc[200:239, ["patient", "sex"]] = 200, "seldom"
    run = run_study(tmp_path, (), **table_study(tmp_path, table, analyses={}, train_from=2015))
    assert "seldom" not in (run.output / "report.html").read_text()
    step = tables_shown(run)["Attrition of outcome"].loc["from 2015-01-01"]
    assert list(step) == ["none or few", "570", "530"]
