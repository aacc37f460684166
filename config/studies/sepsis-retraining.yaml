# The design of "Assessing the effects of data drift on the performance of machine learning models
# used in clinical sepsis prediction": sepsis a day ahead, from the last 48 hours, in three
# scenarios. XGBoost is refitted on everything, and the GRU is fine-tuned on each new block.
#
# It runs on the simulated hospital, so its numbers are not the paper's. For your own records,
# replace `data`, and adjust the groups' codes.
data:
  format: simulated
  start: 2018
  end: 2021
  stays_per_year: 6000   # the paper: 112,972 stays in four years
  vocabulary: 300
  sites: 4
  drift:
    - {name: case_mix_surge, at: 2020-07-01, factor: 1.5}
    - {name: unit_change, at: 2021-03-01, code: LAB//bilirubin, factor: 17.1}
tasks:
  major_event: &sepsis
    outcome: sepsis3
    gcs: false             # the paper had no coma scores
    every: 12h             # the paper: `measurement`, with `within: 25h`
    gap: 24h
    within: 36h            # a case's last sample is the positive one
    until: 30d
    earliest_onset: 24h
    requires: [heart_rate, respiratory_rate, sbp, dbp, spo2]
    look_back: 48h
    keep_negatives: 0.15
    train_until: 2020-06
    periods: {stays: 2000}   # the paper: 6,000
  covariate_shift: &later
    <<: *sepsis
    train_until: 2020
    periods: {stays: 1500}   # the paper: 4,000
  concept_shift:
    <<: *later
    formerly: {outcome: sepsis1, before: 2021}
groups:
  demographics: {codes: [MEDS_BIRTH, "GENDER//*"]}
  summaries:
    codes: &signals
      - "VITAL//*"
      - LAB//alt
      - LAB//ast
      - LAB//bilirubin
      - LAB//creatinine
      - LAB//lactate
      - LAB//lymphocytes
      - LAB//ph
      - LAB//platelets
      - LAB//wbc
    window: 48h
    values: [min, mean, max, last]
  series: {codes: *signals, window: 48h, step: 2h, values: [mean], fill: both}   # the paper: 1h
models:
  xgboost: {groups: [demographics, summaries]}
  gru: {groups: [demographics, series], params: {patience: 5}}
metrics: [auroc, timely_prevalence, oe, timely_lift, timely_auroc, lead_time]
threshold: {sensitivity: 0.8, per_period: true}   # as in the paper; without it, fixed in training
describe_by: [period, outcome, SITE]
refits: 1   # the paper's 80:20 split
analyses:
  decay: {}
  importance: {}
  retraining:
    policies:
      cumulative: {models: [xgboost]}   # in concept_shift, on mixed labels
      relabelled: {models: [xgboost]}
      fine_tune: {}
      fine_tune_slowly: {}
