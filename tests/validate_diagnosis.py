"""How often the diagnosis finds a planted fault, and how often it finds one that is not there.

python tests/validate_diagnosis.py --cores 1
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from rates import Rate, main
from studies import run_study, table_study

# Each kind of fault, and the feature that it hits.
FAULTS = {"vanished": "C1", "appeared": "NEW", "missingness": "a"}
FAULTS |= dict.fromkeys(("scale", "relation", "distribution"), "lab")
WEIGHTS = {"lab": 0.9, "a": 0.7, "b": 0.5, "c": -0.4, "d": 0.2, "e": 0.0}
CODES = {f"C{number}": 0.3 * 0.6**number for number in range(10)}
GROUPS = {"all": {"columns": [*WEIGHTS, "unused", "flag", "ward"], "code_columns": ["code"]}}


def planted_table(faults, seed, rows_a_year=2000, years=4, start=2017.0, end=9999, intercept=-2.0):
    """Correlated features from 2015 on. The `faults` hold from `start` to `end`, in years."""
    rng, rows = np.random.default_rng(seed), rows_a_year * years
    time = 2015 + years * rng.random(rows)
    hit = (time >= start) & (time < end)
    shared = rng.normal(size=rows)
    table = pd.DataFrame({name: 0.4 * shared + 0.9 * rng.normal(size=rows) for name in WEIGHTS})
    shares = np.array(list(CODES.values()))
    code = rng.choice([*CODES, ""], rows, p=[*shares, 1 - shares.sum()])
    flag = rng.random(rows) < 0.05
    odds = intercept + table.to_numpy() @ list(WEIGHTS.values()) + 1.2 * (code == "C1") + flag / 2
    odds += hit * (0.8 * ("prevalence" in faults) - 1.5 * table.lab * ("relation" in faults))
    label = rng.random(rows) < expit(odds)
    if "label noise" in faults:
        label = np.where(hit & (rng.random(rows) < 0.4), rng.permutation(label), label)
    lab = np.exp(0.4 * table.lab)
    factor = rng.choice([88.4, 0.1, 2.2]) if "scale" in faults else 1
    table["lab"] = lab.mask(hit, lab * factor + 0.6 * ("distribution" in faults))
    table["a"] = table.a.mask(hit & (rng.random(rows) < 0.5) & ("missingness" in faults))
    table["b"] = table.b.mask(rng.random(rows) < 0.3)
    code = np.where(hit & (code == "") & ("appeared" in faults), "NEW", code)
    code = np.where(hit & (code == "C1") & ("vanished" in faults), "", code)
    year = time.astype(int)
    return table.round(3).assign(
        unused=rng.normal(size=rows).round(3)
        + 5 * (time >= 2016) * any(f in FAULTS for f in faults),
        flag=flag * 1,
        ward=rng.choice(["north", "south", "east"], rows, p=[0.7, 0.28, 0.02]),
        code=code,
        patient=np.arange(rows),
        day=pd.to_datetime(year.astype(str)) + pd.to_timedelta((time - year) * 365 // 1, "D"),
        y=label * 1,
    )


def diagnosed(folder, table, skip=("figures", "report"), **changes):
    settings = {"groups": GROUPS, "analyses": ["diagnosis"]} | changes
    return run_study(folder, skip, **table_study(folder, table, **settings))


def _study(folder, faults, seed, repeats=False):
    """A study's findings and the faults' first year. Half the faults begin within a year."""
    rng = np.random.default_rng([seed, 1])
    years = int(rng.integers(4, 7))
    start = 2015 + rng.integers(1, years) + rng.choice([0, rng.uniform(0, 0.5)])
    size, intercept = int(rng.integers(800, 2500)), rng.uniform(-3.2, -1.2)
    table = planted_table(faults, seed, size, years, start, intercept=intercept)
    data = {}
    if repeats:
        # Patients have very unequal numbers of like rows, and each site has its own level of `e`.
        table = table[: len(table) // 3]
        table = table.loc[table.index.repeat(rng.geometric(1 / 3, len(table)))]
        if seed % 2:
            site = table.patient % 40 + 40 * (table.day.dt.year - 2015)
            table = table.assign(site=site, e=table.e + rng.normal(size=40 * years)[site] / 2)
            data = {"cluster": ["site"]}
    models = {"logistic" if seed % 3 == 0 else "lightgbm": {}}
    run = diagnosed(folder, table, seed=seed, models=models, data=data, refits=1 + seed // 2 % 2)
    return run.table("diagnosis/findings"), str(int(start))


def quiet(folder, seed):
    return {Rate("No drift: any finding", most=0.1): len(_study(folder, (), seed)[0]) > 0}


def clustered(folder, seed):
    findings, _ = _study(folder, (), seed, repeats=True)
    return {Rate("No drift, repeated rows or clusters: any finding", most=0.1): len(findings) > 0}


def outcomes_alone(folder, seed):
    findings, _ = _study(folder, ["label noise" if seed % 2 else "prevalence"], seed)
    return {Rate("Label noise or a new prevalence alone: any finding", most=0.1): len(findings) > 0}


def planted(folder, seed):
    """Three studies. Each has two faults at once, and a loud shift in a column that is no use."""
    rates, kinds = {}, list(FAULTS)
    for pair in zip(kinds[:3], kinds[3:], strict=True):
        findings, period = _study(folder, pair, seed)
        top = findings[:3][["feature", "kind", "period"]].to_numpy().tolist()
        for kind in pair:
            found = [FAULTS[kind], kind, period] in top
            rates[Rate(f"`{kind}`: in the top three, with its kind and period", least=0.9)] = found
        others = set(findings.feature) - {"unused", *map(FAULTS.get, pair)}
        name = f"`{pair[0]}` and `{pair[1]}`: an unchanged feature is named too"
        rates[Rate(name, most=0.1)] = bool(others)
    return rates


if __name__ == "__main__":
    main(planted, quiet, outcomes_alone, clustered)
