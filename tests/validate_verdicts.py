"""How often verdicts, intervals and blame are right, in simulated studies with a known truth.

python tests/validate_verdicts.py
"""

from collections import defaultdict
from itertools import permutations, product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import norm, rankdata
from sklearn.linear_model import LogisticRegression

from ehrdrift.sources.simulated.hospital import simulate
from ehrdrift.study.simulation import Hospital
from rates import Rate, main
from small_studies import DESIGNS, false_advice, false_blame, false_verdicts, looks
from studies import run_study

GROUPS = ["a", "b", "c"]
JUDGED = {"auroc": "AUROC", "oe": "O:E"}
AUROCS, OUTCOMES, SMALL = (0.7, 0.85, 0.97), (12, 25, 60), ("reference", "periods")


def study(folder, years, analyses, model="logistic", **changes):
    """`years` are (features, labels). The first is the training window."""
    parts = [
        pd.DataFrame(x, columns=GROUPS).assign(y=y, year=2000 + n) for n, (x, y) in enumerate(years)
    ]
    pd.concat(parts, ignore_index=True).reset_index().to_parquet(path := Path(folder, "t.parquet"))
    return run_study(
        folder,
        data={"format": "table", "path": str(path), "time": "year", "subject": "index"},
        tasks={"t": {"label": "y"}},
        groups={name: {"columns": [name]} for name in GROUPS},
        models={model: {}},
        analyses=analyses,
        **{"metrics": ["auroc"], "bootstraps": 300} | changes,
    )


class Population:
    """Independent normal features under a logistic model, of a random size and prevalence."""

    def __init__(self, rng, outcomes=(80, 600)):
        self.rng, self.prevalence = rng, np.exp(rng.uniform(np.log(0.04), np.log(0.4)))
        self.rows = round(np.exp(rng.uniform(*np.log(outcomes))) / self.prevalence)
        self.effects = rng.uniform(0.5, 1.1, len(GROUPS))
        signal = np.linalg.norm(self.effects) * norm.ppf((np.arange(500) + 0.5) / 500)
        self.intercept = brentq(lambda a: expit(a + signal).mean() - self.prevalence, -15, 5)

    def year(self, broken=None, noise=0.0, rows=None):
        """A broken group is replaced by noise; `noise` is the share of labels drawn at random."""
        rng, rows = self.rng, rows or self.rows
        features = rng.normal(size=(rows, len(GROUPS)))
        risks = (1 - noise) * expit(
            self.intercept + features @ self.effects
        ) + noise * self.prevalence
        if broken is not None:
            features[:, broken] = rng.normal(size=rows)
        return features, (rng.random(rows) < risks).astype(int)


def any_decayed(run, where):
    verdicts = run.table("decay/verdicts")
    found = {}
    for metric, name in JUDGED.items():
        # A study that judged nothing would raise no alarm, and so does not count.
        own = verdicts[verdicts.metric == metric].dropna(subset="lower").verdict
        rate = Rate(f"No drift, {where}: any period `decayed` in {name}", most=0.05)
        found[rate] = ["decayed" in set(own)] if len(own) else []
    return found


def quiet_tables(folder, seed):
    people = Population(rng := np.random.default_rng([1, seed]), outcomes=(40, 500))
    years = [people.year() for _ in range(rng.integers(3, 14))]
    return any_decayed(
        study(folder, years, ["decay"], ["logistic", "lightgbm"][seed % 2]), "tables"
    )


def quiet_events(folder, seed):
    """The records start with the first year, so its early patients have short histories."""
    rng = np.random.default_rng([2, seed])
    hospital = {
        "start": 2010,
        "end": 2011 + int(rng.integers(1, 3)),
        "seed": seed,
        "vocabulary": 300,
    }
    size = {"stays_per_year": int(rng.integers(500, 1200)), "inpatient_detail": False}
    simulate(Hospital(**hospital, **size), Path(folder, "whole"))
    events = pd.read_parquet(Path(folder, "whole/data"))
    recorded = (events.time >= "2010") | events.time.isna() | (events.code == "MEDS_BIRTH")
    events[recorded].to_parquet(path := Path(folder, "events.parquet"))
    run = run_study(
        folder,
        data={"format": "meds", "path": str(path)},
        tasks={"t": {"outcome": "long_stay", "at_least": f"{rng.integers(5, 9)}d"}},
        groups={
            "diagnoses": {"codes": "DIAGNOSIS//*", "window": "180d"},
            "labs": {"codes": "LAB//*", "window": "14d", "values": "last"},
        },
        analyses=["decay"],
        metrics=["auroc"],
        bootstraps=300,
    )
    return any_decayed(run, "events")


def one_bad_year(folder, seed):
    """Binormal scores, whose AUROC is known: 0.80, but 0.75 in one of twelve later years."""
    rng = np.random.default_rng([3, seed])
    labels, bad = np.arange(round(800 / rng.uniform(0.08, 0.3))) < 800, rng.integers(1, 13)

    def year(auroc):
        shift = np.sqrt(2 / len(GROUPS)) * norm.ppf(auroc)
        return rng.normal(size=(len(labels), len(GROUPS))) + shift * labels[:, None], labels * 1

    run = study(folder, [year(0.75 if n == bad else 0.8) for n in range(13)], ["decay"])
    verdicts = run.table("decay/verdicts").set_index(["metric", "period"]).verdict
    found = verdicts["auroc", str(2000 + bad)] == "decayed"
    return {Rate("A fall from 0.80 to 0.75 in one of 12 periods: called `decayed`", 0.85): found}


