"""Drugs and bedside procedures. Amounts and durations are known only later, and are not values."""

from ehrdrift.sources.mimic.download import Download

# Parts of the names of the drugs that MIT's MIMIC code repository counts, so that sepsis cohorts
# compare with published ones. It leaves out ertapenem, imipenem and generic daptomycin.
ANTIBIOTIC_STEMS = """
    cillin amoxicill clavulan tazobactam cefa cefd cefe cefo cefp cefta cefti ceftri cefu cephal
    meropenem aztreonam floxacin cipro thromycin tetracycline doxycy minocycline amikacin gentamicin
    kanamycin neomycin streptomycin tobramycin vancomycin linezolid clindamycin metronidazole
    nitrofurantoin sulfadiazine sulfamethoxazole sulfisoxazole trimethoprim rifampin chloramphenicol
    mupirocin amphotericin anidulafungin
    ancef augmentin avelox azactam bactrim bactroban biaxin cayston cleocin cubicin flagyl fortaz
    keflex kefzol levaquin macrobid macrodantin maxipime minocin monurol rocephin septra synercid
    timentin unasyn vancocin vibramycin zithromax zosyn zyvox
"""
LOCAL_FORMS = "cream|gel|desensitization|ophth oint"
LOCAL_ROUTES = "^(o[usd]|a[usd]|tp)$|ear|eye"


def prescriptions(download: Download) -> list[str]:
    rows = download.rows("prescriptions", "subject_id starttime drug drug_type route")
    return [
        f"""SELECT subject_id, starttime AS time, 'MEDICATION//' || lower(drug) AS code,
                'prescriptions' AS source
            FROM {rows}""",
        f"""SELECT subject_id, starttime AS time, 'ANTIBIOTIC//' || lower(drug) AS code FROM {rows}
            WHERE regexp_matches(lower(drug), '{"|".join(ANTIBIOTIC_STEMS.split())}')
                AND drug_type IS DISTINCT FROM 'BASE'
                AND NOT regexp_matches(lower(drug), '{LOCAL_FORMS}')
                AND NOT regexp_matches(lower(route), '{LOCAL_ROUTES}')""",
    ]


def inputevents(download: Download) -> list[str]:
    columns = "subject_id itemid starttime endtime rate rateuom"
    return [
        f"""SELECT subject_id, starttime AS time, endtime AS end_time, storetime AS available,
                'INFUSION//' || itemid AS code, rate AS numeric_value, rateuom AS unit,
                'inputevents' AS source
            FROM {download.rows("inputevents", columns, optional="storetime")}"""
    ]


def procedureevents(download: Download) -> list[str]:
    columns = "subject_id itemid starttime endtime"
    return [
        f"""SELECT subject_id, starttime AS time, endtime AS end_time, storetime AS available,
                'PROCEDURE//ICU//' || itemid AS code, 'procedureevents' AS source
            FROM {download.rows("procedureevents", columns, optional="storetime")}"""
    ]
