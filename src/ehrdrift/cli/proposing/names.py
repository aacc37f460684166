"""What columns are usually called, in English, German, French and Spanish.

The patterns are searched for in `Column.words`: lower case, no accents, and `_` around each word.
"""

from ehrdrift.identifiers import STAFF
from ehrdrift.sources.spellings import NO, YES

NUMBER = r"(no|nr|nbr|num|numb|number|nummer)"
# Such a column may instead number the hospitals, the wards or the rows.
PERHAPS_SUBJECT = (
    rf"_(hospital|hosp|unit|ur|file|folder|reg|registration)_?{NUMBER}_$"
    rf"|^_(record|rec)_?(id|{NUMBER})_$|_sample_?id_$"
)
# The earlier ones are the likelier.
SUBJECTS = (
    rf"_(patient(en)?|paciente|subject|subj|person|pat|pt)_?(id|identifier|key|{NUMBER})_$"
    r"|_(id|no?|num|numero)_(d[eu]l?_)?(patient|paciente)_$|_(patient|pt)_?code_$"
    rf"|_(mrn|empi|ipp|nhc|pid|uhid|urn)_?(id|{NUMBER})?_$",
    rf"_(mrd|mr|m_r(_[dn])?|(med|medical|health|patient|hospital|unit)_?rec(ord)?|chart|nhs|chi|nhi"
    rf"|pas)_?(id|{NUMBER})_$|^_(mrd|nhs|m_r_n|(hospital|unit|medical)_?record)_$",
    r"^_(patient|subject|person|paciente)_$",
    PERHAPS_SUBJECT,
)
STAY = (
    r"_(csn|fallnummer|fallnr|sejour|episodio|nda)_(id_)?$|^_(encounter|stay|fall)_$"
    r"|_(encounter|enc|stay|icustay|visit|admission|hadm|fall)_?(id|no|nr|num|number|key)_$"
)
PEOPLE = rf"_({STAFF})_$"
ID, NUMBERED = r"_(id|csn|mrn|key)_$", rf"_{NUMBER}_$"

YEAR, MONTH = r"year|_yr_|jahr|annee|_ano_|_anio_", r"month|monat|_mois_|_mes_"
BIRTH_YEAR = r"birth_?(year|yr)|year_of_birth|_yob_|geburtsjahr|(annee|ano)_de_na(iss|cim)"
CLOCK = r"time|_tm_|hhmm|clock|hour|zeit|_uhr_|heure|_hora_"
ADMISSION = r"admi|admsn|aufnahme|entree|ingreso"
DISCHARGE = r"disch|entlass|sortie|_alta_"
DEATH = (
    r"died|death|dead|deceased|mortal|expire|expiry|storben|_tod(es\w*)?_|sterbe|deces|decede"
    r"|exitus|fallec|muert|defuncion"
)
PREDICTED_AT = rf"predict|scor|{ADMISSION}|visit|arriv|encounter|index|triage|start|besuch|consult"
NOT_PREDICTED_AT = (
    rf"birth|dob|geburt|_geb_|naiss|nacim|{DEATH}|dod|{DISCHARGE}|_end|_fin_|_out_|follow|updat"
    r"|onset|_d_o_[bd]_"
)

# The earlier ones are the likelier. A value at admission is named like the last, but is no outcome.
OUTCOMES = (
    r"label|outcome|target|^_y_$|endpunkt|desenlace",
    r"readmi|reattend|wiederaufnahme|rehospit|reingreso",
    rf"{DEATH}|sepsis|relapse|rezidiv|recidiv|_aki_",
)
ADMITTED = r"admit|hospitali[sz]"
AFTERWARDS = (
    rf"{DISCHARGE}|_los_|(length|duration)_of_(\w+_)?stay|disp|follow|surviv|cause_of|onset"
    r"|hddiag|verweildauer|_vwd_|duree_(de_|du_)?sejour|estancia"
)
BEFOREHAND = r"_(prior|prev|previous|past|hx|history|antecedente?s?|previ[oa]s?)_"
BEFOREHAND += r"|_(source|type|from)_"
HAPPENED = (
    rf"{DEATH}|^_(re_?)?admitted_"
    rf"|^_(rip|ja|j|oui|o|si|s|wahr|vrai|verdadero|positiv[eo]?|positif|{'|'.join(sorted(YES))})_$"
)
DID_NOT_HAPPEN = rf"^_(non|nein|not|nicht|{'|'.join(sorted(NO))})_"
UNKNOWN = r"unk|unbekannt|inconnu|desconoc|missing|still|pending|^_$"
DISPOSITION = rf"disp|destin|status|{DISCHARGE}"

SCORE = r"_(risk|score|probability|prob|prediction|pred|risiko\w*|risque|riesgo|probabili\w+)_"
OF_A_MODEL = (
    r"_(model|vendor|prob\w*|pred|predicted|prediction|risk_(score|pct|percent))_|^_(score|risk)_$"
)
BESIDE_A_SCORE = r"_(alert|alarm|alerta|alerte|version|threshold)_"

GROUPS = {
    "demographics": r"^_(patient_|pt_|pat_)?(age|sex|gender|race|ethnic|alter|geschlecht|sexe|edad"
    r"|sexo)(ity|eth|_years|_group|_at_\w+)?_$",
    "vitals": r"_(vitals?\d*|puls[eo]?|pouls|hr|heart_?rate|resp(r|iratory)?|rr|temp[fc]?|spo2"
    r"|o2sat|popct|[sd]bp|bp|bpsys|bpdias|map|weight|height|bmi|gcs|[pt]a[sd]|fc|imc|gewicht|poids"
    r"|peso|taille|talla)_|temperatur|frequenz|blutdruck|(frequence|frecuencia)_(card|resp)"
    r"|s[iy]stoli|diastoli",
    "labs": r"_(labs?\d*|labor\w*|[ck]reatinin\w*|creat|bun|ure[ae]|harnstoff|sodium|sodio|natrium"
    r"|potassium|potasio|kalium|glu[ck]os[ae]|la[ck]tat[eo]?|wbc|leu[ck]o\w*|hgb|hb|h(ae|a|e)moglob\w+"
    r"|platelets?|plt|bnp|(nt_?)?pro_?bnp|ck|cpk|ldh|ferritin[ae]?|d_?dimer"
    r"|plaquet\w+|thrombozyten|bilirr?ubin\w*|albumin[ae]?|crp|inr|troponin[ae]?"
    r"|ch?olesterol|hdl|ldl|hba1c|alt|ast)_",
}
DIAGNOSES = r"diag|_dx|_d[pr]_|_das\d"
VOCABULARIES = rf"{DIAGNOSES}|icd|_cim|_cie|proc|prozedur|cpt|drug|_med|atc|_ndc|snomed|rxnorm"
CODED = rf"{VOCABULARIES}|code|codigo"

# Of a table with one row an event.
CODE = (
    r"_(code|codigo|item|itemid|concept|variable|test|event|paramet(er|re|ro)|measurement|analyte?"
    r"|prueba|examen)(_name|_id|_code)?_$"
)
VALUE = r"_(value|valuenum|result|\w*wert|ergebnis|valeur|resultat|valor|resultado)_"
FAMILY = r"_(type|typ|tipo|category|kategorie|categorie|categoria|domain|table)_"
UNIT = r"_(units?|uom|valueuom|einheit|unite|unidad|flag)_"
