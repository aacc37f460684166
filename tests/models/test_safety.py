"""A study file alone runs no command, uses no file and opens no connection through a model."""

import sys

import pytest

from ehrdrift.errors import StudyError
from ehrdrift.models.lightgbm import lightgbm
from ehrdrift.plan.plan import Plan
from ehrdrift.plan.workflow import SCRIPTS
from ehrdrift.study.model_safety import require_safe
from ehrdrift.study.models import ModelSettings
from ehrdrift.study.reading import validate_study
from studies import drifting_table, run_study, table_study

# From the sections on input, output and networks of LightGBM's parameters.
LIGHTGBM_FILES_AND_NETWORK = {
    *("config", "task", "data", "valid", "input_model", "output_model", "output_result"),
    *("snapshot_freq", "save_binary", "convert_model", "parser_config_file"),
    *("forcedbins_filename", "forcedsplits_filename", "machine_list_filename"),
    *("machines", "num_machines", "local_listen_port", "time_out"),
}


def planned(folder, **model):
    study = table_study(folder, drifting_table(1), models={"m": model}, output=folder / "out")
    return Plan(validate_study(study), SCRIPTS)


def test_a_command_is_refused_before_it_runs(tmp_path):
    marker = tmp_path / "marker.txt"
    model = {"type": "subprocess.Popen", "params": {"args": ["touch", str(marker)]}}
    study = table_study(tmp_path, drifting_table(200), models={"m": model}, analyses=["decay"])
    with pytest.raises(StudyError, match=r"models\.m\.type: 'subprocess\.Popen' is not a class"):
        run_study(tmp_path, **study)
    assert not marker.exists()


@pytest.mark.parametrize(
    "path",
    [
        *("os.system", "os.path:join", "joblib.load", "joblib.Memory", "joblib.disk.os.system"),
        *("sklearn.linear_model.LinearRegression", "sklearn.preprocessing.StandardScaler"),
        *("sklearn.svm", "sklearn.svm.SVC.fit", "sklearn.svm.SVC.__class__"),
    ],
)
def test_anything_but_a_classifier_is_refused(tmp_path, path):
    with pytest.raises(StudyError, match="is not a classifier"):
        planned(tmp_path, type=path)


@pytest.mark.parametrize("module", ["this", "test.support", "ward_tool.__main__"])
def test_a_module_that_may_act_on_import_is_not_imported(tmp_path, monkeypatch, module):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "ward_tool").mkdir()
    (tmp_path / "ward_tool/__main__.py").write_text("print('ran')")
    with pytest.raises(StudyError, match="is not a classifier"):
        planned(tmp_path, type=f"{module}.Model")
    assert module not in sys.modules


def test_a_users_own_classifier_takes_any_parameter(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "ward_own.py").write_text("from sklearn.svm import SVC\nclass Own(SVC): ...")
    planned(tmp_path, type="ward_own.Own", params={"weights_file": "weights.csv"})
    planned(tmp_path, type="sklearn.svm.SVC", params={"cache_size": 500})


def test_exactly_lightgbms_file_and_network_parameters_are_refused_by_any_name():
    for main, aliases in lightgbm.basic._ConfigAliases._get_all_param_aliases().items():
        for alias in aliases:
            model = ModelSettings(type="lightgbm", params={alias: 1})
            if main in LIGHTGBM_FILES_AND_NETWORK:
                with pytest.raises(StudyError, match=f"'{alias}' makes the library use a file"):
                    require_safe("models.m", model)
            else:
                require_safe("models.m", model)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ({"type": "lightgbm", "grid": {"output_model": ["a", "b"]}}, "output_model"),
        ({"type": "lightgbm", "params": {"metric": "auc fs=splits.json"}}, "fs"),
        ({"type": "lightgbm", "grid": {"metric": [["auc", 'auc "fs"=splits.json']]}}, "fs"),
        ({"type": "xgboost", "params": {"model_dir": "models"}}, "model_dir"),
        ({"type": "sklearn.pipeline.Pipeline", "params": {"memory": "cache"}}, "memory"),
    ],
)
def test_a_parameter_for_files_is_refused_wherever_it_stands(tmp_path, model, name):
    with pytest.raises(StudyError, match=rf"models\.m\.(params|grid): '{name}' makes"):
        planned(tmp_path, **model)
