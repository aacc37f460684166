"""A short account of how the numbers were made, written from the study file."""

from ehrdrift.identifiers import WITHHELD
from ehrdrift.registry import ALERT_METRICS
from ehrdrift.report.words import joined
from ehrdrift.stats.rounding import BASE
from ehrdrift.study.study import Study
from ehrdrift.study.tasks import BaseTask, ColumnTask, LabelFileTask


def methods(study: Study) -> list[str]:
    if not study.analyses.names:
        return ["No analysis was asked for, so no model was trained."]
    sentences = [_task(name, task) for name, task in study.tasks.items()]
    if study.analyses.names != ["adaptation"]:
        sentences += _shared_design(study)
    if settings := study.analyses.adaptation:
        sentences.append(
            f"Shift-robust algorithms train a network ({settings.network.type}), chosen from "
            f"{len(settings.candidates(study.seed))} on validation rows of the latest source "
            "period, as is each penalty. Results are means over "
            f"{settings.seeds} seeds on the same 15% of each period, with intervals from "
            f"{study.bootstraps:,} paired bootstrap replicates and the variance between seeds."
        )
    rounding = (
        "To protect patients, rates such as sensitivity, and the curves, are computed from counts "
        f"rounded to the nearest {BASE}, and a value that may identify someone reads {WITHHELD}."
    )
    return [*sentences, *_departures(study), rounding]


def _task(name: str, task: BaseTask) -> str:
    if isinstance(task, ColumnTask):
        return f"The outcome of {name} is read from the column '{task.column}'."
    if isinstance(task, LabelFileTask):
        return f"The outcome of {name} is read from a file of labels."
    return f"The outcome of {name} is worked out from each patient's events."


def _models(study: Study) -> str:
    kinds = {name: "given scores" if m.given else m.type for name, m in study.models.items()}
    named = joined(name if name == kind else f"{name} ({kind})" for name, kind in kinds.items())
    return f"The {'model is' if len(kinds) == 1 else 'models are'} {named}."


def _shared_design(study: Study) -> list[str]:
    unit = "cluster" if study.data.cluster else "patient"
    trained = [name for name, model in study.models.items() if not model.given]
    sentences = [_models(study)]
    if trained:
        times = "once" if study.refits == 1 else f"{study.refits} times"
        sentences.append(f"Each trained model was fitted {times}.")
    if study.reference == "first_period":
        sentences.append("The reference is the first period after the training window.")
    else:
        if trained:
            sentences.append(
                f"A trained model's reference is the training window's held-out {unit}s."
            )
        if len(trained) < len(study.models):
            sentences.append("The reference of given scores is the whole training window.")
    sentences.append(
        f"Intervals are 95%, from {study.bootstraps:,} bootstrap replicates of {unit}s that all "
        "models share."
    )
    if trained:
        sentences.append(
            "They include the variance between fits."
            if study.refits > 1
            else "With one fit they leave out the luck of training, and may be too narrow."
        )
    sentences.append(
        f"A period is stable if its decay is shown to be under {study.margins.auroc:g} in AUROC or "
        f"a factor of {study.margins.oe:g} in O:E, else decayed if it is shown to be above zero, "
        "else unclear."
    )
    if study.analyses.diagnosis and study.groups:
        sentences.append(
            "Every feature was screened against the training window, with a chance of at most "
            f"{study.analyses.diagnosis.false_alarms:.0%} of any finding if nothing changed."
        )
    attribution = study.analyses.attribution
    if attribution and trained:
        sentences.append(
            "Shapley values share out performance and decay among the groups, from models trained "
            "on subsets of them."
        )
    if attribution and attribution.empty_value is not None:
        sentences.append(
            f"A model with no features is taken to score {attribution.empty_value:g}, which shifts "
            "every group's initial Shapley value alike, so those cannot be compared with zero."
        )
    if study.analyses.retraining:
        sentences.append(
            "Ways of updating were replayed period by period, on the labels known at the time."
        )
    return sentences + _threshold(study)


def _departures(study: Study) -> list[str]:
    """What this study does that the defaults do not."""
    sentences, trained = [], not all(model.given for model in study.models.values())
    for name, task in study.tasks.items():
        if task.formerly:
            sentences.append(
                f"The label of {name} was defined differently before {task.formerly.changed_on}, "
                "and each sample is judged by the definition of its day."
            )
        if trained and task.keep_negatives < 1:
            sentences.append(
                f"Models of {name} trained on {task.keep_negatives:.3g} of the negatives, and "
                "their risks are corrected for that; every row was tested."
            )
    for name, model in study.models.items():
        has_steps = any(study.groups[group].step for group in study.groups_of(name))
        if model.groups:
            sentences.append(f"The model {name} reads {joined(model.groups)}.")
        if model.grid:
            sentences.append(f"Each fit of {name} chose its parameters on its validation rows.")
        if model.rebalanced:
            sentences.append(f"The outcomes of {name} were given more weight, then corrected for.")
        if model.neural and model.type != "mlp" and not has_steps:
            sentences.append(f"With no sequence to read, {name} is just one dense layer.")
    if study.data.anchored:
        sentences.append(
            "Dates are shifted, so periods come from each patient's anchor year group."
        )
        sentences.append(
            "Only stays of the anchor year are kept, so later periods hold only new patients, "
            "which can look like decay."
            if getattr(study.data, "anchor_year_only", False)
            else "A stay outside the patient's anchor year is dated only to within three years, so "
            "it may fall in a neighbouring period."
        )
    if study.device == "cuda":
        sentences += (
            f"The model {name} cannot use a GPU, and ran on the CPU."
            for name, model in study.models.items()
            if not model.neural and model.type not in ("xgboost", "scores")
        )
    return sentences


def _threshold(study: Study) -> list[str]:
    if not ALERT_METRICS.keys() & set(study.metrics):
        return []
    setting = study.threshold
    chosen_on = (
        "in each period from its own outcomes, which no deployed model could do"
        if setting.per_period
        else "once, on the rows that a model held out in training"
    )
    given = (
        f"Alerts begin at a risk of {setting.risk:g}. Any other threshold is"
        if setting.risk
        else "Thresholds are"
    )
    aim = f"for a sensitivity of {setting.sensitivity:g} or, for recall, at the KS point"
    return [f"{given} chosen {chosen_on}, {aim}."]
