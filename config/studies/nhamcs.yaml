# Admission from US emergency departments, 2015 to 2021, from the public-use files of the National
# Hospital Ambulatory Medical Care Survey (National Center for Health Statistics). Diagnoses move
# from ICD-9-CM to ICD-10-CM in 2016. See docs/nhamcs.md for how to prepare the file.
data:
  format: table
  path: data/nhamcs-ed/visits_2015_2021.csv.gz
  time: [YEAR, VMONTH]
  missing: [-9, -8, -7]
  cluster: [YEAR, HOSPCODE]   # hospitals are numbered anew each year
tasks:
  admitted: {label: ADMITHOS}
groups:
  demographics: {category: physiology, columns: [AGE, SEX, RACERETH]}
  vitals: {category: physiology, columns: [TEMPF..POPCT]}
  comorbidities: {category: physiology, columns: [ETOHAB..SUBSTAB]}
  complaints: {category: physiology, code_columns: [RFV1..RFV3]}
  orders: {category: process, columns: [ABG..OTHIMAGE]}
  diagnoses: {category: process, code_columns: [DIAG1..DIAG5]}
  medications: {category: process, code_columns: [MED1..MED12]}
train_until: 2015
