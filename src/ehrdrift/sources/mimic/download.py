"""The tables of one MIMIC-IV download, with the types of the columns that are read."""

from ehrdrift.sources.folder_tables import Folder

_COLUMNS_BY_TYPE = {
    "BIGINT": "subject_id hadm_id itemid specimen_id micro_specimen_id",
    "INTEGER": "anchor_age anchor_year hospital_expire_flag icd_version",
    "DOUBLE": "valuenum rate",
    "TIMESTAMP": """admittime dischtime deathtime dod intime outtime transfertime
        charttime chartdate storetime starttime endtime""",
}
_TYPES = {name: kind for kind, names in _COLUMNS_BY_TYPE.items() for name in names.split()}


class Download(Folder):
    def rows(self, table: str, columns: str, optional: str = "", **types: str) -> str:
        """A subquery over the columns, which are named in one string and are text by default."""
        names = f"{columns} {optional}".split()
        typed = {name: (_TYPES | types).get(name, "VARCHAR") for name in names}
        return self.scan(table, typed, optional.split())


def code_of(family: str, column: str) -> str:
    """The code of an event that happened even if its kind was not recorded."""
    return f"'{family}//' || coalesce({column}, 'UNKNOWN')"
