"""The study file's JSON Schema.

pydantic describes what the models hold. This adds the short forms that their validators expand.
Rules that tie one key to another are left to the models.
"""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema, to_jsonable_python

from ehrdrift.registry import METRICS, MODELS, OUTCOMES
from ehrdrift.study import base
from ehrdrift.study.adaptation import COMPARED, LABEL_FREE, PENALTIES
from ehrdrift.study.analyses import SHARED_OUT, Analyses
from ehrdrift.study.calendar import MONTHS
from ehrdrift.study.networks import WIDTHS, NetworkParams
from ehrdrift.study.reference.meanings import meaning
from ehrdrift.study.retraining import BUILT_IN
from ehrdrift.study.simulation import FEEDS, LAB_CODES
from ehrdrift.study.study import Study

Schema = dict[str, Any]

REFERENCE = "#/definitions/{model}"
# A `$comment` is what the reference page calls such a value.
NOTHING: Schema = {"type": "null"}
TEXT: Schema = {"$comment": "text", "type": ["string", "number", "boolean"]}
DURATION: Schema = {
    "$comment": "duration",
    "type": "string",
    "pattern": r"^\d+(\.\d+)? ?([yYwWdDhHsS]|[mM][iI][nN])$",
}
SPAN: Schema = {
    "$comment": "date",
    "type": ["string", "integer"],
    "pattern": r"^\d{4}(-[Hh][12]|-[Qq][1-4]|-\d\d?|-?\d\d-?\d\d)?$",
}
IMPORT_PATH: Schema = {"$comment": "import path", "type": "string", "pattern": r"\."}
# Validators fill these in, so a file need not give them.
IMPLIED = {"ModelSettings": "type", "Policy": "update", "NetworkParams": "width"}


def either(*forms: Schema) -> Schema:
    return {"anyOf": list(forms)}


def one_of(names: Iterable[str]) -> Schema:
    return {"enum": list(names)}


def several(item: Schema, **bounds: int) -> Schema:
    return either({"type": "array", "items": item, **bounds}, item)


def _model(name: str) -> Schema:
    return {"$ref": REFERENCE.format(model=name)}


def _named(model: str, built_in: Iterable[str]) -> Schema:
    """Under a name of one's own, the key that a built-in name implies must be given."""
    own = {"allOf": [_model(model), {"type": "object", "required": [IMPLIED[model]]}]}
    known = {name: _model(model) for name in built_in}
    return {"type": "object", "properties": known, "additionalProperties": own}


def _written(default: Any) -> Any:
    """A default as one would write it in a study file."""
    if isinstance(default, Analyses):
        return default.names
    if isinstance(default, base.Settings):
        return default.model_dump(mode="json", exclude_defaults=True)
    if isinstance(default, dict):
        return {name: _written(value) for name, value in default.items()}
    if isinstance(default, timedelta):
        return base.format_duration(default)
    return to_jsonable_python(default)


def _validator(schema: Any) -> str:
    return getattr(schema["function"]["function"], "__name__", "")


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> Schema:
        return {"$comment": "text", "type": ["string", "number"]}

    def timedelta_schema(self, schema: core_schema.TimedeltaSchema) -> Schema:
        return dict(DURATION)

    def date_schema(self, schema: core_schema.DateSchema) -> Schema:
        return {"$comment": "day", "type": "string", "pattern": r"^\d{4}-?\d\d-?\d\d$"}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Schema:
        return self.generate_inner(schema["schema"])

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> Schema:
        return either(*map(self.generate_inner, schema["choices"].values()))

    def function_after_schema(self, schema: core_schema.AfterValidatorFunctionSchema) -> Schema:
        if _validator(schema) == "_valid_span":
            return dict(SPAN)
        return super().function_after_schema(schema)

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Schema:
        held = super().function_before_schema(schema)
        match _validator(schema):
            case "_as_text":
                return dict(TEXT)
            case "_as_list":
                return either(*several(held["items"])["anyOf"], NOTHING)
        return held

    def model_schema(self, schema: core_schema.ModelSchema) -> Schema:
        model, described = schema["cls"], super().model_schema(schema)
        required = set(described.pop("required", ())) - {IMPLIED.get(model.__name__)}
        for key, field in model.model_fields.items():
            entry = described["properties"][key]
            if "const" in entry:  # the tag that picks this model from a union
                required.add(key)
                continue
            for end in ("min", "max"):  # pydantic takes a list's bounds for those of a string
                if f"{end}Length" in entry:
                    entry["anyOf"][0][f"{end}Items"] = entry.pop(f"{end}Length")
            entry["description"] = meaning(model, key)
            default = None if field.is_required() else field.get_default(call_default_factory=True)
            if (default := _written(default)) not in (None, [], {}):
                entry["default"] = default
        if required:
            return described | {"required": sorted(required)}
        return described | {"type": ["object", "null"]}


