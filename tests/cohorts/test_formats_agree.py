"""The same stays get the same labels as a table, as events, and in MEDS, MIMIC and OMOP."""

import pandas as pd
import pytest

from hospitals import ADMIT, DEATH, DIED, HOME, labels, run_data

COVERS = {"covers": [2000, 2030]}


def stays_of(*rows):
    """Each is a patient, a start, an end, whether it ends in death, and the patient's death."""
    columns = ["subject_id", "start", "end", "fatal", "death"]
    stays = pd.DataFrame([(*row, *(False, None)[len(row) - 3 :]) for row in rows], columns=columns)
    return stays.assign(hadm_id=range(100, 100 + len(stays)))


def times(texts):
    return pd.to_datetime(texts, format="ISO8601")


def clocks(texts):
    """Empty where there is only a date."""
    return texts.where(texts.str.len() > 10) + ":00"


def as_events(stays):
    ends = [
        stays.assign(time=stays.start, code=ADMIT),
        stays.assign(time=stays.end, code=stays.fatal.map({True: DIED, False: HOME})),
        stays.assign(time=stays.death, code=DEATH, hadm_id=None),
    ]
    events = pd.concat(ends).dropna(subset="time").astype({"hadm_id": "Int64"})
    return events.assign(time=times(events.time))[["subject_id", "time", "code", "hadm_id"]]


def events(folder, stays):
    as_events(stays).to_csv(path := folder / "events.csv", index=False)
    columns = {"subject": "subject_id", "time": "time", "code": "code"}
    return {"format": "events", "path": str(path)} | columns | COVERS


def events_with_ids(folder, stays):
    return events(folder, stays) | {"stay": "hadm_id"}


def meds(folder, stays):
    as_events(stays).to_parquet(path := folder / "events.parquet", index=False)
    return {"format": "meds", "path": str(path)} | COVERS


def save(folder, **tables):
    (folder := folder / "export").mkdir()
    for name, rows in tables.items():
        rows.to_csv(folder / f"{name}.csv", index=False)
    return str(folder)


def mimic(folder, stays):
    death = stays.death.astype("string")
    dod = death.str[:10].groupby(stays.subject_id).max().rename("dod").reset_index()
    patients = dod.assign(
        gender="F", anchor_age=60, anchor_year=2015, anchor_year_group="2014 - 2016"
    )
    admissions = stays.assign(
        admittime=times(stays.start),
        dischtime=times(stays.end),
        deathtime=clocks(death),
        hospital_expire_flag=stays.fatal * 1,
    )
    return {"format": "mimic", "path": save(folder, patients=patients, admissions=admissions)}


def omop(folder, stays):
    def stamped(stem, texts):
        texts = texts.astype("string")
        return {f"{stem}_date": texts.str[:10], f"{stem}_datetime": clocks(texts)}

    rows = stays.rename(columns={"subject_id": "person_id", "hadm_id": "visit_occurrence_id"})
    people = rows[["person_id"]].drop_duplicates()
    path = save(
        folder,
        person=people.assign(gender_concept_id=8532, year_of_birth=1955),
        visit_occurrence=rows.assign(
            visit_concept_id=9201,
            discharged_to_concept_id=rows.fatal * 4216643,
            **stamped("visit_start", rows.start) | stamped("visit_end", rows.end),
        ),
        death=rows.assign(**stamped("death", rows.death)).dropna(subset="death"),
    )
    return {"format": "omop", "path": path} | COVERS


def table(folder, stays):
    stays.to_csv(path := folder / "stays.csv", index=False)
    return {"format": "table", "path": str(path), "time": "start", "subject": "subject_id"}


def labels_in(write, folder, stays, task):
    if write is table:
        task = {"onset": "death", "within": task["within"]}
    return labels(run_data(folder, write(folder, stays), task))


EVENT_FORMATS = [events, meds, mimic, omop]
CLOCKS = {"dates": ("", ""), "time, then date": (" 10:00", ""), "date, then time": ("", " 14:00")}


