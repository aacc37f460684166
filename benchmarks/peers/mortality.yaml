# The task for ACES: death in hospital, predicted at 24 hours for those still there.
predicates:
  admission: {code: {regex: "^HOSPITAL_ADMISSION"}}
  discharge: {code: {regex: "^HOSPITAL_DISCHARGE"}}
  death: {code: MEDS_DEATH}
  left: {expr: "or(discharge, death)"}
trigger: admission
windows:
  first_day:
    start: trigger
    end: start + 24h
    start_inclusive: false
    end_inclusive: true
    has: {left: "(None, 0)"}
    index_timestamp: end
  rest:
    start: first_day.end
    end: start -> left
    start_inclusive: false
    end_inclusive: true
    label: death
