"""Recognises names, record numbers, addresses and contact details among a column's values.

A column is judged by its header, by how its values are spelt and, where rows cannot be traced to
patients, by how its values are spread over the rows. docs/outputs.md has the rule and its limits.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping

WITHHELD = "(withheld)"
"""What a shareable file shows in place of such a value."""

MOST_CATEGORIES = 30
RECURRING_ROWS = 11
YES_OR_NO = frozenset(("0", "1", "y", "n", "yes", "no", "true", "false", "unknown", "missing"))

# Headers are searched in lower case, without accents, and with `_` around each word.
PERSON = r"patient(en)?|paciente|pat|pt|person|subject|member|kin|mother|father|contact"
STAFF = r"provider|doctor|physician|surgeon|consultant|clinician|nurse|gp"
PERSONAL_HEADER = re.compile(
    rf"""^_(name|nom|nombre)_$ | _(kin|known_as|nickname|alias|attending|consultant)_$
    | _(full|first|last|given|family|middle|maiden|sur|fore|vor|nach|{PERSON}|{STAFF})_?names?_$
    | _(prenom|apellidos?|mrn|empi|ssn|ipp|nhc|csn|dob|birth_?date|date_of_birth)_(\d_)?$
    | _({PERSON}|record|mrn|mrd|nhs|chart|account|insurance|policy|encounter|visit|security)
        _?(id|no|nr|num|number|nummer|key)_$
    | _hospital_(no|num|number)_$
    | _(addr|address|adresse|anschrift|direccion|street|strasse)(_line)?_?\d?_$
    | _(post(al)?_?code|zip(_?code|5)?|plz|code_postal|codigo_postal)_$
    | _((tele|cell_?)?phone|telefono?|tel|fax|e_?mail)(_?(no|nr|num|number))?_?\d?_$
    | _(mobile_(no|number)|notes?|note_text|comments?|remarks?|free_?text|narrative)_$""",
    re.VERBOSE,
)
VOCABULARY_HEADER = re.compile(
    r"diag|icd|snomed|loinc|rxnorm|_(dx|drg|cpt|atc|ndc|rfv|cim|cie|meds?)\d*_|drug|medic|proc"
    r"|complaint|reason|_(codes?|codigo)\d*_|special|service|depart|clinic_|hospital|site|ward|unit"
    r"|_(state|country|county|region|language|occupation|payer)_"
)

STREET = r"street|st|road|rd|avenue|ave|lane|ln|drive|way|boulevard|blvd|close|court|place|terrace"
GIVEN_NAMES = (
    "james|john|robert|michael|william|david|richard|joseph|thomas|charles|christopher|daniel"
    "|matthew|anthony|mark|steven|paul|andrew|joshua|kevin|brian|george|edward|peter|jack|oliver"
    "|mary|patricia|jennifer|linda|elizabeth|barbara|susan|jessica|sarah|karen|lisa|nancy|margaret"
    "|sandra|emily|michelle|amanda|laura|emma|olivia|jane|anne?|anna|alice|helen|maria|marie"
    "|jose|juan|luis|carlos|antonio|manuel|carmen|ana|jean|pierre|michel|sophie|hans|klaus"
    "|wolfgang|andreas|ursula|monika|mohamm?[ae]d|muhammad|ahmed|ali|fatima|wei"
)
SURNAME = r"[^\W\d_][\w'-]+"
PERSONAL_VALUE = re.compile(
    rf"""[\w.+-]+@[\w-]+\.[a-z]                                  # an e-mail address
    | ^\+\d[\d ().-]{{8,}}$ | \(?\b\d{{3}}\)?[ .-]\d{{3}}[ .-]\d{{4}}\b    # a telephone number
    | ^0\d{{2,4}}[ ]\d{{3,4}}[ ]?\d{{3,4}}$
    | ^\d{{3}}-\d\d-\d{{4}}$                                     # a social security number
    | \b[a-z]{{1,2}}\d[a-z\d]?[ ]\d(?!m[gl])[a-z]{{2}}$          # a British or Canadian postcode
    | \b[a-z]\d[a-z][ ]\d[a-z]\d$
    | ^\d+[a-z]?,?([ ][a-z']+){{1,3}}[ ]({STREET})\.?(,|$)       # a street address
    | ^\d+,?[ ](rue|avenue|calle)[ ] | (strasse|str\.|weg|gasse|platz)[ ]\d+
    | ^(mr\.|mrs|miss|dr)\.?[ ]{SURNAME}                          # a person's name
    | ^({GIVEN_NAMES})([ ][a-z]\.?)?[ ]{SURNAME}$ | ^{SURNAME},[ ]?({GIVEN_NAMES})\b""",
    re.VERBOSE,
)
# A letter and six digits is an ICD-10 code, and C with seven is one of UMLS.
RECORD_NUMBER = re.compile(r"(?![a-z]\d{6}$|c\d{7}$)[a-z]{1,4}[ #-]?\d{6,}$")


def is_personal_header(header: str) -> bool:
    """Whether a column is called what a name, a record number, an address or a note would be."""
    return bool(PERSONAL_HEADER.search(_words(header)))


def is_personal_value(value: str, patients_known: bool = False) -> bool:
    """Whether one value, or the last part of a code such as `MRN//H4400012`, is spelt like one.

    Local codes can look like record numbers. Where patients are known, the small-cell rule tells
    the two apart.
    """
    text = value.rpartition("//")[2].strip().casefold()
    return bool(PERSONAL_VALUE.search(text) or (not patients_known and RECORD_NUMBER.match(text)))


def is_identifier(header: str, rows: Mapping[str, int], patients_known: bool = False) -> bool:
    """Whether a column of categories or codes may point to people, given each value's rows.

    Where patients are known, the small-cell rule already hides a value that few of them hold, so
    only the header and the spellings count.
    """
    if {value.casefold() for value in rows} <= YES_OR_NO:
        return False
    # Not every name or address is recognised, so a fifth of them speak for the rest.
    personal = sum(is_personal_value(value, patients_known) for value in rows)
    if is_personal_header(header) or 5 * personal >= len(rows):
        return True
    return not (patients_known or _is_vocabulary(header, rows.values()))


def _is_vocabulary(header: str, rows: Iterable[int]) -> bool:
    """Categories are few, and a vocabulary's commonest codes fill most rows. People are neither."""
    counts = sorted(rows, reverse=True)
    recurring = [count for count in counts if count >= RECURRING_ROWS]
    if len(counts) <= MOST_CATEGORIES:
        return True
    if len(recurring) < min(10, len(counts) / 20):  # such as `none` beside free text
        return False
    if VOCABULARY_HEADER.search(_words(header)) and 5 * sum(recurring) >= sum(counts):
        return True
    return 2 * sum(counts[: len(counts) // 10]) >= sum(counts)


def _words(header: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold()
    plain = unicodedata.normalize("NFKD", spaced).encode("ascii", "ignore").decode()
    return f"_{'_'.join(re.findall(r'[a-z0-9]+', plain))}_"