def plain_auroc(labels, scores):
    cases = labels.sum()
    return (rankdata(scores)[labels == 1].sum() / cases - (cases + 1) / 2) / (len(labels) - cases)


def shapley_values(worth):
    """Each group's mean gain on joining, over all orders."""
    gains = []
    for order in permutations(range(len(GROUPS))):
        joined = np.cumsum([0, *(2**group for group in order)])
        gains.append(np.diff(worth[joined])[np.argsort(order)])
    return np.mean(gains, axis=0)


def true_values(people, training, broken):
    """What scikit-learn's model of the study's training rows does in two very large samples."""
    large = [people.year(rows=150_000), people.year(broken, rows=150_000)]
    worth = np.full((2 ** len(GROUPS), 2), 0.5)
    for subset in range(1, len(worth)):
        columns = [bit for bit in range(len(GROUPS)) if subset >> bit & 1]
        model = LogisticRegression().fit(training[0][:, columns], training[1])
        scores = [model.decision_function(features[:, columns]) for features, _ in large]
        worth[subset] = [plain_auroc(y, own) for (_, y), own in zip(large, scores, strict=True)]
    labels, risks = large[1][1], expit(scores[1])
    later = {
        "auroc": worth[-1, 1],
        "oe": labels.mean() / risks.mean(),
        "brier": ((labels - risks) ** 2).mean(),
    }
    shares = {
        "initial": shapley_values(worth[:, 0]),
        "decay": shapley_values(worth[:, 0] - worth[:, 1]),
    }
    return worth[-1, 0], later, shares


def one_broken_group(folder, seed):
    people = Population(rng := np.random.default_rng([4, seed]), outcomes=(150, 800))
    years = [people.year(), people.year(broken := rng.integers(len(GROUPS)))]
    run = study(folder, years, ["decay", "attribution"], metrics=["auroc", "oe", "brier"])
    reference, later, shares = true_values(people, years[0], broken)
    metrics = run.table("decay/metrics").set_index(["period", "metric"])
    verdicts = run.table("decay/verdicts").set_index("metric")
    values = run.table("attribution/shapley").set_index(["quantity", "name"]).sort_index()

    def holds(rows, truth):
        return (rows.lower <= truth) & (truth <= rows.upper)

    coverage = {
        "The interval holds the truth: AUROC in the reference": holds(
            metrics.loc["reference", "auroc"], reference
        ),
        **{
            f"The same: {JUDGED.get(name, 'Brier score')} in a later period": holds(
                metrics.loc["2001", name], truth
            )
            for name, truth in later.items()
        },
        "The same: decay in AUROC": holds(verdicts.loc["auroc"], reference - later["auroc"]),
        **{
            f"The same: Shapley values, `{name}`": list(holds(values.loc[name], truth))
            for name, truth in shares.items()
        },
    }
    largest = values.loc["decay"].estimate.idxmax() == GROUPS[broken]
    found = {Rate(name, 0.9, 0.99): flags for name, flags in coverage.items()}
    return found | {Rate("The planted group has the largest decay value", least=0.9): largest}


def noisier_labels(folder, seed):
    people = Population(rng := np.random.default_rng([5, seed]), outcomes=(150, 800))
    run = study(folder, [people.year(), people.year(noise=rng.uniform(0.2, 0.6))], ["attribution"])
    blamed = run.table("attribution/shapley").blamed.any()
    return {Rate("Label noise alone: any group blamed", most=0.1): blamed}


def few_outcomes(folder, seed):
    """One study for each cell of a grid. A rate pools the cells that share one setting."""
    rng, found = np.random.default_rng([6, seed]), defaultdict(list)
    for design, auroc, outcomes, small in product(DESIGNS, AUROCS, OUTCOMES, SMALL):
        wrong = false_verdicts(looks(rng, design, auroc, outcomes, small))
        settings = (design, f"AUROC {auroc}", f"{outcomes} outcomes")
        for (verdict, metric), setting in product(wrong, settings):
            name = f"Small {small}, {setting}: a false `{verdict}` in {JUDGED[metric]}"
            found[Rate(name, most=0.05)].append(wrong[verdict, metric])
    return found


def few_outcomes_advice(folder, seed):
    rng, found = np.random.default_rng([7, seed]), defaultdict(list)
    rates = {
        "blamed": Rate("Few outcomes, no drift: any group blamed", most=0.1),
        "total": Rate("Few outcomes, no drift: `total_lower` is above zero", most=0.05),
        "policy": Rate("Few outcomes, updates that gain nothing: one is recommended", most=0.05),
        "now": Rate("Few outcomes, updates that gain nothing: update now", most=0.05),
    }
    for cell in product(AUROCS, OUTCOMES):
        for wrong in (*(false_blame(rng, *cell, s) for s in SMALL), false_advice(rng, *cell)):
            for name, flag in wrong.items():
                found[rates[name]].append(flag)
    return found


if __name__ == "__main__":
    whole = (quiet_tables, quiet_events, one_bad_year, one_broken_group, noisier_labels)
    main(*whole, few_outcomes, few_outcomes_advice)