@pytest.mark.parametrize(
    ("write", "precision"),
    [
        (write, precision)
        for write in (table, *EVENT_FORMATS)
        for precision in CLOCKS
        # MIMIC's admissions always have a time of day.
        if (write, precision) != (mimic, "date, then time")
    ],
)
def test_death_on_day_30_is_within_30_days(tmp_path, write, precision):
    first, then = CLOCKS[precision]
    deaths = ["2015-03-30", "2015-03-31", "2015-04-01"]
    stays = stays_of(
        *(
            (who, f"2015-03-01{first}", f"2015-03-04{first}", False, day + then)
            for who, day in enumerate(deaths, 29)
        ),
        (99, f"2015-09-01{first}", f"2015-09-04{first}"),
    )
    found = labels_in(write, tmp_path, stays, {"outcome": "death", "within": "30d"})
    assert [found[day] for day in (29, 30, 31)] == [[1], [1], [0]]


@pytest.mark.parametrize("write", EVENT_FORMATS)
def test_readmission_on_day_30_is_within_30_days(tmp_path, write):
    pairs = [own for name, own in CLOCKS.items() if write is not mimic or name != "date, then time"]
    cases = [(first, day + then) for first, then in pairs for day in ("04-03", "04-04")]
    stays = stays_of(
        *((who, "2015-03-01", f"2015-03-04{first}") for who, (first, _) in enumerate(cases)),
        *((who, f"2015-{back}", "2015-04-09") for who, (_, back) in enumerate(cases)),
    )
    found = labels_in(write, tmp_path, stays, {"outcome": "readmission"})
    assert list(found.values()) == [[1, 0], [0, 0]] * len(pairs)


@pytest.mark.parametrize("write", EVENT_FORMATS)
@pytest.mark.parametrize("has_register", [True, False])
def test_an_overlap_never_turns_a_death_into_survival(tmp_path, write, has_register):
    first = ("2015-03-01 08:00", "2015-03-03 08:00")
    fatal = {
        1: ("2015-03-03 06:00", "2015-03-17 08:00"),
        2: ("2015-03-01 08:00", "2015-03-17 08:00"),  # the same start
        3: ("2015-02-20 08:00", "2015-03-17 08:00"),  # around the other
        4: ("2015-03-01 20:00", "2015-03-02 08:00"),  # inside it
    }
    stays = stays_of(
        *((who, *first) for who in range(1, 7)),
        *((who, *own, True, own[1] if has_register else None) for who, own in fatal.items()),
        (5, "2015-03-03 06:00", "2015-03-05 08:00"),
        (6, "2015-03-03 09:00", "2015-03-05 08:00", True),
    )
    found = labels_in(write, tmp_path, stays, {"outcome": "death"})
    assert found == {1: [1], 2: [1], 3: [1], 4: [1], 5: [0], 6: [0, 1]}


@pytest.mark.parametrize("write", [events_with_ids, meds, mimic, omop])
def test_an_id_keeps_a_discharge_with_its_own_admission(tmp_path, write):
    """By the times alone, the second admission would take the discharge, after five days."""
    closed = ("2015-03-01 08:00", "2015-03-09 08:00")
    stays = stays_of((1, *closed), (1, "2015-03-04 08:00", None), (2, *closed))
    assert labels_in(write, tmp_path, stays, {"outcome": "long_stay"}) == {1: [None], 2: [1]}


@pytest.mark.parametrize("write", EVENT_FORMATS)
def test_a_later_stay_disproves_the_first_of_two_deaths(tmp_path, write):
    stays = stays_of(
        (1, "2015-03-01 08:00", "2015-03-03 08:00", False, "2015-03-03 08:00"),
        (1, "2015-06-01 08:00", "2015-06-03 08:00"),
        (1, "2015-09-01 08:00", "2015-09-03 08:00", True, "2015-09-03 08:00"),
    )
    assert labels_in(write, tmp_path, stays, {"outcome": "death"}) == {1: [0, 0, 1]}
