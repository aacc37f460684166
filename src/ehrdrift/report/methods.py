"""A short account of how the numbers were made, written from the study file."""

from ehrdrift.report.words import counted
from ehrdrift.study.study import Study


def methods(study: Study) -> list[str]:
    if not study.analyses.names:
        return ["No analysis was asked for, so no model was trained."]
    unit = "cluster" if study.data.cluster else "patient"
    sentences = []
    if not all(model.given for model in study.models.values()):
        sentences.append(f"Each model was fitted {counted(study.refits, 'time')}.")
    if study.reference == "first_period":
        sentences.append("The reference is the first period after the training window.")
    else:
        sentences.append(
            f"The reference is the training window's held-out {unit}s or, for given scores, all."
        )
    sentences.append(
        f"Intervals are 95%, from {study.bootstraps:,} bootstrap replicates of {unit}s that all "
        "models share, plus the variance between fits. A period is stable if its decay is shown to "
        f"be under {study.margins.auroc:g} in AUROC or a factor of {study.margins.oe:g} in O:E, "
        "else decayed if it is shown to be above zero, else unclear."
    )
    attribution = study.analyses.attribution
    if attribution and attribution.empty_value is not None:
        sentences.append(
            f"A model with no features is taken to score {attribution.empty_value:g}, which shifts "
            "every group's initial Shapley value alike, so those cannot be compared with zero."
        )
    if study.device == "cuda":
        sentences += (
            f"The model {name} cannot use a GPU, and ran on the CPU."
            for name, model in study.models.items()
            if model.type not in ("xgboost", "scores")
        )
    return sentences
