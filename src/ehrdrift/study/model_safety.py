"""Refuses a model through which a study file would run a command, use a file or open a connection.

This runs when a study is planned, and not when it is validated, since most jobs validate a study
and have no use for its classifiers.
"""

import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ehrdrift.errors import StudyError
from ehrdrift.registry import MODELS, load
from ehrdrift.study.models import ModelSettings

# Python's own `test` package runs on import too, but is not in its list of standard modules.
STANDARD_LIBRARY = sys.stdlib_module_names | {"test"}
FILE_OR_NETWORK = re.compile(
    r"(^|_)(file|filenames?|dir|directory|folder|path(?!_smooth)|save|snapshot|checkpoint)(_|$)"
    r"|(^|_)(host|port|url|uri|address|machines?|dmlc|federated)(_|$)"
    r"|(^|__)(memory|cache_prefix|model_in|model_out|output_borders|input_borders)$"
)
# Its other parameters of those kinds, under all their aliases.
LIGHTGBM_FILE_OR_NETWORK = frozenset(
    (
        *("config", "task", "task_type", "convert_model", "fs", "forced_splits"),
        *("data", "train", "train_data", "valid", "valid_data", "test", "test_data"),
        *("input_model", "model_input", "output_model", "model_output", "output_result"),
        *("name_pred", "pred_name", "predict_name", "prediction_name"),
        *("predict_result", "prediction_result", "mlist", "nodes", "workers", "time_out"),
    )
)


def require_safe(key: str, model: ModelSettings) -> None:
    libraries = {model.type}
    if model.type not in MODELS:
        classifier = _classifier(f"{key}.type", model.type)
        if not {"site-packages", "dist-packages"} & set(Path(inspect.getfile(classifier)).parts):
            return  # the user's own code decides what its parameters mean
        libraries = {base.__module__.partition(".")[0] for base in classifier.__mro__}
    is_lightgbm = "lightgbm" in libraries
    for block, params in {"params": model.params, "grid": model.grid}.items():
        for name in _parameter_names(params):
            if FILE_OR_NETWORK.search(name) or (is_lightgbm and name in LIGHTGBM_FILE_OR_NETWORK):
                raise StudyError(
                    f"{key}.{block}: '{name}' makes the library use a file or a network "
                    "connection, which a study file may not ask for. Remove it."
                )


def _classifier(key: str, path: str) -> type:
    """Imports the class, and calls nothing."""
    refusal = StudyError(
        f"{key}: '{path}' is not a classifier. Name a class with scikit-learn's interface, "
        "such as sklearn.ensemble.RandomForestClassifier."
    )
    parts = re.split("[.:]", path)
    # Importing a module runs it, and `__main__` modules and some standard ones are programs.
    if parts[0] in STANDARD_LIBRARY or any(part.startswith("__") for part in parts):
        raise refusal
    try:
        found = load(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise StudyError(
            f"{key}: '{path}' is not a class that can be imported: {error}. "
            "Correct the path, or install its package."
        ) from None
    is_estimator = all(hasattr(found, name) for name in ("fit", "get_params", "__sklearn_tags__"))
    scores = hasattr(found, "predict_proba") or hasattr(found, "decision_function")
    if not (isinstance(found, type) and is_estimator and scores):
        raise refusal
    return found


def _parameter_names(params: Any) -> Iterator[str]:
    """At any depth. LightGBM joins them into one line, so `max_depth: 3 port=80` would set two."""
    if isinstance(params, str):
        yield from re.findall(r"(\w+)\W*=", params)
    elif isinstance(params, dict):
        for name, value in params.items():
            yield from re.findall(r"\w+", str(name))
            yield from _parameter_names(value)
    elif isinstance(params, list | tuple | set):
        for value in params:
            yield from _parameter_names(value)
