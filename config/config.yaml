# The demo: a simulated hospital whose diagnoses switch from ICD-9 to ICD-10 in 2014.
# It runs when no --configfile is given. No part of it applies to any other study.
output: results/demo
data:
  format: simulated
  start: 2010
  end: 2017
  stays_per_year: 3000
  inpatient_detail: false   # predictions at admission need no hourly records
  drift:
    - {name: coding_switch, at: 2014-01-01}
tasks:
  long_stay: {outcome: long_stay, at_least: 7d}
groups:
  demographics: {category: physiology, codes: [MEDS_BIRTH, "GENDER//*"]}
  labs: {category: physiology, codes: ["LAB//*"], window: 14d, values: [min, max, last]}
  vitals: {category: physiology, codes: ["VITAL//*"], window: 3d, values: [min, max, last]}
  diagnoses: {category: process, codes: ["DIAGNOSIS//*"], window: 365d}
  medications: {category: process, codes: ["MEDICATION//*"], window: 28d}
  noise: {codes: ["NOISE//*"], window: 1d, values: [last]}   # a control: it should get no credit
subgroups: [sex]
