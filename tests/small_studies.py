"""Studies with few outcomes, as bare arrays, so that thousands of them take a minute.

Three features are normal, and shifted in the cases, so any linear model's true AUROC is known.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr, ndtri

from ehrdrift.analyses.attribution.values import Game, family_rows
from ehrdrift.analyses.measuring import measure
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.analyses.reference import REFERENCE
from ehrdrift.analyses.retraining.choice import recommend, update_now
from ehrdrift.cohorts.cohort import Cohort
from ehrdrift.stats.calibration import OE
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.ranking import AUROC
from ehrdrift.stats.verdicts import judge
from ehrdrift.study.analyses import Evaluation, Margins, Threshold

FEATURES, PREVALENCE, LARGE, CLUSTERS = 3, 0.2, 300, 6
DESIGNS = ("given scores", "one refit", "five refits", "six clusters")
JUDGED, MARGINS = {"auroc": AUROC, "oe": OE}, Margins()
EVALUATION = Evaluation.model_construct(threshold=Threshold(), bootstraps=200)
NODES, MASSES = np.polynomial.hermite_e.hermegauss(40)


@dataclass
class Sample:
    noise: np.ndarray
    labels: np.ndarray
    patients: np.ndarray
    units: np.ndarray

    @classmethod
    def draw(cls, rng, outcomes, clustered=False):
        """A cluster has its own outcome rate, and a tenth of the variance of its cases' scores."""
        size = round(outcomes / PREVALENCE)
        noise = rng.normal(size=(size, FEATURES))
        patients = rng.integers(2**64, size=size, dtype=np.uint64)
        if not clustered:
            return cls(noise, rng.random(size) < PREVALENCE, patients, patients)
        site = rng.integers(CLUSTERS, size=size)
        labels = rng.random(size) < PREVALENCE * rng.uniform(0.5, 1.5, CLUSTERS)[site]
        shared = rng.normal(size=(CLUSTERS, FEATURES))[site]
        noise[labels] = (np.sqrt(0.9) * noise + np.sqrt(0.1) * shared)[labels]
        return cls(noise, labels, patients, patients[site])

    def features(self, shift):
        return np.column_stack(
            [np.ones(len(self.labels)), self.noise + shift * self.labels[:, None]]
        )

    def measured(self, scores, metrics):
        """From log odds, variants by refits by rows."""
        rows, unused = np.arange(len(self.labels)), dict.fromkeys(Cohort.__dataclass_fields__)
        known = {"label": self.labels * 1.0, "patient": self.patients, "unit": self.units}
        predictions = Predictions(rows, scores, "logit", rows)
        return measure(Cohort(**unused | known), predictions, rows, metrics, EVALUATION).metrics


def shift_for(auroc):
    return np.sqrt(2 / FEATURES) * ndtri(auroc)


def fitted(features, labels):
    """Logistic regression with a ridge, by Newton's method."""
    weights, ridge = np.zeros(features.shape[1]), np.diag([1e-6] + [1] * (features.shape[1] - 1))
    for _ in range(8):
        risks = expit(features @ weights)
        curvature = features.T * (risks * (1 - risks)) @ features + ridge
        weights += np.linalg.solve(curvature, features.T @ (labels - risks) - ridge @ weights)
    return weights


def trained(rng, design, shift, outcomes):
    """The reference, each refit's weights, and the rows of the reference that each one scores."""
    reference = Sample.draw(rng, outcomes, design == "six clusters")
    if design == "five refits":
        own = rng.integers(5, size=len(reference.labels)) == np.arange(5)[:, None]
        features = reference.features(shift)
        return reference, np.array([fitted(features[~o], reference.labels[~o]) for o in own]), own
    if design == "one refit":
        rest = Sample.draw(rng, 4 * outcomes)
        return reference, fitted(rest.features(shift), rest.labels)[None], True
    ideal = [logit(PREVALENCE) - FEATURES * shift**2 / 2] + [shift] * FEATURES
    return reference, np.array([ideal]), True


def true_auroc(weights, shift):
    slopes = weights[:, 1:]
    return ndtr(shift * slopes.sum(1) / np.linalg.norm(slopes, axis=1) / np.sqrt(2)).mean()


