"""LightGBM, stopped early on the validation rows' log loss."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.cohorts.cohort import Index
from ehrdrift.errors import StudyError, suggestion
from ehrdrift.features.block import Block
from ehrdrift.features.encoding import fit_sparse
from ehrdrift.imports import hidden
from ehrdrift.models.base import Encoder, Model
from ehrdrift.models.examples import Examples
from ehrdrift.threads import job_threads

# LightGBM imports these if it can, for wrappers that are not used here. That takes a second a job.
with hidden("sklearn", "pandas", "pyarrow"):
    import lightgbm

BINS, MOST_TREES, TREES_WITHOUT_VALIDATION, SMALLEST_LEAF = 31, 1000, 50, 20
FIXED = {
    "objective": "binary",
    "max_bin": BINS,
    "early_stopping_round": 6,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


def sized_params(training: Examples) -> dict[str, Any]:
    """More outcomes bear larger trees and steps; wide data gains from sampling its columns.

    No one setting was both quick and accurate on small wide data and on large narrow data.
    """
    rows, columns = training.features.shape
    return {
        "learning_rate": float(np.clip(np.sqrt(training.cases) / 125, 0.08, 0.25)),
        "num_leaves": int(np.clip(training.cases // 70, 8, 31)),
        "min_data_in_leaf": SMALLEST_LEAF * training.rows_a_case,
        # Otherwise a rare code gets a bin for every three rows, and each is searched for a split.
        "min_data_in_bin": int(np.clip(rows // BINS, 3, 2 * SMALLEST_LEAF)),
        "lambda_l2": 3 * training.rows_a_case,
        "feature_fraction": float(np.clip(rows / (15 * columns), 0.2, 1)),
    }


class _Unnamed(lightgbm.Dataset):
    """LightGBM would read back the names that it made up for the columns, twice a fit."""

    def get_feature_name(self) -> list[str]:
        return []


class LightGBM(Model):
    @cached_property
    def params(self) -> dict[str, Any]:
        given = {_main_name(name): value for name, value in self.settings.params.items()}
        if given.get("objective", "binary") != "binary" or given.get("sigmoid", 1) != 1:
            raise StudyError("models: LightGBM's scores must be log odds. Leave `objective` unset.")
        return FIXED | {"seed": self.seed} | given | {"num_threads": job_threads()}

    @property
    def stops_early(self) -> bool:
        return bool(self.params["early_stopping_round"])

    def fit_encoder(self, block: Block, rows: Index) -> Encoder:
        # No split can use a column that is filled in fewer rows than a leaf needs.
        fewest_rows = self.params.get("min_data_in_leaf", SMALLEST_LEAF)
        return fit_sparse(block, rows, fewest_rows, binary_as_flags=True)

    def fit(self, training: Examples, validation: Examples | None) -> None:
        trees = MOST_TREES if validation else TREES_WITHOUT_VALIDATION
        params = sized_params(training) | {"num_iterations": trees} | self.params
        if not validation:
            params["early_stopping_round"] = 0
        rows = _Unnamed(training.features, training.labels, weight=training.weights)
        watched: list[lightgbm.Dataset] = [
            _Unnamed(held.features, held.labels, weight=held.weights, reference=rows)
            for held in filter(None, [validation])
        ]
        try:
            # Otherwise it writes the model to text and reads it back, names of all columns too.
            self.booster = lightgbm.train(
                params, rows, valid_sets=watched, keep_training_booster=True
            )
        except (lightgbm.basic.LightGBMError, TypeError, ValueError) as error:
            raise StudyError(f"models: LightGBM refused: {error}. Check `params`.") from None

    def predict(self, features: csr_matrix) -> NDArray[np.floating]:
        scores = self.booster.predict(features, raw_score=True, num_threads=job_threads())
        return np.asarray(scores, dtype=np.float32)

    def contributions(self, features: csr_matrix) -> csr_matrix:
        with_bias = self.booster.predict(features, pred_contrib=True, num_threads=job_threads())
        return csr_matrix(with_bias)[:, :-1]


def _main_name(name: str) -> str:
    """LightGBM would ignore a misspelt name, and let a default of ours override an alias."""
    aliases = lightgbm.basic._ConfigAliases._get_all_param_aliases()
    main_names = {alias: main for main, names in aliases.items() for alias in names}
    if name not in main_names:
        raise StudyError(
            f"models: LightGBM has no parameter '{name}'. {suggestion(name, main_names)}"
        )
    return main_names[name]
