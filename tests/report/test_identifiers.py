"""Which columns are taken to point to people, and that their values reach no shareable file."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from ehrdrift.identifiers import is_identifier, is_personal_header, is_personal_value
from studies import open_data


@pytest.mark.parametrize(
    "header",
    [
        *("full_name", "PatientName", "Prénom", "surname", "MRD No.", "hospital_number", "PAT_ID"),
        *("address_line_1", "Post Code", "zip", "home_phone", "E-Mail", "triage_note", "DOB"),
    ],
)
def test_a_personal_header_is_recognised(header):
    assert is_personal_header(header)


@pytest.mark.parametrize(
    "header",
    ["drug_name", "hospital_id", "ward name", "zip_income", "phone_consult", "mobile", "age"],
)
def test_an_ordinary_header_is_not(header):
    assert not is_personal_header(header)


@pytest.mark.parametrize(
    "value",
    [
        *("jo@example.org", "(617) 555-0142", "+44 20 7946 0958", "020 7946 0958", "078-05-1120"),
        *("H4400012", "MRN//MRN7000001", "SW1A 1AA", "K1A 0B1", "12 Old Mill Road, Leeds"),
        *("Hauptstraße 5", "Mary Mock", "MOCK, JOHN A", "Dr. Mock", "call 617-555-0142 first"),
    ],
)
def test_a_personal_value_is_recognised(value):
    assert is_personal_value(value)


@pytest.mark.parametrize(
    "value",
    [
        *(
            "S060XA",
            "E083511",
            "N02BE01",
            "C0011849",
            "2160-0",
            "22298006",
            "0002-8215-01",
            "d00170",
        ),
        *("Sodium Chloride 0.9%", "Vitamin B12 1mg", "3 way catheter", "St Mary", "MR brain"),
        *("Emergency Room", "LAB//50912//mg/dL", "Black or African American"),
    ],
)
def test_a_code_or_category_is_not(value):
    assert not is_personal_value(value)


def test_people_are_told_from_a_vocabulary_by_their_spread_alone():
    rng = np.random.default_rng(0)
    spreads = {
        "one frequent visitor": [*rng.integers(1500, size=4000), *[-1] * 150],
        "a dialysis unit": rng.integers(200, size=20_000),
        "visits that vary": np.repeat(np.arange(3000), rng.geometric(0.3, 3000)),
        "free text, mostly left at its default": [*range(1000), *[-1] * 150, *[-2] * 3000],
    }
    for name, values in spreads.items():
        rows = Counter(map(str, values))
        assert is_identifier("x", rows), name
        assert not is_identifier("x", rows, patients_known=True), name
    assert is_identifier("diagnosis", Counter(map(str, spreads["one frequent visitor"])))
    assert not is_identifier("ward", Counter(map(str, spreads["a dialysis unit"])))
    assert not is_identifier("x", Counter(map(str, rng.zipf(1.3, 4000))))
    assert not is_identifier("email", {"Yes": 900, "No": 100})


@pytest.mark.parametrize("rows", [3000, None])
def test_real_vocabularies_are_no_identifiers_without_patient_ids(rows):
    path = open_data("nhamcs-ed") / "visits_2015_2021.csv.gz"
    visits = pd.read_csv(path, usecols=["DIAG1", "MED1", "RFV1"], dtype=str, nrows=rows)
    for header, values in visits.items():
        counts = values[values != "-9"].value_counts().to_dict()
        assert not is_identifier(header if rows else "x", counts)
