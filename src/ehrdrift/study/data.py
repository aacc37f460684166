"""The `data` block: where the records are and how to read them."""

import re
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from ehrdrift.errors import StudyError, listed, suggestion
from ehrdrift.study.base import Settings, Several, Text
from ehrdrift.study.builtin import common, mimic, omop, simulated
from ehrdrift.study.calendar import Span, parse_span
from ehrdrift.study.file_formats import FileFormat
from ehrdrift.study.files import (
    export_tables,
    files_matching,
    meds_dictionary,
    not_found,
    parquet_files,
)
from ehrdrift.study.simulation import Hospital

USUAL_ATTRIBUTES = ("age", "sex", "gender")
"""The columns of a table that Table 1 describes, unless the study names others."""
QUOTED_OR_DOTTED = r"""'([^'\n]{1,250})'|"([^"\n]{1,250})"|\b(\w+(?:\.\w+)+)"""
Family = Annotated[str, Field(pattern=r"^\w+$")]


class Source(Settings):
    """What every format shares."""

    format: str
    """The kind of source, which decides the other keys."""
    covers: tuple[Span, Span] | None = None
    """The first and last day, month or year of the records. Samples outside are left out."""
    cluster: Several[Text] = ()
    """Columns or static codes that replace the patient as the unit of folds and bootstrap."""

    @field_validator("covers", mode="before")
    @classmethod
    def _two_ends(cls, given: Any) -> Any:
        if given is not None and not (isinstance(given, list | tuple) and len(given) == 2):
            raise ValueError(f"found {given!r}. Write it as [first day, last day].")
        return given

    @model_validator(mode="after")
    def _covers_in_order(self) -> Self:
        if self.covers and parse_span(self.covers[0])[0] >= parse_span(self.covers[1])[1]:
            raise ValueError("`covers` ends before it starts. Write it as [first day, last day].")
        return self

    @property
    def anchored(self) -> bool:
        """Whether real years come from MIMIC's `anchor_year_group`."""
        return False

    @property
    def unsharded(self) -> Self:
        """For the jobs that `shards` does not split, so that changing it leaves them alone."""
        return self.model_copy(update={"shards": 1}) if hasattr(self, "shards") else self

    @property
    def marks(self) -> dict[str, str]:
        """A column for every table, so that simulated results cannot pass for real ones."""
        return {"data": "simulated"} if self.format == "simulated" else {}


class FlatFiles(FileFormat, Source):
    """One table, in a file or in several that are joined by column name."""

    path: str
    """A file, or a glob of files that are joined by column name."""
    time: Annotated[Several[Text], Field(min_length=1, max_length=3)]
    """The column of times, or `[year, month]`, or `[year, month, day]`."""
    query: str | None = None
    """DuckDB SQL over the table `data`, to filter, join or derive. It runs first."""

    def files(self) -> list[Path]:
        if found := files_matching(self.path):
            return found
        if Path(self.path).is_dir():
            raise StudyError(
                f"data.path: '{self.path}' is a folder. "
                f"Name its files, as in '{Path(self.path) / '*.csv'}'."
            )
        raise StudyError(not_found("data.path", self.path, "no file"))

    def queried_files(self) -> list[Path]:
        """Other files that `query` reads, so that editing one reruns the study."""
        named = re.findall(QUOTED_OR_DOTTED, self.query or "")
        # A pattern without a letter or digit, such as '*', is text to compare with.
        names = (name for found in named for name in found if re.search(r"\w", name))
        return sorted({file for name in names for file in files_matching(name)})