def true_oe(weights, shift):
    controls = weights[:, :1] + np.linalg.norm(weights[:, 1:], axis=1)[:, None] * NODES
    cases = controls + shift * weights[:, 1:].sum(1)[:, None]
    risks = (1 - PREVALENCE) * expit(controls) + PREVALENCE * expit(cases)
    return np.mean(PREVALENCE / np.average(risks, axis=1, weights=MASSES))


def looks(rng, design, auroc, outcomes, small):
    """By metric: the reference, later periods without drift, and those with decay at the margin.

    A small reference has three large periods after it, and a large one has twelve small ones.
    """
    first, later = (outcomes, [LARGE] * 3) if small == "reference" else (LARGE, [outcomes] * 12)
    reference, weights, own = trained(rng, design, shift := shift_for(auroc), first)
    scores = np.where(own, weights @ reference.features(shift).T, np.nan)
    before = reference.measured(scores[None], ["auroc", "oe"])
    if (fallen := true_auroc(weights, shift) - MARGINS.auroc) < 0.5:
        return {}
    shifts = [shift, brentq(lambda less: true_auroc(weights, less) - fallen, 0, shift)]
    samples = [Sample.draw(rng, size, design == "six clusters") for size in later]
    after = [
        each.measured(np.stack([weights @ each.features(s).T for s in shifts]), before)
        for each in samples
    ]
    found = {}
    for name, variant in product(before, (0, 1)):
        found.setdefault(name, [Estimates.stack([before[name][0]] * len(after))])
        found[name].append(Estimates.stack([each[name][variant] for each in after]))
    factor = MARGINS.oe if true_oe(weights, shift) > 1 else 1 / MARGINS.oe
    found["oe"][2] = replace(found["oe"][1], values=found["oe"][1].values * factor)
    return found


def false_verdicts(found):
    """Whether any period has each, by verdict and metric. A study that judged nothing has none."""
    wrong = {}
    for name, (reference, quiet, decayed) in found.items():
        for verdict, later in {"decayed": quiet, "stable": decayed}.items():
            judged = judge(JUDGED[name], reference, later, getattr(MARGINS, name))
            if np.isfinite(judged.lower).any():
                wrong[verdict, name] = verdict in judged.verdict
    return wrong


def false_blame(rng, auroc, outcomes, small):
    """Without drift: whether a group is blamed, and whether all together are shown to decay."""
    shifts = np.sqrt(2 * rng.dirichlet(np.ones(FEATURES))) * ndtri(auroc)
    subsets = np.arange(2**FEATURES)[:, None] >> np.arange(FEATURES) & 1
    worth = {}
    for period in (REFERENCE, "periods"):
        sample = Sample.draw(rng, outcomes if period == small else LARGE)
        scores = subsets * shifts @ sample.features(shifts)[:, 1:].T
        worth[period] = sample.measured(scores[:, None], ["auroc"])["auroc"]
    found = family_rows({"all": Game("auroc", worth, None)}, dict.fromkeys("abc"))
    rows = [row for _, row in found if row["quantity"] == "decay"]
    if np.isnan(total_lower := rows[0]["total_lower"]):
        return {}
    return {"blamed": any(row["blamed"] for row in rows), "total": total_lower > 0}


def false_advice(rng, auroc, outcomes):
    """Whether an update is advised, from one period in which three equally good models differ."""
    sample = Sample.draw(rng, outcomes)
    slopes = 1 + rng.uniform(0.3, 3) * np.eye(FEATURES)
    slopes /= np.linalg.norm(slopes[0])
    apart = np.sqrt(2) * ndtri(auroc)
    scores = slopes @ sample.features(apart / slopes[0].sum())[:, 1:].T
    logits = logit(PREVALENCE) + apart * (scores - apart / 2)
    gains = {}
    for name, levels in sample.measured(logits[:, None], ["auroc", "oe"]).items():
        loss = JUDGED[name].loss(levels.values)
        gains[name] = levels.derive(loss[0] - loss)
    if np.isnan(gains["auroc"].estimate).any():
        return {}
    margins = {name: JUDGED[name].as_loss(margin) for name, margin in MARGINS}
    grounds = ([(0, 0), (1, 0), (2, 0)], gains, margins)
    return {"policy": bool(recommend(*grounds)), "now": update_now(*grounds, {})[0] == "yes"}
