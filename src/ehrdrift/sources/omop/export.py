"""The tables of an export, and the conventions that they all share."""

from collections.abc import Iterable, Mapping

from ehrdrift.sources.folder_tables import Folder
from ehrdrift.study.data import OmopData

ID, TEXT, NUMBER, TIME = "BIGINT", "VARCHAR", "DOUBLE", "TIMESTAMP"


class Export(Folder):
    style: OmopData

    def rows(self, table: str, required: Mapping[str, str], **optional: str) -> str:
        return self.scan(table, {**required, **optional}, optional)

    def date_only(self, stem: str) -> str:
        """Whether the time of day is unknown, given the columns `<stem>_date` and `_datetime`."""
        if self.style.midnight == "exact":
            return f"({_stamp(stem)} IS NULL)"
        return f"coalesce({_stamp(stem)}::TIME = TIME '00:00:00', true)"


def moment(stem: str) -> str:
    return f"coalesce({_stamp(stem)}, date_trunc('day', {stem}_date))"


def _stamp(stem: str) -> str:
    """The date is the required column. A datetime far from it is a filler, such as 1970-01-01."""
    is_near = f"coalesce(abs(date_diff('day', {stem}_date, {stem}_datetime)) <= 1, true)"
    return f"(CASE WHEN {is_near} THEN {stem}_datetime END)"


def coded(stem: str) -> dict[str, str]:
    """The columns that stand in for `<stem>_concept_id` where it is 0."""
    return {f"{stem}_source_concept_id": ID, f"{stem}_source_value": TEXT}


def item(stem: str) -> str:
    """What a row is about. A source value is marked, so that it cannot pass for a concept id."""
    concept = f"coalesce(nullif({stem}_concept_id, 0), nullif({stem}_source_concept_id, 0))"
    return f"coalesce({concept}::VARCHAR, 'SOURCE=' || {stem}_source_value)"


def among(column: str, concepts: Iterable[int]) -> str:
    return f"coalesce({column} IN ({', '.join(map(str, concepts)) or 'NULL'}), false)"
