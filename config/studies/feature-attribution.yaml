# The design of "Pathophysiological Features in Electronic Medical Records Sustain Model
# Performance under Temporal Dataset Shift": three tasks at admission, seven groups, 2,000 stays a
# year for 13 years, trained on the first year.
#
# It runs on the simulated hospital, so its numbers are not the paper's. For your own records,
# replace `data`, as in {format: meds, path: my_meds/}, and adjust the groups' codes.
data:
  format: simulated
  start: 2009
  end: 2021
  stays_per_year: 2400
  vocabulary: 25000
  inpatient_detail: false
  drift:
    - {name: formulary_change, at: 2013-01-01}
    - {name: coding_switch, at: 2015-10-01}
    - {name: order_set_change, at: 2018-01-01}
tasks:
  mortality: {outcome: death, per_period: 2000}
  long_stay: {outcome: long_stay, at_least: 7d, per_period: 2000}
  readmission: {outcome: readmission, at: admission, within: 30d, per_period: 2000}
groups:
  demographics: {category: physiology, codes: [MEDS_BIRTH, "GENDER//*"]}
  labs:
    category: physiology
    codes: ["LAB//*"]
    window: 14d
    values: &summaries [min, max, first, last, mean, sd, slope]
  vitals: {category: physiology, codes: ["VITAL//*"], window: 3d, values: *summaries}
  # The paper counts every earlier diagnosis. `window: all` does that, but histories then grow
  # with the age of the data, which looks like drift.
  diagnoses: {category: process, codes: ["DIAGNOSIS//*"], window: 365d}
  procedures: {category: process, codes: ["PROCEDURE//*"], window: 28d}
  medications: {category: process, codes: ["MEDICATION//*"], window: 28d}
  lab_orders: {category: process, codes: ["LAB_ORDER//*"], window: 28d}
train_from: 2009
train_until: 2009
reference: first_period
refits: 1
metrics: [auroc]
analyses:
  decay: {}
  # The paper's figures imply that a model with no features scores 0, which credits even pure
  # noise with 0.5 / 7. Remove `empty_value` for values that can be tested against zero.
  attribution: {empty_value: 0}
