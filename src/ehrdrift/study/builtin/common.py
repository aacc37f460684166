"""The concepts that every event source starts from, and the names of the clinical ones."""

CONCEPTS = {
    "admission": ["HOSPITAL_ADMISSION*"],
    "discharge": ["HOSPITAL_DISCHARGE*"],
    "discharged_dead": ["HOSPITAL_DISCHARGE//DIED*", "HOSPITAL_DISCHARGE//EXPIRED*"],
    "icu_admission": ["ICU_ADMISSION*"],
    "icu_discharge": ["ICU_DISCHARGE*"],
    "death": ["MEDS_DEATH*"],
    "birth": ["MEDS_BIRTH*"],
    "sex": ["GENDER//*", "SEX//*"],
    "billing": ["DIAGNOSIS//*", "PROCEDURE//ICD*", "DRG//*", "HCPCS//*"],
}

MEASUREMENT_UNITS = {
    "heart_rate": "/min",
    "respiratory_rate": "/min",
    "temperature": "degC",
    "sbp": "mmHg",
    "dbp": "mmHg",
    "map": "mmHg",
    "spo2": "%",
    "fio2": "%",  # as charted
    "fio2_gas": "%",  # as reported with a blood gas
    "pao2": "mmHg",  # arterial only
    "paco2": "mmHg",  # arterial only
    "ph": "",
    "gcs_eye": "",
    "gcs_verbal": "",
    "gcs_motor": "",
    "gcs_total": "",  # for sources without the parts
    "wbc": "K/uL",
    "bands": "%",
    "lymphocytes": "%",
    "platelets": "K/uL",
    "bilirubin": "mg/dL",
    "creatinine": "mg/dL",
    "lactate": "mmol/L",
    "alt": "U/L",
    "ast": "U/L",
    "weight": "kg",
    "urine": "mL",  # the volume since the last entry
    "irrigant": "mL",  # flushed into the bladder, and so no urine
    # Infusions run from `time` to `end_time`.
    "norepinephrine": "ug/kg/min",
    "epinephrine": "ug/kg/min",
    "dopamine": "ug/kg/min",
    "dobutamine": "ug/kg/min",
}
"""Each measured concept, with the unit that outcomes convert it to."""

# Breathing support: charted observations, or intervals from `time` to `end_time`.
# Of observations at one moment, the first in this order is the patient's state.
SUPPORTS = (
    "invasive_ventilation",
    "tracheostomy",
    "noninvasive_ventilation",
    "high_flow_oxygen",
    "supplemental_oxygen",
    "room_air",
)

OCCURRENCES = (
    "antibiotic",  # the start of a systemic course
    "culture",  # a specimen is taken
    "gcs_intubated",  # the verbal score cannot be tested
    *SUPPORTS,
    "obstetrics",
    "paediatrics",
)

KNOWN_CONCEPTS = (*CONCEPTS, *MEASUREMENT_UNITS, *OCCURRENCES)
