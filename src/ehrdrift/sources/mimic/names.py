"""Names for codes, from whichever dictionaries are in the download."""

from ehrdrift.sources.mimic.billing import icd_code
from ehrdrift.sources.mimic.download import Download

_TEST = "label || coalesce(' (' || nullif(lower(fluid), 'blood') || ')', '')"
_ICD_COLUMNS = "icd_code icd_version long_title"
# For each dictionary: its columns, and the codes that one entry names.
DICTIONARIES = {
    "d_labitems": (
        "itemid label fluid",
        {
            "'LAB//' || itemid": _TEST,
            "'LAB//' || itemid || '//arterial'": "label || ' (arterial)'",
            "'LAB_ORDER//' || itemid": f"{_TEST} || ' ordered'",
        },
    ),
    "d_items": (
        "itemid label",
        {
            f"'{family}//' || itemid": "label"
            for family in ("VITAL", "CHART", "INFUSION", "OUTPUT", "PROCEDURE//ICU")
        },
    ),
    "d_icd_diagnoses": (_ICD_COLUMNS, {icd_code("DIAGNOSIS"): "long_title"}),
    "d_icd_procedures": (_ICD_COLUMNS, {icd_code("PROCEDURE"): "long_title"}),
}


def fill_names(download: Download) -> None:
    for table, (columns, names) in DICTIONARIES.items():
        if table in download.tables:
            download.db.execute(f"""
                INSERT INTO names
                SELECT unnest([{", ".join(names)}]), unnest([{", ".join(names.values())}])
                FROM {download.rows(table, columns)}""")
