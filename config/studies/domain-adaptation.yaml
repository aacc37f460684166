# The design of "Evaluation of domain generalization and adaptation on improving model robustness to
# temporal dataset shift in clinical medicine": four tasks, 4 hours into one ICU stay of each adult,
# in four groups of years. The last group is the target.
#
# It runs on the simulated hospital, so its numbers are not the paper's. For MIMIC-IV, replace `data`
# with {format: mimic, path: mimiciv/3.1, anchor_year_only: true}, and use the full grid at the end.
data:
  # The paper keeps only the stays of each patient's anchor year, whose group of years is certain.
  # That is the patient's first year in MIMIC, so the first group holds established patients and the
  # later ones only newcomers: a model can seem to decay in a hospital that never changed. Remove
  # the key unless you are repeating the paper. It does nothing to the simulated hospital.
  anchor_year_only: true
  format: simulated
  start: 2008
  end: 2019
  stays_per_year: 5000
  drift:
    - {name: formulary_change, at: 2013-01-01, share: 0.5}
    - {name: coding_switch, at: 2015-10-01}
    - {name: order_set_change, at: 2017-01-01}
tasks:
  mortality:
    <<: &icu {stay: icu, at: 4h, min_age: 18, one_per_patient: random}
    outcome: death
    within: 7d
    in_hospital: true
  long_stay: {<<: *icu, outcome: long_stay, at_least: 76h}
  ventilation: {<<: *icu, outcome: ventilation, within: 24h}
  sepsis: {<<: *icu, outcome: sepsis3, within: 7d}
# Intervals count back from the prediction: the first 4 hours, then 7, 30 and 180 days before entry,
# and all that is earlier. Histories grow with the age of the data, which is itself a shift.
groups:
  demographics:
    codes: [MEDS_BIRTH, "GENDER//*", "RACE//*", "INSURANCE//*", "MARITAL_STATUS//*", "LANGUAGE//*"]
    optional: true   # the simulated hospital records only age and sex
    window: 30d
    occurrences: presence
    quantiles: 5
  diagnoses:
    <<: &flags {windows: [4h, 172h, 724h, 4324h, all], occurrences: presence, min_patients: 25}
    codes: "DIAGNOSIS//*"
  procedures: {<<: *flags, codes: "PROCEDURE//*"}
  prescriptions: {<<: *flags, codes: "MEDICATION//*"}
  labs: {<<: *flags, codes: "LAB//*", values: [min, max, mean], quantiles: 5}
  charts:
    codes: ["VITAL//*", "CHART//*"]
    window: 4h
    values: [min, max, mean]
    quantiles: 5
    min_patients: 25
periods: {years: 3}
bootstraps: 2000
analyses:
  adaptation:
    network: {params: {width: 64, batches_per_epoch: 20, patience: 4}}
    seeds: 5

# The paper's full grid, in place of `bootstraps` and `analyses`:
#
# bootstraps: 10000
# analyses:
#   adaptation:
#     network: {params: {batch_size: 256, batches_per_epoch: 100, epochs: 200, patience: 25}}
#     search:
#       depth: [2, 4, 6]
#       width: [128, 256]
#       dropout: [0, 0.25, 0.5, 0.75]
#       learning_rate: [0.01, 0.0001, 0.00001]
#       rate_decay: [1, 0.95]
#     draws: 100
#     generalisation:
#       group_dro: [0.000001, 0.00001, 0.0001, 0.001, 0.01, 0.1]
#       irm: [0.1, 1, 10, 100, 1000, 10000]
#       coral: &matching [0.01, 0.1, 1, 10, 100, 1000]
#       mmd: *matching
#       adversarial: &opposing [0.00001, 0.0001, 0.001, 0.01, 0.1, 1]
#     adaptation: {coral: *matching, mmd: *matching, adversarial: *opposing}
#     seeds: 20
