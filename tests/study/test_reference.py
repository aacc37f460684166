"""The JSON Schema and the reference page, which are both written from the models."""

import json
import re
from typing import get_args

import pytest
import yaml
from jsonschema import Draft7Validator

from documents import EVENTS, TABLE, completions, study_examples
from ehrdrift.errors import StudyError
from ehrdrift.study.base import Settings
from ehrdrift.study.reading import StudyLoader, validate_study
from ehrdrift.study.reference.__main__ import generated
from ehrdrift.study.reference.meanings import meaning
from ehrdrift.study.study import Study
from studies import ROOT

SCHEMA = json.loads((ROOT / "src/ehrdrift/study/schema.json").read_text())
EDITOR = Draft7Validator(SCHEMA)


def loaded(text):
    """Like an editor's YAML 1.2, this loader leaves dates and `No` as text."""
    return yaml.load(text, StudyLoader)


def editor_accepts(study):
    return EDITOR.is_valid(json.loads(json.dumps(study)))


def models_accept(study):
    try:
        validate_study(study)
    except StudyError:
        return False
    return True


def test_the_schema_and_the_page_are_fresh():
    stale = [file.name for file, text in generated().items() if file.read_text("utf-8") != text]
    assert not stale, "run: python -m ehrdrift.study.reference"


def test_the_schema_is_one():
    Draft7Validator.check_schema(SCHEMA)


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        yield annotation
        parts = [field.annotation for field in annotation.model_fields.values()]
    else:
        parts = get_args(annotation)
    for part in parts:
        yield from models_in(part)


def test_the_page_has_a_row_for_every_key():
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    rows = set(re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", page, re.MULTILINE))
    for model in set(models_in(Study)):
        is_drift = "at" in model.model_fields
        for key in model.model_fields.keys() - ({"name"} if is_drift else set()):
            assert (key, meaning(model, key)) in rows, model


class Undescribed(Settings):
    told: int = 0
    """It has
    two lines."""
    untold: int = 0


def test_a_key_without_a_description_is_refused():
    assert meaning(Undescribed, "told") == "It has two lines."
    with pytest.raises(LookupError, match="untold"):
        meaning(Undescribed, "untold")


@pytest.mark.parametrize("file", sorted(ROOT.glob("config/**/*.yaml")), ids=lambda file: file.name)
def test_editors_accept_the_shipped_studies(file):
    # A file that is merged over another has no data or tasks of its own.
    EDITOR.validate(json.loads(json.dumps(TABLE | loaded(file.read_text()))))


def test_editors_accept_the_docs_studies():
    refused = [
        name
        for name, text in study_examples()
        for studies in completions(text)
        if not all(map(editor_accepts, studies))
    ]
    assert not refused


MEDS = "format: meds, path: meds"


@pytest.mark.parametrize(
    "text",
    [
        "periods: year",
        "periods: {starts: 2012}",
        "periods: {starts: [2012-H2, 2015-10-01]}",
        "dates: {2020: 2020-Q2, new labs: 2021}",
        "metrics: auroc",
        "threshold: 0.1",
        "margins:",
        "note: 12",
        "describe_by:",
        "subgroups: sex",
        "subgroups: [sex, 7, {age: [40, 65]}, {bmi: 30}, {name: site}]",
        "analyses: {}",
        "analyses: [decay, retraining]",
        "analyses: {decay: , attribution: {period: 2019, metrics: brier}}",
        "analyses: {retraining: {policies: sliding, delay: 30 D}}",
        "analyses: {retraining: {policies: {sliding: , own: {update: refit}}}}",
        "analyses: {adaptation: {generalisation: irm, adaptation: {coral: 1, mmd: , erm: {}}}}",
        "analyses: {adaptation: {network: {params: {width: 8}}, search: {dropout: 0.1}}}",
        "models: {lightgbm: , xgboost: {}, own: {type: sklearn.svm.SVC, grid: {C: 1}}}",
        "groups: {labs: {codes: 250.00, window: 1.5d, values: last, cuts: {age: 65}}}",
        "groups: {labs: {codes: [A, true], windows: [4h, all]}}",
        "tasks: {t: {outcome: aki, every: measurement, one_per_patient: true}}",
        "tasks: {t: {outcome: {codes: FALL}, at: 4h, every: 1d}}",
        "tasks: {t: {outcome: aki, formerly: {stage: 2, before: 2020}}}",
        "tasks: {t: {labels: labels.parquet}}",
        f"data: {{{MEDS}, covers: [2010, 2019-06], concepts: {{sex: S*, bilirubin: []}}}}",
        "data: {format: events, path: e.csv, time: recorded, subject: 1, code: c, missing: -9}",
        "data: {format: simulated, drift: {name: coding_switch, at: 2015-10-01}}",
    ],
)
def test_editors_accept_the_short_forms(text):
    assert models_accept(EVENTS | loaded(text))
    assert editor_accepts(EVENTS | loaded(text))


@pytest.mark.parametrize(
    "text",
    [
        "train_untill: 2016",
        "train_until: June 2016",
        "periods: yearly",
        "metrics: [auc]",
        "metrics: []",
        "refits: 0",
        "threshold: 10",
        "subgroups: [{nme: sex}]",
        "analyses: [decai]",
        "analyses: {decay: {metrics: auroc}}",
        "analyses: {attribution: {metrics: ppv}}",
        "analyses: {retraining: {policies: [slidng]}}",
        "analyses: {retraining: {policies: {slidng: {}}}}",
        "analyses: {adaptation: {adaptation: irm}}",
        "models: {lightgmb: {}}",
        "models: {own: {type: lightgmb}}",
        "models: {own: {type: gru, params: {widht: 8}}}",
        "groups: {labs: {codes: A, window: 14 days}}",
        "groups: {labs: {codes: A, values: [average]}}",
        "tasks: {}",
        "tasks: {t: {within: 1d}}",
        "tasks: {t: {outcome: deth}}",
        "tasks: {t: {outcome: death, whithin: 1d}}",
        "data: {format: csv, path: a.csv}",
        "data: {format: meds}",
        f"data: {{{MEDS}, time: day}}",
        f"data: {{{MEDS}, covers: [2010]}}",
        "data: {format: events, path: e.csv, time: [y, m, d, h], subject: s, code: c}",
        "data: {format: simulated, drift: {at: 2015-10-01}}",
    ],
)
def test_editors_underline_mistakes(text):
    assert not models_accept(EVENTS | loaded(text))
    assert not editor_accepts(EVENTS | loaded(text))
