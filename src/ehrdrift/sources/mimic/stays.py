"""Patients, and where they stayed."""

from ehrdrift.sources.mimic.download import Download, code_of

REGISTRATION = ("race", "insurance", "language", "marital_status")


def patients(download: Download) -> list[str]:
    rows = download.rows("patients", "subject_id gender anchor_age anchor_year", optional="dod")
    admitted = download.rows("admissions", "subject_id", optional="deathtime")
    return [
        f"""SELECT subject_id, make_date(anchor_year - anchor_age, 1, 1)::TIMESTAMP AS time,
                'MEDS_BIRTH' AS code, 'patients' AS source
            FROM {rows}""",
        f"SELECT subject_id, 'GENDER//' || gender AS code, true AS static FROM {rows}",
        # An organ donor's second admission repeats the death, and so does `dod`. Another day is
        # kept, since a later stay may prove the first one wrong.
        f"""SELECT subject_id, min(deathtime) AS time, 'MEDS_DEATH' AS code, false AS date_only
            FROM {admitted} WHERE deathtime NOTNULL GROUP BY subject_id, deathtime::DATE""",
        f"""SELECT subject_id, dod AS time, 'MEDS_DEATH' AS code, true AS date_only
            FROM {rows} LEFT JOIN (
                SELECT subject_id, max(deathtime) AS deathtime FROM {admitted} GROUP BY subject_id
            ) USING (subject_id) WHERE dod > coalesce(deathtime, '-infinity')""",
    ]


def admissions(download: Download) -> list[str]:
    rows = download.rows(
        "admissions",
        "subject_id admittime dischtime hospital_expire_flag",
        optional=" ".join(["hadm_id", "admission_type", "discharge_location", *REGISTRATION]),
    )
    # The flag alone decides who died, though some survivors' location says otherwise.
    destination = "if(hospital_expire_flag = 1, 'DIED', nullif(discharge_location, 'DIED'))"
    return _stay_events(
        "admissions",
        rows,
        "hadm_id",
        ("admittime", code_of("HOSPITAL_ADMISSION", "admission_type")),
        ("dischtime", code_of("HOSPITAL_DISCHARGE", destination)),
        *(("admittime", f"'{name.upper()}//' || {name}") for name in REGISTRATION),
    )


def icustays(download: Download) -> list[str]:
    optional = "stay_id first_careunit last_careunit"
    return _stay_events(
        "icustays",
        download.rows("icustays", "subject_id intime outtime", optional),
        "stay_id",
        ("intime", code_of("ICU_ADMISSION", "first_careunit")),
        ("outtime", code_of("ICU_DISCHARGE", "last_careunit")),
    )


def services(download: Download) -> list[str]:
    return [
        f"""SELECT subject_id, transfertime AS time, 'services' AS source,
                'SERVICE//' || curr_service AS code
            FROM {download.rows("services", "subject_id transfertime curr_service")}"""
    ]


def _stay_events(table: str, rows: str, stay: str, *events: tuple[str, str]) -> list[str]:
    """Each event is a time and a code. The first opens the stay, and the second closes it."""
    start, end = events[0][0], events[1][0]
    return [
        f"""SELECT subject_id, {time} AS time, {code} AS code, {stay}::VARCHAR AS stay,
                CASE WHEN {place == 0} THEN '{table}' END AS source,
                CASE WHEN {start} IS NULL THEN 'no time'
                    WHEN {end} < {start} THEN 'the stay ends before it starts' END AS left_out
            FROM {rows}"""
        for place, (time, code) in enumerate(events)
    ]
