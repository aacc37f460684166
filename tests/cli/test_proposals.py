"""What `init` makes of exports as hospitals and vendors write them."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ehrdrift.cli.main import main
from ehrdrift.study.reading import read_study
from studies import drifting_table, open_data

ROWS = 900
HEADERS = {
    "de": "Patientennummer|Geburtsdatum|Aufnahmedatum|Alter|Körpertemperatur|Kreatinin"
    "|Hauptdiagnose|Nebendiagnose1|Verweildauer|Verstorben|Raucher",
    "fr": "IPP|Date de naissance|Date d'entrée|Âge|Température|Créatinine|DP|DAS1|Durée de séjour"
    "|Décès|Tabac",
    "es": "NHC|Fecha de nacimiento|Fecha de ingreso|Edad|Temperatura|Creatinina"
    "|Diagnóstico principal|Diagnóstico2|Días de estancia|Éxitus|Fumador",
    "en": "PAT_MRN_ID|BIRTH_DATE|HOSP_ADMSN_TIME|AGE_AT_ADMIT|ADMIT_TEMP|CREATININE|ADMIT_DX"
    "|SECOND_DX1|LOS_DAYS|DIED|SMOKER",
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def visits():
    return drifting_table(ROWS // 3)


def proposed(data, encoding="utf-8", **how):
    if isinstance(data, pd.DataFrame):
        data.to_csv(data := "export.csv", index=False, encoding=encoding, **how)
    assert main(["init", str(data), "--encoding", encoding]) == 0
    return read_study(["study.yaml"])


def members(study):
    return {name: own.columns + own.code_columns + own.codes for name, own in study.groups.items()}


@pytest.mark.parametrize(
    ("language", "yes", "no", "encoding"),
    [
        ("de", "ja", "nein", "windows-1252"),
        ("fr", "Oui", "Non", "utf-16"),
        ("es", "Sí", "No", "utf-8"),
        ("en", "Expired", "Alive", "utf-8"),
    ],
)
def test_an_export_in_four_languages(visits, capsys, language, yes, no, encoding):
    number, day = visits.index, pd.to_datetime(visits.day)
    cells = [
        number // 2,
        (day - pd.Timedelta(days=20_000)).dt.strftime("%d.%m.%Y"),
        day.dt.strftime("%d.%m.%Y"),
        20 + number % 70,
        (37 + visits.steady).round(1),
        (5 + visits.fragile).round(2),
        "I" + (number % 31).astype(str),
        "E" + (number % 37).astype(str),
        number % 9,
        np.where(visits.y, no, yes),  # most have the outcome
        np.where(number % 7, no, yes),
    ]
    names = HEADERS[language].split("|")
    table = pd.DataFrame(dict(zip(names, cells, strict=True)))
    study = proposed(table, sep=";", decimal=",", encoding=encoding)
    [task] = study.tasks.values()
    assert (study.data.subject, study.data.time) == (names[0], (names[2],))
    assert (task.label, task.positive) == (names[9], (yes,))
    assert members(study) == {
        "demographics": (names[3],),
        "vitals": (names[4],),
        "labs": (names[5],),
        "diagnoses": (names[6], names[7]),
        "other": (names[10],),
    }
    assert main(["check", "study.yaml"]) == 0
    outcomes = (1 - visits.y[:300]).sum()
    assert f"2015 150 300 300 {outcomes} " in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_another_encoding_is_asked_for(visits, capsys, encoding):
    visits.assign(ward="Hôpital").to_csv("export.csv", index=False, encoding=encoding)
    assert main(["init", "export.csv"]) == 1
    assert "`--encoding`" in capsys.readouterr().err


def test_births_are_told_by_their_age_in_any_language(visits):
    born = (pd.to_datetime(visits.day) - pd.Timedelta(days=20_000)).dt.date
    visits.insert(0, "syntynyt", born)
    assert proposed(visits.rename(columns={"day": "tulo"})).data.time == ("tulo",)


@pytest.mark.parametrize("spelling", ["%d%b%Y", "%B %d, %Y", "%Y.%m.%d"])
def test_dates_that_the_reader_knows_are_found(visits, spelling):
    visits["day"] = pd.to_datetime(visits.day).dt.strftime(spelling)
    assert proposed(visits).data.time == ("day",)


@pytest.mark.parametrize(
    ("label", "hours"),
    [("readmit_30d", 720), ("Mortality48h", 48), ("died_1y", 366 * 24), ("sepsis3_today", None)],
)
def test_a_labels_name_says_when_it_is_known(visits, label, hours):
    [task] = proposed(visits.rename(columns={"y": label})).tasks.values()
    assert task.within == (hours and timedelta(hours=hours))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("died", ["yes", "no", "no", "unknown"]),
        ("Status", ["verstorben", "nicht verstorben", "verlegt", "unbekannt"]),
        ("discharge_disposition", ["Expired", "Home", "Rehab", "Still a patient"]),
    ],
)
def test_an_outcome_among_several_values(visits, name, values):
    visits[name] = np.resize(values, ROWS)
    [task] = proposed(visits.rename(columns={"y": "smoker"})).tasks.values()
    assert (task.label, task.positive) == (name, (values[0],))
    assert set(task.negative) == set(values[1:3])


def test_a_blood_pressure_in_one_cell_is_no_category(visits):
    study = proposed(visits.assign(bp=(100 + visits.index % 40).astype(str) + "/80"))
    assert "vitals" not in study.groups


def test_what_follows_an_admission_is_no_feature_of_its_prediction(visits):
    table = visits.rename(columns={"y": "admitted"}).assign(admit_ward=visits.index % 5)
    assert members(proposed(table))["other"] == ("steady", "fragile", "noise")


@pytest.mark.parametrize(("lowest", "missing"), [(-12, ()), (0, ("-9",))])
def test_a_code_for_missing_is_not_taken_from_real_values(visits, lowest, missing):
    table = visits[["day", "y"]].assign(base_excess=lowest + visits.index % 20)
    table["pulse"] = np.where(visits.index % 9, 60 + visits.index % 50, -9)
    assert proposed(table).data.missing == missing


def test_a_vendors_points_are_audited_and_not_its_alerts(visits):
    table = visits[["patient", "day", "sex"]].assign(
        SepsisScore=(100 * visits.risk).round(), Sepsis=visits.y, AlertFired=visits.risk > 0.3
    )
    study = proposed(table)
    assert (study.models["deployed"].column, study.groups) == ("SepsisScore", {})
    assert study.tasks["sepsis"].label == "Sepsis"


def test_a_pain_score_is_a_feature(visits):
    study = proposed(visits[["day", "y"]].assign(pain_score=visits.index % 11))
    assert members(study) == {"other": ("pain_score",)}


def test_hourly_scores_get_their_stay_and_onset(visits):
    start = pd.to_datetime(visits.day) + pd.Timedelta("1h")
    table = visits[["patient", "risk"]].assign(csn=visits.index, scored_at=start)
    table["sepsis_onset"] = (start + pd.Timedelta("5h")).where(visits.y == 1)
    study = proposed(pd.concat([table, table.assign(scored_at=start + pd.Timedelta("1h"))]))
    assert (study.data.time, study.data.stay) == (("scored_at",), "csn")
    assert study.tasks["sepsis_onset"].onset == "sepsis_onset"


@pytest.mark.parametrize("result", ["1,5", "<0,1"])
def test_a_long_table_with_units_and_kinds_of_event(visits, capsys, result):
    start = pd.to_datetime(visits.day) + pd.Timedelta("9h")
    kinds = [
        (start, "ADT", "AUFNAHME", "", ""),
        (start + pd.to_timedelta(2 + 8 * visits.y, "D"), "ADT", "ENTLASSUNG", "", ""),
        (start - pd.Timedelta("1h"), "Labor", "KREA", result, "mg/dl"),
        (start - pd.Timedelta("1h"), "Vital", "HF", "80,5", "1/min"),
    ]
    names = ("Zeitpunkt", "Typ", "Parameter", "Wert", "Einheit")
    parts = (visits[["patient"]].assign(**dict(zip(names, own, strict=True))) for own in kinds)
    study = proposed(pd.concat(parts), sep=";")
    assert members(study) == {"labor": ("Labor//*",), "vital": ("Vital//*",)}
    assert study.data.concepts["discharge"].codes == ("ADT//ENTLASSUNG",)
    code, said = main(["check", "study.yaml"]), " ".join("".join(capsys.readouterr()).split())
    if result == "1,5":
        assert f"2016 300 300 300 {visits.y[300:600].sum()} " in said
    else:
        assert (code, "'<0,1'" in said) == (1, True)


def test_one_year_is_cut_into_quarters():
    assert proposed(drifting_table(300, years=(2015,))).periods.months == 3


@pytest.mark.parametrize("name", ["table", "mimic-iv-demo-omop", "mimic-iv-demo-meds"])
def test_shifted_dates_are_marked_and_only_described(name):
    data = drifting_table(100, years=(2150, 2151)) if name == "table" else open_data(name)
    assert not proposed(data).analyses.names
    assert "CHECK: the dates lie far in the future" in Path("study.yaml").read_text()


def test_a_folder_of_unlike_tables_names_the_largest(visits, capsys):
    visits.to_csv("visits.csv")
    pd.DataFrame({"column": visits.columns}).to_csv("dictionary.csv")
    assert main(["init", "."]) == 1
    assert "Name a file in it, such as 'visits.csv'" in capsys.readouterr().err