class TableData(FlatFiles):
    """One row a prediction."""

    format: Literal["table"]
    subject: Text | None = None
    """The column of patient ids. Without it or `stay`, each row is its own patient."""
    stay: Text | None = None
    """The column of ids that join many rows into one stay."""

    @model_validator(mode="before")
    @classmethod
    def _stay_stands_for_patient(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("subject") is None:
            return given | {"subject": given.get("stay")}
        return given


class Concept(Settings):
    """The codes that mean one clinical thing. A bare list stands for `codes`."""

    codes: Several[Text] | None = None
    """Code patterns. Left out, the built-in ones stay; `[]` waives the concept."""
    unit: str | None = None
    """The unit of the values that record none of their own."""

    @model_validator(mode="before")
    @classmethod
    def _bare_codes(cls, given: Any) -> Any:
        return {"codes": given} if isinstance(given, str | list) else given


class EventData(Source):
    """What all sources of time-stamped events share."""

    BUILT_IN: ClassVar[dict[str, list[str]]] = common.CONCEPTS

    concepts: dict[str, Concept] = {}
    """The codes that carry a meaning, such as `admission`. Each replaces its default."""
    families: dict[Family, Several[Text]] = {}
    """Moves the codes that match into a family, as in `{VITAL: ["LAB//220277//*"]}`."""
    midnight: Literal["by_code", "date_only", "exact"] = "by_code"
    """Whether 00:00:00 is a date with no time, or is exact. By default each code's times decide."""
    anchor_year_only: bool = False
    """For MIMIC: keep only the stays of the patient's anchor year, which can look like drift."""
    shards: Annotated[PositiveInt, Field(le=1000)] = 1
    """Splits each group's features over this many jobs. Results stay the same."""

    def absent_tables(self, patterns: Sequence[str]) -> list[str]:
        """The tables that such codes come from, and that the export lacks."""
        return []

    def anchor_files(self) -> list[Path]:
        """MIMIC's `patients` table, which ties each patient's shifted dates to real years."""
        return []

    @model_validator(mode="after")
    def _anchors_suit(self) -> Self:
        if self.anchored and self.covers:
            raise ValueError("`covers` has no meaning where each patient has a shift. Remove it.")
        return self

    @field_validator("concepts")
    @classmethod
    def _no_near_misses(cls, concepts: dict[str, Concept]) -> dict[str, Concept]:
        # Concepts are an open set, so a misspelt one would silently leave its default in force.
        for name in concepts.keys() - set(common.KNOWN_CONCEPTS):
            if (hint := suggestion(name, common.KNOWN_CONCEPTS, cutoff=0.8)).startswith("Did"):
                raise ValueError(f"unknown concept '{name}'. {hint}")
        return concepts


class MedsData(EventData):
    """A MEDS folder."""

    format: Literal["meds"]
    path: str
    """A MEDS folder, a Parquet file or a glob."""
    patients: str | None = None
    """For a MEDS copy of MIMIC: its `patients` table, which gives the real years."""

    @property
    def anchored(self) -> bool:
        return self.patients is not None

    def dictionary_files(self) -> list[Path]:
        return meds_dictionary(self.files())

    def anchor_files(self) -> list[Path]:
        if self.patients and not files_matching(self.patients):
            raise StudyError(not_found("data.patients", self.patients, "no file"))
        return files_matching(self.patients) if self.patients else []

    def files(self) -> list[Path]:
        inner = Path(self.path).expanduser() / "data"
        return parquet_files(str(inner) if inner.is_dir() else self.path, "data.path")


class LongTableData(FlatFiles, EventData):
    """One row an event."""

    format: Literal["events"]
    subject: Text
    """The column of patient ids."""
    code: Text
    """The column that says what happened or was measured."""
    value: Text | None = None
    """The column of results."""
    stay: Text | None = None
    """The column of stay ids, by which each admission finds its own discharge."""


class SimulatedData(Hospital, EventData):
    """The simulated hospital."""

    BUILT_IN = common.CONCEPTS | simulated.CONCEPTS

    format: Literal["simulated"]


class TableFolder(FileFormat, EventData):
    """A folder of named tables."""

    SCHEMA: ClassVar[ModuleType]

    path: str
    """The folder that holds the whole export."""
    ignore: Several[Text] = ()
    """Patterns for files under `path` that belong to no table, as in `measurement_old*`."""

    def tables(self) -> dict[str, list[Path]]:
        tables = export_tables(self.path, self.SCHEMA, self.ignore)
        if absent := [name for name in self.SCHEMA.REQUIRED_TABLES if name not in tables]:
            raise StudyError(
                f"data.path: `format: {self.format}` needs the tables {listed(absent)} "
                f"under '{self.path}'. Name the folder that holds the whole export, unzipped."
            )
        return tables

    def files(self) -> list[Path]:
        return sorted(file for files in self.tables().values() for file in files)

    def absent_tables(self, patterns: Sequence[str]) -> list[str]:
        families = {re.split(r"//|\*", pattern)[0] for pattern in patterns}
        needed = {table for family in families for table in self.SCHEMA.FAMILIES.get(family, ())}
        return sorted(needed - self.tables().keys())

    def absent_groups(self) -> list[str]:
        present = self.tables().keys()
        return [
            name for name, needs in self.SCHEMA.GROUP_TABLES.items() if present.isdisjoint(needs)
        ]


class MimicData(TableFolder):
    """MIMIC-IV as downloaded."""

    SCHEMA: ClassVar[ModuleType] = mimic
    BUILT_IN = common.CONCEPTS | mimic.CONCEPTS

    format: Literal["mimic"]

    @property
    def anchored(self) -> bool:
        return True

    def anchor_files(self) -> list[Path]:
        return self.tables()["patients"]


class OmopData(TableFolder):
    """An export of the OMOP Common Data Model, 5.3 or 5.4."""

    SCHEMA: ClassVar[ModuleType] = omop
    BUILT_IN = common.CONCEPTS | omop.CONCEPTS

    format: Literal["omop"]
    inpatient_visits: Several[int] | None = None
    """The visit concepts that mean a hospital stay, in place of the usual ones."""


AnyEventData = LongTableData | MedsData | SimulatedData | MimicData | OmopData
Data = Annotated[TableData | AnyEventData, Field(discriminator="format")]
