"""Every pluggable name, mapped to an import path so that a job loads only what it uses."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

EVENT_SOURCES = {
    "events": "ehrdrift.sources.long_table:read",
    "meds": "ehrdrift.sources.meds:read",
    "mimic": "ehrdrift.sources.mimic.reader:read",
    "omop": "ehrdrift.sources.omop.reader:read",
    "simulated": "ehrdrift.sources.meds:read",
}

OUTCOMES = {
    "aki": "ehrdrift.cohorts.outcomes.aki:KidneyInjury",
    "codes": "ehrdrift.cohorts.outcomes.codes:Codes",
    "death": "ehrdrift.cohorts.outcomes.death:Death",
    "long_stay": "ehrdrift.cohorts.outcomes.long_stay:LongStay",
    "readmission": "ehrdrift.cohorts.outcomes.readmission:Readmission",
    "sepsis1": "ehrdrift.cohorts.outcomes.sepsis:Sepsis1",
    "sepsis3": "ehrdrift.cohorts.outcomes.sepsis:Sepsis3",
    "ventilation": "ehrdrift.cohorts.outcomes.ventilation:Ventilation",
}

MODELS = {
    "lightgbm": "ehrdrift.models.lightgbm:LightGBM",
    "xgboost": "ehrdrift.models.xgboost:XGBoost",
    "logistic": "ehrdrift.models.scikit_learn:Logistic",
    "mlp": "ehrdrift.models.neural.models:Perceptron",
    "gru": "ehrdrift.models.neural.models:GRU",
    "cnn": "ehrdrift.models.neural.models:CNN",
    "atcn": "ehrdrift.models.neural.models:ATCN",
    "atrn": "ehrdrift.models.neural.models:ATRN",
    "scores": "ehrdrift.models.scores:GivenScores",
}
IMPORTED_MODEL = "ehrdrift.models.scikit_learn:ImportedClassifier"

ALGORITHMS = {
    "erm": "ehrdrift.models.neural.objectives:ERM",
    "group_dro": "ehrdrift.models.neural.objectives:GroupDRO",
    "irm": "ehrdrift.models.neural.objectives:IRM",
    "coral": "ehrdrift.models.neural.objectives:CORAL",
    "mmd": "ehrdrift.models.neural.objectives:MMD",
    "adversarial": "ehrdrift.models.neural.objectives:Adversarial",
}

ALERT_METRICS = {
    "sensitivity": "ehrdrift.stats.alerts:SENSITIVITY",
    "specificity": "ehrdrift.stats.alerts:SPECIFICITY",
    "ppv": "ehrdrift.stats.alerts:PPV",
    "alerts": "ehrdrift.stats.alerts:ALERTS",
    "lift": "ehrdrift.stats.alerts:LIFT",
    "ks_recall": "ehrdrift.stats.alerts:KS_RECALL",
    "timely_sensitivity": "ehrdrift.stats.alerts:TIMELY_SENSITIVITY",
    "timely_specificity": "ehrdrift.stats.alerts:TIMELY_SPECIFICITY",
    "timely_ppv": "ehrdrift.stats.alerts:TIMELY_PPV",
    "timely_lift": "ehrdrift.stats.alerts:TIMELY_LIFT",
    "lead_time": "ehrdrift.stats.alerts:LEAD_TIME",
}
METRICS = {
    "auroc": "ehrdrift.stats.ranking:AUROC",
    "auprc": "ehrdrift.stats.ranking:AUPRC",
    "expected_auroc": "ehrdrift.stats.ranking:EXPECTED_AUROC",
    "brier": "ehrdrift.stats.calibration:BRIER",
    "ace": "ehrdrift.stats.calibration:ACE",
    "oe": "ehrdrift.stats.calibration:OE",
    "calibration_slope": "ehrdrift.stats.calibration:SLOPE",
    "prevalence": "ehrdrift.stats.calibration:PREVALENCE",
    "timely_auroc": "ehrdrift.stats.ranking:TIMELY_AUROC",
    "timely_prevalence": "ehrdrift.stats.calibration:TIMELY_PREVALENCE",
    **ALERT_METRICS,
}


class Analysis(NamedTuple):
    """The package that computes an analysis, and the modules that show it."""

    package: str
    section: str
    figures: str | None


def _analysis(name: str, figures: bool = True) -> Analysis:
    return Analysis(
        f"ehrdrift.analyses.{name}",
        f"ehrdrift.report.sections.{name}",
        f"ehrdrift.report.figures.{name}" if figures else None,
    )


ANALYSES = {
    "description": _analysis("description", figures=False),
    "decay": _analysis("decay"),
    "attribution": _analysis("attribution"),
    "diagnosis": _analysis("diagnosis"),
    "retraining": _analysis("retraining"),
    "adaptation": _analysis("adaptation"),
    "importance": _analysis("importance"),
}


def load(path: str) -> Any:
    return resolve_name(path)
