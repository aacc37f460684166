# The design of "Strategies to Mitigate Model Drift of a Machine Learning Prediction Model for Acute
# Kidney Injury in General Hospitalization": injury in the next 24 hours, from the last three days.
# Six models are trained on one year, validated each quarter, and refitted every half year.
#
# It runs on the simulated hospital, so its numbers are not the paper's. For your own records,
# replace `data`, and adjust the groups' codes.
data:
  format: simulated
  start: 2019
  end: 2021
  stays_per_year: 6000   # the paper: about 50,000 after its filters
  vocabulary: 300
  drift:
    - {name: formulary_change, at: 2020-04-01}
    - {name: unit_change, at: 2020-10-01, code: LAB//creatinine}
tasks:
  aki:
    outcome: aki
    baseline: fixed
    at: 1d
    every: 1d
    within: 24h
    min_stay: 3d
    min_measurements: {creatinine: 2}
    min_age: 18
    exclude: [obstetrics]
    keep_negatives: 0.2   # the paper keeps them all
groups:
  demographics: {codes: [MEDS_BIRTH, "GENDER//*"], cuts: {age: [65]}}
  labs:
    codes: "LAB//*"
    window: 3d
    step: 1d
    values: [mean, median, sd, iqr]
    top_codes: 12   # the paper: 50 of 1,280
  drugs: {codes: "MEDICATION//*", window: 3d, step: 1d, occurrences: presence, top_codes: 20}
models:
  atrn: &network {oversample: 2, positive_weight: 2, params: {width: 32, patience: 4}}
  atcn: *network
  rnn: {<<: *network, type: gru}
  dnn: {<<: *network, type: mlp}
  cnn: *network
  logistic: {oversample: 2, positive_weight: 2, params: {C: 0.05}}
periods: quarter
train_until: 2019
refits: 5   # the paper's five-fold cross-validation
metrics: [auroc, ks_recall, oe]
threshold: {per_period: true}   # as in the paper; without it, fixed in training
describe: [age, sex]
analyses:
  decay: {}
  retraining:
    policies:
      half_yearly: {update: refit, every: 2}
