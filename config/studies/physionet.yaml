# Hourly sepsis in intensive care, from the PhysioNet/CinC Challenge 2019 (Reyna et al., CC BY 4.0).
# See docs/physionet.md.
note: >-
  The data has no dates, and these are arbitrary: 2001 is hospital A and 2002 is hospital B. Any
  decay is a shift between sites, not over time.
data:
  format: events
  path: data/physionet2019-sepsis/hospital_?.parquet
  subject: patient
  time: time
  code: code
  value: value
  midnight: exact
  covers: [2001, 2002]
  query: |
    WITH hours AS (
      -- Hospital B's patients are numbered from p100001. ICULOS only puts the rows in order.
      SELECT *, if(patient < 'p1', TIMESTAMP '2001-06-01', TIMESTAMP '2002-06-01')
        + to_hours(ICULOS::INTEGER) AS time
      FROM data
    ), stays AS (
      SELECT patient, min(time) AS first, max(time) AS last,
        min(time) FILTER (SepsisLabel::INTEGER = 1) AS first_positive
      FROM hours GROUP BY patient
    )
    SELECT patient, time, 'VITAL//' || name AS code, value
    FROM hours UNPIVOT (value FOR name IN (HR, O2Sat, Temp, SBP, MAP, DBP, Resp, EtCO2))
    UNION ALL
    SELECT patient, time, 'LAB//' || name, value
    FROM hours UNPIVOT (value FOR name IN (
      BaseExcess, HCO3, FiO2, pH, PaCO2, SaO2, AST, BUN, Alkalinephos, Calcium, Chloride,
      Creatinine, Bilirubin_direct, Glucose, Lactate, Magnesium, Phosphate, Potassium,
      Bilirubin_total, TroponinI, Hct, Hgb, PTT, WBC, Fibrinogen, Platelets))
    UNION ALL
    SELECT DISTINCT patient, NULL, 'CONTEXT//' || name, value
    FROM hours UNPIVOT (value FOR name IN (Age, Gender, Unit1, Unit2, HospAdmTime))
    UNION ALL
    SELECT patient, first, 'HOSPITAL_ADMISSION', NULL FROM stays
    UNION ALL
    SELECT patient, last + INTERVAL 1 HOUR, 'HOSPITAL_DISCHARGE', NULL FROM stays
    UNION ALL
    -- Predictions stop at the outcome, but SepsisLabel stays 1 for up to ten rows. So this marks
    -- their end, not the onset, and `within: 10h` makes exactly those rows positive.
    SELECT patient, first_positive + INTERVAL 10 HOUR, 'SEPSIS_LABEL_END', NULL FROM stays
    WHERE first_positive NOTNULL
tasks:
  sepsis: {outcome: {codes: [SEPSIS_LABEL_END]}, every: 1h, within: 10h, keep_negatives: 0.1}
groups:
  context: {codes: ["CONTEXT//*"]}
  vitals: {codes: ["VITAL//*"], window: 24h, step: 1h, values: [last]}
  labs: {codes: ["LAB//*"], window: 24h, step: 4h, values: [last]}
models:
  xgboost: {}
  gru: {params: {patience: 3}}
train_until: 2001
analyses: [decay]
refits: 1
