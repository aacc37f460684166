"""XGBoost, stopped early on the validation rows' log loss."""

import re
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.errors import StudyError
from ehrdrift.imports import hidden
from ehrdrift.models.base import Model
from ehrdrift.models.examples import Examples
from ehrdrift.threads import job_threads

# XGBoost imports these if it can, for wrappers that are not used here.
with hidden("sklearn", "pandas", "pyarrow"):
    import xgboost

DEFAULTS = {"objective": "binary:logistic", "learning_rate": 0.1, "max_depth": 4, "max_bin": 64}
ALIASES = {"eta": "learning_rate", "num_boost_round": "n_estimators", "random_state": "seed"}
MOST_TREES, TREES_WITHOUT_VALIDATION, PATIENCE = 1000, 100, 20


class XGBoost(Model):
    @property
    def stops_early(self) -> bool:
        return bool(self.settings.params.get("early_stopping_rounds", PATIENCE))

    def fit(self, training: Examples, validation: Examples | None) -> None:
        given = {ALIASES.get(name, name): value for name, value in self.settings.params.items()}
        params: dict[str, Any] = DEFAULTS | {"seed": self.seed, "device": self.device} | given
        params["nthread"] = job_threads()
        params.setdefault("min_child_weight", training.rows_a_case)
        if params["objective"] != DEFAULTS["objective"]:
            raise StudyError("models: XGBoost's scores must be log odds. Leave `objective` unset.")
        trees = params.pop("n_estimators", MOST_TREES if validation else TREES_WITHOUT_VALIDATION)
        patience = params.pop("early_stopping_rounds", PATIENCE)
        watched = [(_matrix(validation), "validation")] if validation else []
        # XGBoost only warns of a misspelt parameter or a missing GPU, and carries on.
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            try:
                booster = xgboost.train(
                    params,
                    _matrix(training),
                    trees,
                    evals=watched,
                    early_stopping_rounds=patience if validation else None,
                    verbose_eval=False,
                )
            except (TypeError, ValueError) as error:
                raise _refusal(error) from None
        for warning in warned:
            if any(sign in str(warning.message) for sign in ("are not used", "GPU", "CUDA")):
                raise _refusal(warning.message)
        self.booster = booster[: booster.best_iteration + 1] if validation else booster

    def predict(self, features: csr_matrix) -> NDArray[np.floating]:
        return self.booster.inplace_predict(features, predict_type="margin")

    def contributions(self, features: csr_matrix) -> csr_matrix:
        rows = xgboost.DMatrix(features, nthread=job_threads())
        return csr_matrix(self.booster.predict(rows, pred_contribs=True)[:, :-1])


def _matrix(examples: Examples) -> xgboost.DMatrix:
    return xgboost.DMatrix(
        examples.features, examples.labels, weight=examples.weights, nthread=job_threads()
    )


def _refusal(reason: object) -> StudyError:
    text = " ".join(str(reason).split("Stack trace")[0].split())
    text = re.sub(r"\[\d\d:\d\d:\d\d\] ", "", text)  # or each retry would be another message
    return StudyError(f"models: XGBoost refused: {text} Check `params` and `device`.")
