"""Which columns are taken to point to people, and that their values reach no shareable file."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from ehrdrift.identifiers import is_identifier, is_personal_header, is_personal_value
from hospitals import frame, stay
from pdfs import pdf_text
from studies import drifting_table, open_data, run_study, table_study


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


def shared_text(run):
    page = re.sub(r'base64,[^"]+', "", (run.output / "report.html").read_text())
    figures = map(pdf_text, run.output.glob("figures/**/*.pdf"))
    return "\n".join([page, (run.output / "summary.json").read_text(), *figures]).lower()


def test_no_identifier_is_shared_where_one_patient_looks_like_many(tmp_path):
    """One patient has 150 visits in the training year, all with the outcome, and another later."""
    table, rng = drifting_table(600), np.random.default_rng(0)
    table["y"] = (table.steady > 1.3).astype(int)
    who = pd.Series(rng.integers(1500, size=len(table)))
    who[:149], who[1200:1349], table.loc[:149, "y"] = 9998, 9999, 1
    codes = rng.zipf(1.5, len(table)).astype(str)
    table = table.assign(
        a="Zed Mock" + who.astype(str),
        b="Mock-" + who.astype(str),
        c=np.where(who > 9000, "Rang from Mock Lodge", "Free text " + who.astype(str)),
        d=4_412_345 + who,
        e=np.where(who > 9000, "mock@example.org", "none"),
        postcode=np.where(who % 2, "MOCK1", "MOCK2"),
        dx=np.char.add(np.where(table.day < "2017", "old", "new"), codes),
        ward=np.where(table.day < "2017", "Acorn", "Birch"),
    )
    study = table_study(
        tmp_path,
        table.drop(columns="patient"),
        data={"subject": None, "query": "FROM data WHERE a != 'Ex Mock'", "missing": ["H4400077"]},
        groups={
            "plain": {"columns": ["a", "c", "d", "e", "ward", "noise"]},
            "coded": {"code_columns": ["b", "dx"]},
        },
        describe=["a", "c", "e", "ward"],
        describe_by=["period", "postcode"],
        subgroups=["postcode", "e"],
        analyses=["decay", "diagnosis", "importance"],
        refits=1,
        bootstraps=40,
    )
    run = run_study(tmp_path, skip=(), **study)
    shared = shared_text(run)
    assert not re.findall(r"mock.{9}|4,?422,?34[34]|4400077", shared)
    assert all(name in shared for name in ("ward: birch", "new1", "postcode=(withheld) 2"))
    # They were found, and the tables that are not for sharing name them.
    for name in ("diagnosis/findings", "description/leaks", "importance/features"):
        assert "mock" in run.table(name).to_csv().lower()


def test_static_codes_of_addresses_are_not_shared_though_many_patients_hold_them(tmp_path):
    events = [event for who in range(60) for event in stay(who, "2020-03-01 10:00", "2020-03-04")]
    for who in range(60):
        static = (f"ZIP//9021{who % 2}", "HOME//4 Mock Lane", "LANGUAGE//Welsh")
        events += [(who, None, code) for code in static]
        events += [
            (who, "2020-03-01 11:00", "DRUG//RX123456"),
            (who, "2020-03-03", f"END{who % 2}"),
        ]
    frame(events).to_parquet(tmp_path / "events.parquet")
    run = run_study(
        tmp_path,
        skip=(),
        data={"format": "meds", "path": str(tmp_path / "events.parquet"), "covers": [2019, 2020]},
        tasks={"fall": {"outcome": {"codes": ["END1"]}, "at": "1d"}},
        groups={"all": {"codes": ["ZIP*", "HOME*"]}, "rest": {"codes": ["LANGUAGE*", "DRUG*"]}},
        describe=["ZIP", "HOME", "LANGUAGE"],
        analyses={},
    )
    shared = shared_text(run)
    assert run.summary()["leaks"]
    assert not re.findall("9021|mock", shared)
    assert all(name in shared for name in ("language: welsh", "drug//rx123456"))