def _narrow_and_widen(models: dict[str, Schema]) -> None:
    """What single keys and models accept, where only a validator knows."""

    def accepts(path: str, *forms: Schema, also: bool = False) -> None:
        model, key = path.split(".")
        entry = models[model]["properties"][key]
        notes = {name: entry.pop(name) for name in ("description", "default") if name in entry}
        models[model]["properties"][key] = notes | either(*([entry] if also else []), *forms)

    outcome = (one_of(sorted(OUTCOMES.keys() - {"codes"})), _model("OutcomeCodes"))
    accepts("OutcomeTask.outcome", *outcome)
    accepts("FormerOutcome.outcome", *outcome, NOTHING)
    accepts("OutcomeTask.every", DURATION, several(TEXT, minItems=1), NOTHING)
    accepts("ModelSettings.type", one_of(MODELS), IMPORT_PATH)
    accepts("UnitChange.code", {"$comment": "simulated lab", **one_of(LAB_CODES)})
    accepts("FeedOutage.feed", one_of(FEEDS))
    accepts("Study.metrics", several({"$comment": "metric name", **one_of(METRICS)}, minItems=1))
    accepts("Attribution.metrics", several(one_of(SHARED_OUT), minItems=1))
    accepts("Adaptation.metrics", several(one_of(COMPARED), minItems=1))
    accepts("Study.models", _named("ModelSettings", MODELS))
    policy_names = several({"$comment": "policy name", **one_of(BUILT_IN)})
    accepts("Retraining.policies", policy_names, _named("Policy", BUILT_IN))
    penalties = either(several({"type": "number", "minimum": 0}), {"const": {}}, NOTHING)
    for key, algorithms in (("generalisation", PENALTIES), ("adaptation", LABEL_FREE)):
        names = one_of([*algorithms, "erm"])
        given = {"type": "object", "propertyNames": names, "additionalProperties": penalties}
        accepts(f"Adaptation.{key}", several(names), given, NOTHING)
    for name, model in models.items():
        if "one_per_patient" in model["properties"]:
            accepts(f"{name}.one_per_patient", {"type": "boolean"}, also=True)
        if "covers" in model["properties"]:
            ends = {"$comment": "[date, date]", "type": "array", "minItems": 2, "maxItems": 2}
            accepts(f"{name}.covers", ends | {"items": SPAN}, NOTHING)

    for name, key, default in (
        ("Study", "output", "results/<the file's name>"),
        ("Study", "periods", "year"),
        ("Study", "models", {"lightgbm": {}}),
        ("Adaptation", "network", {"type": "mlp"}),
    ):
        models[name]["properties"][key]["default"] = default
    policies = models["Retraining"]["properties"]["policies"]
    policies["default"] = list(policies["default"])

    models["ColumnTask"] |= either({"required": ["label"]}, {"required": ["onset"]})
    models["ColumnTask"]["type"] = "object"
    models["ModelSettings"] |= {
        "if": {"properties": {"type": one_of(WIDTHS)}, "required": ["type"]},
        "then": {"properties": {"params": _model("NetworkParams")}},
    }
    cut = {"type": "object", "minProperties": 1, "maxProperties": 1}
    for name, short in {
        "PeriodRule": one_of(MONTHS),
        "Concept": several(TEXT),
        "Threshold": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        "Analyses": {"type": "array", "items": one_of(Analyses.model_fields)},
        "Subgroup": either(TEXT, cut | {"additionalProperties": several({"type": "number"})}),
    }.items():
        models[name] = either(models[name], short)


def study_schema() -> Schema:
    _, whole = _Generator(ref_template=REFERENCE).generate_definitions(
        [(model, "validation", _core(model)) for model in (Study, NetworkParams)]
    )
    models: dict[str, Schema] = {str(name): model for name, model in whole.items()}
    _narrow_and_widen(models)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **models.pop("Study"),
        "title": "ehrdrift study",
        "definitions": models,
    }


def _core(model: type[base.Settings]) -> core_schema.CoreSchema:
    model.model_rebuild()  # the models are not built until they are used
    return model.__pydantic_core_schema__
