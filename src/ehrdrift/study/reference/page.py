"""docs/reference.md: every key of the study file, block by block."""

import json
import re
from typing import Any

from ehrdrift.study import analyses, data, simulation, tasks
from ehrdrift.study.adaptation import Adaptation
from ehrdrift.study.base import Settings
from ehrdrift.study.calendar import PeriodRule
from ehrdrift.study.diagnosis import Diagnosis
from ehrdrift.study.file_formats import FileFormat
from ehrdrift.study.groups import Group, Subgroup
from ehrdrift.study.models import ModelSettings
from ehrdrift.study.networks import NetworkParams
from ehrdrift.study.reference.meanings import meaning
from ehrdrift.study.reference.schema import Schema
from ehrdrift.study.retraining import Policy, Retraining
from ehrdrift.study.study import Study

OPENING = """\
<!-- Written by `python -m ehrdrift.study.reference`. Edit the models' docstrings instead. -->
# Study file reference

Every key, with its default. [The study file](study-file.md) has examples, and says how a
[duration, date or list](study-file.md#values) is written. `[text, …]` is a list, and
`{name: …}` takes names of your choice.
"""

# Each heading, the model whose keys it lists, and the line under it. A model's inherited keys
# are listed under the first heading that has them.
BLOCKS: list[tuple[str, type[Settings], str]] = [
    (
        "## Top level",
        Study,
        "See [outputs](outputs.md), [metrics](metrics.md) and [statistics](statistics.md).",
    ),
    ("## `data`", data.Source, "For every format. See [data](data.md)."),
    ("### Any files", FileFormat, "For `table`, `events`, `mimic` and `omop`."),
    ("### Flat files", data.FlatFiles, "For `table` and `events`."),
    ("### Any events", data.EventData, "For every format but `table`."),
    ("### A concept", data.Concept, "A bare list stands for `codes`. See [outcomes](outcomes.md)."),
    ("### `format: table`", data.TableData, "One row a prediction."),
    ("### `format: events`", data.LongTableData, "One row an event."),
    ("### `format: meds`", data.MedsData, "Events in MEDS Parquet."),
    (
        "### `format: mimic` or `omop`",
        data.TableFolder,
        "See [MIMIC-IV](mimic.md) and [OMOP](omop.md).",
    ),
    ("### `format: omop`", data.OmopData, "Beside `path`."),
    ("### `format: simulated`", simulation.Hospital, "See [the simulated hospital](simulated.md)."),
    (
        "### A drift",
        simulation.Change,
        "Each has a `name` below. See [drifts](simulated.md#drifts).",
    ),
    *(
        (f"#### `name: {drift.model_fields['name'].default}`", drift, drift.__doc__ or "")
        for drift in simulation.Change.__subclasses__()
    ),
    (
        "## `tasks`",
        tasks.BaseTask,
        "Each has `label`, `onset`, `outcome` or `labels`. See [cohorts](cohorts.md).",
    ),
    ("### A task on a table", tasks.ColumnTask, "See [tasks](cohorts.md#tasks)."),
    ("### Any task on events", tasks.EventTask, "See [filters](cohorts.md#filters)."),
    ("### A task with a label file", tasks.LabelFileTask, "Its labels are trusted."),
    (
        "### An outcome's options",
        tasks.OutcomeKeys,
        "Each belongs to the outcomes that have a default for it. See [outcomes](outcomes.md).",
    ),
    (
        "### A task with an outcome",
        tasks.OutcomeTask,
        "`readmission` has its own defaults: `at: discharge` and `within: 30d`.",
    ),
    ("### An outcome of your own", tasks.OutcomeCodes, "In place of an outcome's name."),
    (
        "### `formerly`",
        tasks.FormerOutcome,
        "See [a change of definition](cohorts.md#a-change-of-definition).",
    ),
    (
        "## `periods`",
        PeriodRule,
        "Exactly one of these, or a word such as `year`. See [periods](cohorts.md#periods).",
    ),
    (
        "## `groups`",
        Group,
        "Each has `columns` or `code_columns`, or else `codes`. See [features](features.md).",
    ),
    (
        "## `subgroups`",
        Subgroup,
        "`sex` stands for `{name: sex}`, and `{age: [65]}` for `{name: age, cuts: [65]}`.",
    ),
    (
        "## `models`",
        ModelSettings,
        "See [models](models.md), and [auditing](audit.md) for `scores`.",
    ),
    ("### A network's `params`", NetworkParams, "See [networks](models.md#neural-networks)."),
    ("## `margins`", analyses.Margins, "See [verdicts](statistics.md#decay-and-verdicts)."),
    ("## `threshold`", analyses.Threshold, "See [thresholds](metrics.md#thresholds)."),
    ("## `analyses`", analyses.Analyses, "A list of names, or each name with its keys."),
    ("### `attribution`", analyses.Attribution, "See [attribution](attribution.md)."),
    ("### `diagnosis`", Diagnosis, "See [diagnosis](diagnosis.md)."),
    ("### `retraining`", Retraining, "See [retraining](retraining.md)."),
    ("### A policy", Policy, "See [the built-in policies](retraining.md#policies)."),
    ("### `adaptation`", Adaptation, "See [shift-robust algorithms](adaptation.md)."),
    (
        "### `importance`",
        analyses.Importance,
        "See [what a booster leans on](models.md#what-a-booster-leans-on).",
    ),
]

BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
KINDS = {"integer": "whole number", "number": "number", "boolean": "`true`, `false`"}


def _anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading).strip().lower().replace(" ", "-")


def _link(name: str) -> str:
    """To the block that lists a model's keys or, for one of many kinds, the keys they share."""
    if name.startswith("Former"):
        return "[keys](#formerly)"
    models = {each.__name__: each for each in _descendants(Settings)}
    headings = (heading for heading, model, _ in BLOCKS if issubclass(models[name], model))
    return f"[keys](#{_anchor(heading)})" if (heading := next(headings, "")) else "no keys"


def _descendants(model: type[Settings]) -> list[type[Settings]]:
    return [model, *(each for child in model.__subclasses__() for each in _descendants(child))]


def _forms(schema: Schema) -> list[str]:
    """The things that a key may be, in words."""
    if "$comment" in schema:
        return [schema["$comment"]]
    if "$ref" in schema:
        return [_link(schema["$ref"].rpartition("/")[2])]
    if "allOf" in schema:
        return _forms(schema["allOf"][0])
    if "anyOf" in schema:
        forms = schema["anyOf"]
        items = [form["items"] for form in forms if "items" in form]
        words = (word for form in forms if form not in items for word in _forms(form))
        return list(dict.fromkeys(words))
    if "enum" in schema or "const" in schema:
        return [f"`{value}`" for value in schema.get("enum", [schema.get("const")]) if value != {}]
    if schema.get("type") == "array":
        return [f"[{', '.join(_forms(schema['items'])) or 'value'}, …]"]
    if schema.get("type") == "object":
        inner = schema["additionalProperties"]
        return [f"{{name: {', '.join(_forms(inner)) if inner is not True else 'value'}}}"]
    if schema.get("type") in KINDS:
        bounds = (f"{sign} {schema[key]:.10g}" for key, sign in BOUNDS.items() if key in schema)
        return [f"{KINDS[schema['type']]} {' and '.join(bounds)}".strip()]
    return []


def _yaml(value: Any) -> str:
    return "`{}`".format(json.dumps(value).replace('"', ""))


def _default(model: type[Settings], key: str, entry: Schema, required: bool) -> str:
    if model is tasks.OutcomeKeys:
        owners = {name: own[key] for name, own in tasks.OUTCOME_DEFAULTS.items() if key in own}
        return ", ".join(f"{_yaml(value)} for `{name}`" for name, value in owners.items())
    return "required" if required else _yaml(entry["default"]) if "default" in entry else ""


def _owner(model: type[Settings], key: str) -> type:
    return next(each for each in model.__mro__ if key in vars(each).get("__annotations__", ()))


def reference_page(schema: Schema) -> str:
    described = schema["definitions"] | {"Study": schema}
    listed: set[tuple[type, str]] = set()
    lines = [OPENING]
    for heading, model, opening in BLOCKS:
        kinds = [
            described[each.__name__] for each in _descendants(model) if each.__name__ in described
        ]
        kinds = [kind if "properties" in kind else kind["anyOf"][0] for kind in kinds]
        lines += [
            heading,
            "",
            opening,
            "",
            "| Key | Values | Default | Meaning |",
            "|---|---|---|---|",
        ]
        for key in model.model_fields:
            entry, owner = kinds[0]["properties"][key], _owner(model, key)
            if (model, key) == (data.Source, "format"):
                formats = sorted({kind["properties"][key]["const"] for kind in kinds})
                entry = {"enum": formats, "description": meaning(model, key)}
            if "const" in entry or (owner, key) in listed:
                continue
            listed.add((owner, key))
            default = _default(model, key, entry, key in kinds[0].get("required", ()))
            values = ", ".join(_forms(entry))
            lines.append(f"| `{key}` | {values} | {default} | {entry['description']} |")
        lines.append("")
    return "\n".join(lines)
