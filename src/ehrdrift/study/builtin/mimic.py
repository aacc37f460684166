"""The tables and concepts of MIMIC-IV."""

REQUIRED_TABLES = ("patients", "admissions")
OPTIONAL_TABLES = (
    "icustays",
    "services",
    "labevents",
    "microbiologyevents",
    "chartevents",
    "outputevents",
    "prescriptions",
    "inputevents",
    "procedureevents",
    "diagnoses_icd",
    "procedures_icd",
    "d_labitems",
    "d_items",
    "d_icd_diagnoses",
    "d_icd_procedures",
)
OTHER_TABLES = ("d_labitems_to_loinc",)
"""Tables that are not read, though their names hold that of one that is."""
COLUMNS = (
    r"(subject|hadm|stay|specimen)_id|itemid|(admit|disch|death|in|out|chart|store|start|end)time"
    r"|chartdate|dod|anchor_\w+|icd_\w+|gender|race|insurance|language|marital_status|route"
    r"|(admission|drug)_type|discharge_location|hospital_expire_flag|\w+_careunit|\w+uom"
)
"""A pattern for the columns that are read, which a partition must not take out of its files."""
GROUP_TABLES = {
    "labs": ("labevents",),
    "vitals": ("chartevents",),
    "diagnoses": ("diagnoses_icd",),
    "procedures": ("procedures_icd", "procedureevents"),
    "medications": ("prescriptions",),
    "lab_orders": ("labevents",),
}
"""A default group is left out if none of its tables is there."""
FAMILIES = {
    "ICU_ADMISSION": ("icustays",),
    "ICU_DISCHARGE": ("icustays",),
    "SERVICE": ("services",),
    "LAB": ("labevents",),
    "CULTURE": ("microbiologyevents",),
    "VITAL": ("chartevents",),
    "CHART": ("chartevents",),
    "OUTPUT": ("outputevents",),
    "ANTIBIOTIC": ("prescriptions",),
    "INFUSION": ("inputevents",),
}
"""The optional tables that a family of codes needs."""

_VITALS = {
    "heart_rate": (220045,),
    "respiratory_rate": (220210, 224690),
    "temperature": (223761, 223762),
    "sbp": (220050, 220179, 225309),
    "dbp": (220051, 220180, 225310),
    "map": (220052, 220181, 225312),
    "spo2": (220277,),
    "fio2": (223835,),
}
VITAL_SIGNS = tuple(item for items in _VITALS.values() for item in items)
SPECIMEN_TYPE = 52033
BLOOD_GAS_PRESSURES = _PO2, _PCO2 = (50821, 50818)
BREATHING_SUPPORT = _DEVICE, _MODE, _HAMILTON_MODE = (226732, 223849, 229314)
GCS_VERBAL, GCS_UNTESTABLE = 223900, "No Response-ETT"


def _items(family: str, *items: object) -> list[str]:
    return [f"{family}//{item}" for item in items]


def _charted(item: int, texts: str) -> list[str]:
    return _items(f"CHART//{item}", *texts.split(", "))


CONCEPTS: dict[str, list[str]] = {
    **{name: _items("VITAL", *items) for name, items in _VITALS.items()},
    "fio2_gas": _items("LAB", 50816),
    "pao2": [f"LAB//{_PO2}//arterial"],
    "paco2": [f"LAB//{_PCO2}//arterial"],
    "ph": _items("LAB", 50820),
    "gcs_eye": _items("CHART", 220739),
    "gcs_verbal": _items("CHART", GCS_VERBAL),
    "gcs_motor": _items("CHART", 223901),
    "gcs_intubated": _charted(GCS_VERBAL, GCS_UNTESTABLE),
    "wbc": _items("LAB", 51300, 51301),
    "bands": _items("LAB", 51144),
    "lymphocytes": _items("LAB", 51244),
    "platelets": _items("LAB", 51265),
    "bilirubin": _items("LAB", 50885),
    "creatinine": _items("LAB", 50912),
    "lactate": _items("LAB", 50813),
    "alt": _items("LAB", 50861),
    "ast": _items("LAB", 50878),
    "weight": _items("CHART", 224639, 226512),
    "urine": _items("OUTPUT", *range(226557, 226562), *range(226563, 226566))
    + _items("OUTPUT", 226567, 226584, 227489),
    "irrigant": _items("OUTPUT", 227488),
    "norepinephrine": _items("INFUSION", 221906),
    "epinephrine": _items("INFUSION", 221289),
    "dopamine": _items("INFUSION", 221662),
    "dobutamine": _items("INFUSION", 221653),
    "antibiotic": ["ANTIBIOTIC//*"],
    "culture": ["CULTURE//*"],
    # A tube alone does not say whether a ventilator is attached, so the mode decides.
    "tracheostomy": _charted(_DEVICE, "Trach mask"),
    "invasive_ventilation": _charted(
        _MODE,
        "(S) CMV, APRV*, APV (cmv), Ambient, Apnea Ventilation, CMV*, CPAP/PPS, CPAP/PSV*, MMV*, "
        "P-CMV, PCV+*, PRES/AC, PRVC/*, PSV/SBT, SIMV*, SYNCHRON*, VOL/AC",
    )
    + _charted(_HAMILTON_MODE, "APRV, APV*, Ambient, (S) CMV, P-CMV, SIMV, P-SIMV, VS, ASV"),
    "noninvasive_ventilation": _charted(_DEVICE, "Bipap mask, CPAP mask")
    + _charted(_HAMILTON_MODE, "DuoPaP, NIV, NIV-ST"),
    "high_flow_oxygen": _charted(_DEVICE, "High flow nasal cannula"),
    "supplemental_oxygen": _charted(
        _DEVICE,
        "Nasal cannula, Face tent, Aerosol-cool, High flow neb, Non-rebreather, Venti mask, "
        "Medium conc mask, Oxymizer, Ultrasonic neb, Vapomist",
    ),
    "room_air": _charted(_DEVICE, "None"),
    "obstetrics": _items("SERVICE", "OBS"),
    "paediatrics": _items("SERVICE", "NB", "NBB"),
}
