"""Trains a batch of subsets."""

from ehrdrift.analyses.attribution.plan import PERIOD_KEY
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.analyses.reference import reference_periods
from ehrdrift.analyses.refits import predict_refits
from ehrdrift.analyses.target import target_period
from ehrdrift.models.trainer import Trainer


def run_subsets(trainer: Trainer, subsets: list[list[str]], period: str | None) -> Predictions:
    """Predicting costs as much as training, so only the periods that are read get scores."""
    cohort, reference = trainer.cohort, trainer.training.reference
    read = {
        *reference_periods(cohort, reference),
        target_period(cohort, reference, period, PERIOD_KEY),
    }
    return predict_refits(trainer, subsets, [later for later in cohort.later if later in read])
