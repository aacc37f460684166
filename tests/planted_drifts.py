"""Tables whose right way of updating is known, and what the back-test says about them.

python tests/planted_drifts.py    # how often it is right, over 20 seeds
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from studies import run_study, table_study

YEARS, ROWS_A_YEAR = np.arange(2011, 2019), 4000
# The year from which the log odds gain a shift, and `fragile` has another weight.
DRIFTS = {
    "none": (9999, 0, 1),
    "prevalence": (2013, 0.9, 1),
    "reversed": (2014, 0, -1),
    "late break": (2017, 0, -1),
}


def planted_table(drift, seed):
    rng, year = np.random.default_rng(seed), np.repeat(YEARS, ROWS_A_YEAR)
    since, shift, weight = DRIFTS[drift]
    steady, fragile, noise = rng.normal(size=(3, len(year))).round(3)
    risk = expit(steady - 1.5 + np.where(year >= since, shift + weight * fragile, fragile))
    columns = {"steady": steady, "fragile": fragile, "noise": noise}
    return pd.DataFrame(
        {"patient": range(len(year)), "day": year, "y": 1 * (rng.random(len(year)) < risk)}
        | columns
    )


def is_answered(folder, drift, seed):
    study = table_study(folder, planted_table(drift, seed), analyses=["retraining"], seed=seed)
    run = run_study(folder, **study | {"models": {"logistic": {}}, "metrics": ["auroc"]})
    if drift == "late break":
        return set(run.table("retraining/now").answer) == {"yes"}
    right = {"none": "never", "prevalence": "recalibrate", "reversed": "sliding"}[drift]
    return set(run.table("retraining/policies").query("recommended").policy) == {right}


if __name__ == "__main__":
    for drift in DRIFTS:
        with TemporaryDirectory() as folder:
            print(
                drift, sum(is_answered(Path(folder), drift, seed) for seed in range(20)), flush=True
            )
