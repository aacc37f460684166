"""From YAML files to a validated Study, or to a message that names the key at fault."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ehrdrift.errors import StudyError, suggestion
from ehrdrift.study.base import Numeral
from ehrdrift.study.study import Study

UNTYPED_KEYS = ("params", "grid", "search")


class StudyLoader(yaml.SafeLoader):
    """Reads scalars as they were typed: YAML 1.1 makes `No` false, and `0123` the number 83."""

    yaml_implicit_resolvers = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in names[:position]:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice. Keep one.", problem_mark=key.start_mark
                )
        return super().construct_mapping(node, deep)

    def construct_numeral(self, node: yaml.ScalarNode) -> Numeral:
        number = Numeral(self.construct_yaml_float(node))
        number.spelling = node.value
        return number


StudyLoader.add_constructor("tag:yaml.org,2002:float", StudyLoader.construct_numeral)
for _tag, _spelling in {
    "null": r"~|null|",
    "bool": r"true|false|True|False",
    "int": r"-?(0|[1-9]\d*)",
    "float": r"-?((0|[1-9]\d*)?\.\d+|(0|[1-9]\d*)(\.\d+)?e[-+]?\d+)",
    "merge": r"<<",
}.items():
    StudyLoader.add_implicit_resolver(
        f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_spelling})$"), None
    )


def read_study(files: Sequence[Path | str], overrides: Mapping[str, Any] | None = None) -> Study:
    return validate_study(merge_files(files, overrides or {}))


def merge_files(files: Sequence[Path | str], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Merge the files in order, and then the overrides."""
    layers = [_read_yaml(file) for file in files]
    _require_one_study(zip(files, layers, strict=True))
    document: dict[str, Any] = {"output": f"results/{Path(files[-1]).stem}"} if files else {}
    for layer in (*layers, _retyped(overrides)):
        document = _merged(document, layer)
    return document


def validate_study(document: Mapping[str, Any]) -> Study:
    try:
        return Study.model_validate(document)
    except ValidationError as error:
        # Each alternative of a union complains about the same key; one complaint is enough.
        complaints: dict[str, str] = {}
        for details in sorted(error.errors(), key=_vagueness):
            key = _key(details, document)
            if not any(other.startswith(f"{key}.") for other in complaints):
                complaints.setdefault(key, _complaint(details))
        lines = (f"{key}: {text}" if key else text for key, text in complaints.items())
        raise StudyError("\n".join(lines)) from None


def _read_yaml(file: Path | str) -> Mapping[str, Any]:
    try:
        document = yaml.load(Path(file).read_bytes(), StudyLoader)
    except (OSError, yaml.YAMLError) as error:
        raise StudyError(f"{file} cannot be read: {error}{_typing_hint(error)}") from None
    if not isinstance(document, dict):
        raise StudyError(f"{file} is not a study file. It needs `data:` and `tasks:`.")
    return document


def _require_one_study(layers: Iterable[tuple[Path | str, Mapping[str, Any]]]) -> None:
    """Merging would judge the first study's models on the second's data, and never read its own."""
    whole = [
        (file, _rows_of(data))
        for file, layer in layers
        if layer.get("tasks") and isinstance(data := layer.get("data"), dict) and "format" in data
    ]
    for (first, rows), (second, other_rows) in pairwise(whole):
        if rows != other_rows:
            raise StudyError(
                f"'{first}' and '{second}' are each a whole study, on different data, so they "
                "cannot be merged. Run them one at a time. A variant of a study holds only the "
                "keys that it changes."
            )


def _rows_of(data: Mapping[str, Any]) -> object:
    """What decides which rows a study reads."""
    if "path" not in data:
        return data
    return Path(str(data["path"])).expanduser().resolve(), data.get("sheet"), data.get("query")


def _typing_hint(error: Exception) -> str:
    """YAML's own messages name its grammar, and two of the usual causes are invisible."""
    if not (isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark)):
        return ""
    lines = (mark.buffer or "").splitlines()
    for number in (mark.line, mark.line - 1):  # a broken line is often noticed on the next
        for blank, name in {"\t": "tab", "\xa0": "no-break space"}.items():
            if blank in "".join(lines[number : number + 1]):
                return f"\nLine {number + 1} holds a {name}. Type plain spaces there."
    if re.search("cannot start any token|alias|expected the node content", str(error)):
        return "\nPut quotes around a value that starts with a mark such as %, * or a comma."
    return ""


def _retyped(given: Any, untyped: bool = False) -> Any:
    """`--config` leaves nested values as text, and no model says what type a parameter has."""
    if isinstance(given, Mapping):
        return {
            key: None if _is_null(value) else _retyped(value, untyped or key in UNTYPED_KEYS)
            for key, value in given.items()
        }
    if untyped and isinstance(given, list):
        return [_retyped(item, untyped) for item in given]
    if untyped and isinstance(given, str) and re.fullmatch(r"-?[\w.][\w.+-]*", given):
        return yaml.load(given, StudyLoader)
    return given


def _is_null(value: Any) -> bool:
    return isinstance(value, str) and value == "null"


def _merged(base: Mapping[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in layer.items():
        nested = value and isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if nested else value
    return merged


def _vagueness(details: ErrorDetails) -> tuple[bool, int]:
    return details["type"] != "value_error", -len(details["loc"])


def _key(details: ErrorDetails, document: Any) -> str:
    """The error's path through the user's own keys, without the names of union members."""
    keys = []
    for part in details["loc"]:
        in_list = isinstance(document, list) and isinstance(part, int) and part < len(document)
        if in_list or (isinstance(document, dict) and part in document):
            keys.append(str(part))
            document = document[part]
    if details["type"] == "union_tag_invalid":
        keys.append(details["ctx"]["discriminator"].strip("'"))
    if details["type"] == "missing":
        keys.append(str(details["loc"][-1]))
    return ".".join(keys)


def _not_a_choice(given: object, quoted_choices: str) -> str:
    choices = re.findall("'(.*?)'", quoted_choices)
    return f"'{given}' is unknown. {suggestion(str(given), choices)}"


def _complaint(details: ErrorDetails) -> str:
    context = details.get("ctx", {})
    match details["type"]:
        case "missing":
            return "this key is required. Add it."
        case "union_tag_not_found":
            return f"the key {context['discriminator']} is required. Add it."
        case "union_tag_invalid":
            return _not_a_choice(context["tag"], context["expected_tags"])
        case "literal_error":
            return _not_a_choice(details["input"], context["expected"])
        case "too_short":
            return f"found {details['input']!r}. Give at least {context['min_length']}."
        case "too_long":
            return f"found {details['input']!r}. Give at most {context['max_length']}."
        case "int_parsing" | "int_from_float" | "int_type":
            return f"found {details['input']!r}. Give a whole number."
        case "string_type":
            return f"found {details['input']!r}. Give one piece of text, in quotes if need be."
        case "value_error" | "task":
            return details["msg"].removeprefix("Value error, ")
        case "model_type" | "model_attributes_type" | "dict_type":
            return f"found {details['input']!r} where keys belong, as in {{key: value}}."
    return f"{details['msg']}, but found {details['input']!r}."
