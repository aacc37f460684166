"""The clinical concepts of the simulated hospital."""

# The concepts whose code is their own name, under each family.
_FAMILIES = {
    "VITAL": (
        "heart_rate",
        "respiratory_rate",
        "temperature",
        "sbp",
        "dbp",
        "map",
        "spo2",
        "weight",
    ),
    "LAB": (
        *("pao2", "paco2", "ph", "wbc", "bands", "lymphocytes", "platelets"),
        *("bilirubin", "creatinine", "lactate", "alt", "ast"),
    ),
    "CHART": (
        *("gcs_eye", "gcs_verbal", "gcs_motor", "gcs_intubated"),
        *("fio2", "invasive_ventilation", "supplemental_oxygen", "room_air"),
    ),
    "OUTPUT": ("urine",),
    "INFUSION": ("norepinephrine", "epinephrine", "dopamine", "dobutamine"),
}

CONCEPTS = {
    **{name: [f"{family}//{name}"] for family, names in _FAMILIES.items() for name in names},
    "gcs_total": ["VITAL//gcs"],
    "antibiotic": ["ANTIBIOTIC//*"],
    "culture": ["CULTURE//*"],
    "obstetrics": ["SERVICE//OBSTETRICS"],
}
