"""The `data` block: where the records are and how to read them."""

import re
from glob import glob
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from ehrdrift.errors import StudyError, suggestion
from ehrdrift.study.base import Settings, Several, Text
from ehrdrift.study.calendar import Span, parse_span
from ehrdrift.study.simulation import Hospital


def _files(pattern: str) -> list[Path]:
    path = Path(pattern).expanduser()
    found = [path] if path.is_file() else map(Path, glob(str(path), recursive=True))  # noqa: PTH207
    return sorted(file for file in found if file.is_file())


def parquet_files(path: str, key: str) -> list[Path]:
    """A Parquet file, or those under a folder, less the hidden ones that tools leave behind."""
    root = Path(path).expanduser()
    found = _files(path) or [
        file
        for file in sorted(root.rglob("*.parquet"))
        if file.is_file() and not any(part[0] == "." for part in file.relative_to(root).parts)
    ]
    if not found:
        raise StudyError(_not_found(key, path, "no Parquet file"))
    return found


def _not_found(key: str, path: str, what: str) -> str:
    return (
        f"{key}: there is {what} at '{path}'. "
        f"Correct the path; a relative one starts at {Path.cwd()}."
    )


class Source(Settings):
    """What every format shares."""

    format: str
    cluster: Several[Text] = ()

    @property
    def marks(self) -> dict[str, str]:
        """A column for every table, so that simulated results cannot pass for real ones."""
        return {"data": "simulated"} if self.format == "simulated" else {}


class FlatFiles(Source):
    """CSV, TSV or Parquet files, joined by column name."""

    path: str
    time: Annotated[Several[Text], Field(min_length=1, max_length=3)]
    time_format: str | None = None
    missing: Several[Text] = ()
    query: str | None = None
    encoding: Literal["utf-8", "utf-16", "latin-1"] = "utf-8"
    delimiter: str | None = None
    decimal: Literal[".", ","] = "."
    skip: Annotated[int, Field(ge=0)] | None = None

    def files(self) -> list[Path]:
        if found := _files(self.path):
            return found
        if Path(self.path).is_dir():
            raise StudyError(
                f"data.path: '{self.path}' is a folder. "
                f"Name its files, as in '{Path(self.path) / '*.csv'}'."
            )
        raise StudyError(_not_found("data.path", self.path, "no file"))

    def queried_files(self) -> list[Path]:
        """Other files that `query` reads, so that editing one reruns the study."""
        quoted = re.findall(r"""['"]([^'"\n]{1,250}\.\w+)['"]""", self.query or "")
        return sorted({file for pattern in quoted for file in _files(pattern)})


class TableData(FlatFiles):
    """One row a prediction."""

    format: Literal["table"]
    subject: Text | None = None


class Concept(Settings):
    """The codes that mean one clinical thing. A bare list stands for `codes`."""

    codes: Several[Text]
    unit: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_codes(cls, given: Any) -> Any:
        return {"codes": given} if isinstance(given, str | list) else given


DEFAULT_CONCEPTS = {
    "admission": ["HOSPITAL_ADMISSION*"],
    "discharge": ["HOSPITAL_DISCHARGE*"],
    "discharged_dead": ["HOSPITAL_DISCHARGE//DIED*", "HOSPITAL_DISCHARGE//EXPIRED*"],
    "death": ["MEDS_DEATH*"],
    "birth": ["MEDS_BIRTH*"],
    "sex": ["GENDER//*", "SEX//*"],
    "billing": ["DIAGNOSIS//*", "PROCEDURE//ICD*", "DRG//*", "HCPCS//*"],
}


class EventData(Source):
    """What all sources of time-stamped events share."""

    covers: tuple[Span, Span] | None = None
    concepts: dict[str, Concept] = {}
    midnight: Literal["date_only", "exact"] = "date_only"
    shards: Annotated[PositiveInt, Field(le=1000)] = 1

    @field_validator("covers", mode="before")
    @classmethod
    def _two_ends(cls, given: Any) -> Any:
        if given is not None and not (isinstance(given, list | tuple) and len(given) == 2):
            raise ValueError(f"found {given!r}. Write it as [first day, last day].")
        return given

    @field_validator("concepts")
    @classmethod
    def _no_near_misses(cls, concepts: dict[str, Concept]) -> dict[str, Concept]:
        # Concepts are an open set, so a misspelt one would silently leave its default in force.
        for name in concepts.keys() - DEFAULT_CONCEPTS.keys():
            if (hint := suggestion(name, DEFAULT_CONCEPTS, cutoff=0.8)).startswith("Did"):
                raise ValueError(f"unknown concept '{name}'. {hint}")
        return concepts

    @model_validator(mode="after")
    def _covers_in_order(self) -> Self:
        if self.covers and parse_span(self.covers[0])[0] >= parse_span(self.covers[1])[1]:
            raise ValueError("`covers` ends before it starts. Write it as [first day, last day].")
        return self


class MedsData(EventData):
    """A MEDS folder."""

    format: Literal["meds"]
    path: str

    def files(self) -> list[Path]:
        inner = Path(self.path).expanduser() / "data"
        return parquet_files(str(inner) if inner.is_dir() else self.path, "data.path")


class LongTableData(FlatFiles, EventData):
    """One row an event."""

    format: Literal["events"]
    subject: Text
    code: Text
    value: Text | None = None


class SimulatedData(Hospital, EventData):
    """The simulated hospital."""

    format: Literal["simulated"]


AnyEventData = LongTableData | MedsData | SimulatedData
Data = Annotated[TableData | AnyEventData, Field(discriminator="format")]
