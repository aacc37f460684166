"""ICD codes, which are assigned when their admission is over."""

from ehrdrift.sources.mimic.download import Download


def icd_code(family: str) -> str:
    return f"'{family}//ICD//' || icd_version || '//' || icd_code"


def diagnoses_icd(download: Download) -> list[str]:
    rows = download.rows("diagnoses_icd", "subject_id hadm_id icd_code icd_version")
    return [
        f"""SELECT subject_id, discharged AS time, {icd_code("DIAGNOSIS")} AS code,
                'diagnoses_icd' AS source, left_out
            FROM {_with_discharge(download, rows)}"""
    ]


def procedures_icd(download: Download) -> list[str]:
    rows = download.rows("procedures_icd", "subject_id hadm_id chartdate icd_code icd_version")
    return [
        f"""SELECT subject_id, chartdate AS time, true AS date_only, discharged AS available,
                {icd_code("PROCEDURE")} AS code, 'procedures_icd' AS source, left_out
            FROM {_with_discharge(download, rows)}"""
    ]


def _with_discharge(download: Download, rows: str) -> str:
    return f"""(
        SELECT *, CASE WHEN discharged IS NULL THEN 'no discharged admission' END AS left_out
        FROM {rows} LEFT JOIN (
            SELECT hadm_id, max(greatest(admittime, dischtime)) AS discharged
            FROM {download.rows("admissions", "hadm_id admittime dischtime")}
            WHERE dischtime NOTNULL GROUP BY hadm_id
        ) USING (hadm_id))"""
