"""The tables and concepts of an OMOP export."""

from ehrdrift.study.builtin import common

REQUIRED_TABLES = ("person", "visit_occurrence")
OPTIONAL_TABLES = (
    *("visit_detail", "care_site", "death", "condition_occurrence", "procedure_occurrence"),
    *("drug_exposure", "device_exposure", "measurement", "observation", "specimen"),
    *("concept", "2b_concept", "concept_ancestor"),
)
OTHER_TABLES = (
    *("observation_period", "source_to_concept_map", "concept_class", "concept_synonym"),
    *("concept_relationship", "2b_concept_relationship", "concept_recommended", "concept_cpt4"),
    *(f"{table}_ext" for table in REQUIRED_TABLES + OPTIONAL_TABLES),  # of All of Us
)
"""Tables that are not read, though their names hold that of one that is."""
COLUMNS = (
    r"(person|visit_occurrence|care_site|domain|vocabulary)_id|\w*concept_\w+|\w+_source_value"
    r"|\w+_of_birth|value_as_number"
    r"|(birth|death|visit|condition|procedure|drug|device|specimen|measurement|observation)"
    r"\w*_date(time)?"
)
"""A pattern for the columns that are read, which a partition must not take out of its files."""
GROUP_TABLES: dict[str, tuple[str, ...]] = {
    "labs": ("measurement",),
    "vitals": ("measurement", "observation"),
    "diagnoses": ("condition_occurrence",),
    "procedures": ("procedure_occurrence",),
    "medications": ("drug_exposure",),
    "lab_orders": ("measurement",),
}
"""A default group is left out if none of its tables is there."""
FAMILIES = {
    "ICU_ADMISSION": ("visit_detail",),
    "LAB": ("measurement",),
    "VITAL": ("measurement",),
    "MEDICATION": ("drug_exposure",),
    "ANTIBIOTIC": ("drug_exposure", "concept_ancestor"),
}
"""The optional tables that a family of codes needs."""

VITALS = {
    "heart_rate": (3027018,),
    "respiratory_rate": (3024171,),
    "temperature": (3020891,),
    "sbp": (3004249, 21492239),  # any, non-invasive; likewise the next two
    "dbp": (3012888, 21492240),
    "map": (3027598, 21492241),
    "spo2": (40762499,),
    "fio2": (3020716, 3024882),  # inhaled, ventilator setting
    "gcs_eye": (3016335,),
    "gcs_verbal": (3009094,),
    "gcs_motor": (3008223,),
    "gcs_total": (3032652,),
    "weight": (3025315,),
    "urine": (3014315,),
}
OTHER_VITALS = (
    *(3036277, 3038553, 40762638),  # height, BMI, its percentile
    *(3000053, 46236327),  # head circumference, weight for length
    *(3016502, 3014080),  # oxygen saturation, oxygen flow
    *(43055141, 3034263),  # pain from 0 to 10, reported pain
    *(36684829, 3022318),  # sedation (RASS), heart rhythm
    *(3022875, 21490854, 21490650),  # PEEP, tidal volume, peak pressure
)
"""These are vitals even in an export whose vocabulary cannot say so."""
LABS = {
    "pao2": (3027801,),
    "paco2": (3027946,),
    "ph": (3010421, 3019977),  # blood, arterial blood
    "wbc": (3000905, 3010813),  # automated count, any count
    "bands": (3004809,),
    "lymphocytes": (3037511,),
    "platelets": (3024929, 3007461),  # automated count, any count
    "bilirubin": (3024128, 3006140),  # by mass, by moles
    "creatinine": (3016723, 3051825, 3020564),  # serum by mass, blood by mass, serum by moles
    "lactate": (3047181, 3014111),  # blood, serum
    "alt": (3006923,),
    "ast": (3013721,),
}
VASOPRESSORS = {
    "norepinephrine": 1321341,
    "epinephrine": 1343916,
    "dopamine": 1337860,
    "dobutamine": 1337720,
}
BREATHING_SUPPORT = {
    "invasive_ventilation": (
        "PROCEDURE//44790095",
        "PROCEDURE//4097246",  # controlled ventilation
        "DEVICE//4097216",  # endotracheal tube
    ),
    "tracheostomy": ("DEVICE//4044008",),
    "noninvasive_ventilation": ("PROCEDURE//4177224",),
    "high_flow_oxygen": ("DEVICE//4139525",),
    "supplemental_oxygen": ("PROCEDURE//4162736", "DEVICE//4224038"),  # mask, nasal cannula
}

CONCEPTS: dict[str, list[str]] = {
    **{name: [f"VITAL//{concept}//*" for concept in ids] for name, ids in VITALS.items()},
    **{name: [f"LAB//{concept}//*" for concept in ids] for name, ids in LABS.items()},
    **{name: [f"MEDICATION//{concept}"] for name, concept in VASOPRESSORS.items()},
    **{
        name: [*codes, *(f"{code}//BILLED" for code in codes if code.startswith("PROCEDURE"))]
        for name, codes in BREATHING_SUPPORT.items()
    },
    "billing": [*common.CONCEPTS["billing"], "PROCEDURE//*//BILLED"],
    "antibiotic": ["ANTIBIOTIC//*"],
    "culture": ["CULTURE//*"],
    "obstetrics": ["SERVICE//OBSTETRICS"],
    "paediatrics": ["SERVICE//PAEDIATRICS"],
}
