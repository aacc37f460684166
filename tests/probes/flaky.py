from pathlib import Path

from sklearn.linear_model import LogisticRegression


class FailsOnce(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        if not (failed := Path("failed-once")).exists():
            failed.touch()
            raise MemoryError
        return super().fit(X, y, sample_weight)
