"""The fits that `check` announces, against those that a run makes."""

import re

import pytest
import yaml

from ehrdrift.analyses.batches import Batch
from ehrdrift.cli.main import main
from ehrdrift.models.trainer import Trainer
from studies import drifting_table, run_study, table_study
from trainers import needs_torch

NETWORK = {"params": {"width": 4, "batches_per_epoch": 2, "epochs": 1}}
LINEAR = {"models": {"logistic": {}}}
STUDIES = {
    "defaults": LINEAR,
    "grid": {"models": {"logistic": {"grid": {"C": [0.1, 1]}}}, "analyses": ["retraining"]},
    "nothing held out": LINEAR
    | {"analyses": ["diagnosis"], "refits": 1, "reference": "first_period"},
    "scores and importance": {
        "models": {"lightgbm": {}, "vendor": {"type": "scores", "column": "risk"}},
        "analyses": ["decay", "importance"],
    },
    "schedules": LINEAR | {"analyses": {"retraining": {"policies": {"cumulative": {"every": 2}}}}},
    "fine-tuning": {
        "models": {"mlp": NETWORK},
        "analyses": {"retraining": {"policies": ["fine_tune"]}},
    },
    "adaptation": {
        "analyses": {
            "adaptation": {
                "network": NETWORK,
                "search": {"dropout": [0.1, 0.2]},
                "generalisation": {"irm": [0.1, 1]},
                "adaptation": {"coral": [1]},
                "unlabelled": [50],
                "seeds": 3,
            }
        }
    },
}
WITH_TORCH = ("fine-tuning", "adaptation")


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[needs_torch] * (n in WITH_TORCH)) for n in STUDIES]
)
def test_check_counts_the_fits_that_a_run_makes(tmp_path, capsys, monkeypatch, name):
    table = drifting_table(500, years=(2015, 2016, 2017, 2018))
    table.loc[table.day > "2018", "steady"] *= 10  # a change for the diagnosis to try
    study = table_study(tmp_path, table, **STUDIES[name])
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    assert main(["check", str(tmp_path / "study.yaml")]) == 0
    counted = re.search(r"Fits: at most (\d+)", capsys.readouterr().out)[1]
    made, fitted = [], Trainer._fitted

    def counting(self, prepared, *rows):
        if not self.training.model.given:
            made.append(len(prepared.fit.ensemble.seeds) if prepared.fit.ensemble else 1)
        return fitted(self, prepared, *rows)

    monkeypatch.setattr(Trainer, "_fitted", counting)
    run_study(tmp_path, ("summarise", "figures", "report"), **study)
    assert int(counted) == sum(made)


def test_a_batch_must_say_how_many_fits_it_makes():
    with pytest.raises(TypeError, match="fits"):
        Batch("new", "package:run", [])
