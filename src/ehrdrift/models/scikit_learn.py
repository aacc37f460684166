"""Logistic regression, and any scikit-learn classifier by its import path."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.base import is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.utils import get_tags

from ehrdrift.errors import StudyError
from ehrdrift.models.base import Model
from ehrdrift.models.examples import Examples
from ehrdrift.registry import load

MOST_DENSE_CELLS = 100_000_000


class ImportedClassifier(Model):
    def classifier(self) -> Any:
        return load(self.settings.type)

    def defaults(self) -> dict[str, Any]:
        return {}

    def fit(self, training: Examples, validation: Examples | None) -> None:
        with self._refusals():
            self.estimator = self.classifier()(**self.defaults() | self.settings.params)
            if not (hasattr(self.estimator, "__sklearn_tags__") and is_classifier(self.estimator)):
                raise StudyError(f"models: {self.settings.type} is not a classifier. Name one.")
            if self.estimator.get_params().get("random_state", "absent") is None:
                self.estimator.set_params(random_state=self.seed)
            weighted = {} if training.weights is None else {"sample_weight": training.weights}
            self.estimator.fit(
                self._accepted(training.features), training.labels.astype(np.int8), **weighted
            )
        self.scale = "probability" if hasattr(self.estimator, "predict_proba") else "rank"

    def predict(self, features: csr_matrix) -> NDArray[np.floating]:
        step = max(MOST_DENSE_CELLS // 10 // features.shape[1], 1)
        chunks = (features[start : start + step] for start in range(0, features.shape[0], step))
        with self._refusals():
            return np.concatenate([self._score(self._accepted(chunk)) for chunk in chunks])

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError) as error:
            raise StudyError(f"models: {self.settings.type} refused: {error}") from None

    def _score(self, features: Any) -> NDArray[np.floating]:
        if self.scale == "probability":
            return self.estimator.predict_proba(features)[:, 1]
        return self.estimator.decision_function(features)

    def _accepted(self, features: csr_matrix) -> Any:
        if get_tags(self.estimator).input_tags.sparse:
            return features
        if features.shape[0] * features.shape[1] > MOST_DENSE_CELLS:
            raise StudyError(
                f"models: {self.settings.type} needs dense input, and {features.shape[0]:,} rows "
                f"by {features.shape[1]:,} columns is too large. Choose a sparse classifier."
            )
        return features.toarray()


class Logistic(ImportedClassifier):
    def classifier(self) -> Any:
        return LogisticRegression

    def defaults(self) -> dict[str, Any]:
        return {"max_iter": 1000}

    def fit(self, training: Examples, validation: Examples | None) -> None:
        super().fit(training, validation)
        self.scale = "logit"
