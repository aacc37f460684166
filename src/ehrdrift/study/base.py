"""What every part of a study file shares: strict keys, names, lists and durations."""

import re
import sys
from datetime import timedelta
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    model_validator,
)

from ehrdrift.errors import suggestion


class Settings(BaseModel):
    """Frozen settings that reject unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if given is None:  # `decay:` with nothing after it
            return {}
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggestion(str(key), cls.model_fields)}")
        return given


def _safe_name(name: str) -> str:
    if not re.fullmatch(r"[^\W_]([\w -]{0,58}\w)?", name):
        raise ValueError(
            f"'{name}' cannot name a file. Use up to 60 letters, digits, spaces, '_' and '-'."
        )
    if b"?" in name.encode(sys.getfilesystemencoding(), "replace"):
        raise ValueError(f"'{name}' cannot name a file in this locale. Set PYTHONUTF8=1.")
    return name


def _as_list(given: Any) -> Any:
    if given is None:  # a key with nothing after it
        return []
    return given if isinstance(given, list | tuple) else [given]


class Numeral(float):
    """A number from a study file that keeps its spelling, because the code 250.00 is not 250.0."""

    spelling: str


def _as_text(given: Any) -> Any:
    if isinstance(given, Numeral):
        return given.spelling
    return str(given).lower() if isinstance(given, bool) else given


SECONDS = {"y": 365 * 86400, "w": 7 * 86400, "d": 86400, "h": 3600, "min": 60, "s": 1}


def parse_duration(given: Any) -> timedelta:
    if isinstance(given, timedelta):
        return given
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(y|w|d|h|min|s)", str(given).strip().lower())
    seconds = round(float(match[1]) * SECONDS[match[2]]) if match else -1
    if not 0 <= seconds <= 200 * SECONDS["y"]:
        raise ValueError(f"'{given}' is not a duration. Write it like 90min, 48h, 30d, 2w or 1y.")
    return timedelta(seconds=seconds)


def format_duration(duration: timedelta) -> str:
    seconds = round(duration.total_seconds())
    unit = next(unit for unit in ("d", "h", "min", "s") if seconds % SECONDS[unit] == 0)
    return f"{seconds // SECONDS[unit]}{unit}"


Item = TypeVar("Item")
Several = Annotated[tuple[Item, ...], BeforeValidator(_as_list)]
"""A list, or a single item standing for a list of one."""

Name = Annotated[str, AfterValidator(_safe_name)]
Text = Annotated[str, BeforeValidator(_as_text)]
Duration = Annotated[timedelta, BeforeValidator(parse_duration), PlainSerializer(format_duration)]
