"""One table in any kind of file, type, zone, order and split gives the same cohort and features."""

import gzip
import json
import zipfile
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
import xlwt
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ehrdrift.errors import StudyError
from hospitals import run_data, seen

ROWS = 24
UNSHRUNK = [Phase.generate]  # shrinking a failure would take many minutes
ZONES = [None, "Europe/Amsterdam", "America/St_Johns", "+05:30", "UTC"]


def visits():
    rng = np.random.default_rng(0)
    minutes = rng.integers(2 * 365 * 24, size=ROWS) * 60 + 30
    return pd.DataFrame(
        {
            "id": 99_998 + np.arange(ROWS) // 2,
            "day": pd.Timestamp("2019-01-01") + pd.to_timedelta(minutes, "min"),
            "y": rng.random(ROWS) < 0.5,
            "smoker": rng.random(ROWS) < 0.5,
            "pulse": pd.array(np.where(np.arange(ROWS) % 5, rng.integers(50, 120, ROWS), None)),
            "temp": rng.normal(37, 1, ROWS).round(1),
            "ward": rng.choice(["Süd", "North, east", None], ROWS),
            "item": rng.choice([50912, 220045, 12], ROWS),
        }
    ).astype({"pulse": "Int64"})


def as_text(rows, spelling):
    """Year-first spellings, since a small file may leave the order of day and month open."""
    return rows.assign(day=rows.day.dt.strftime(spelling))


def write_xls(rows, path):
    sheet = (book := xlwt.Workbook()).add_sheet("visits")
    cells = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
    for row, values in enumerate([list(rows), *cells]):
        for column, value in enumerate(values):
            style = xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm")
            sheet.write(row, column, value, *[style] * isinstance(value, pd.Timestamp))
    book.save(path)


def write_json(rows, path):
    records = as_text(rows, "%Y-%m-%dT%H:%M:%S%z").to_dict("records")
    filled = ({key: value for key, value in row.items() if pd.notna(value)} for row in records)
    path.write_text("\n".join(map(json.dumps, filled)))


def for_statistics(rows):
    numbers = {name: float for name in rows if name not in ("day", "ward", "code")}
    return rows.astype(numbers | {"day": "datetime64[ns]"}).fillna({"ward": ""})


ZONED = {
    "csv": lambda rows, path: rows.to_csv(path, index=False),
    "csv.gz": lambda rows, path: rows.to_csv(path, index=False, sep=";", decimal=","),
    "csv.bz2": lambda rows, path: as_text(rows, "%d%b%Y:%H:%M %z").to_csv(path, index=False),
    "tsv.xz": lambda rows, path: rows.to_csv(path, index=False, sep="\t", float_format="%.3f"),
    "zip": lambda rows, path: rows.to_csv(path, index=False, na_rep="NA"),
    "parquet": lambda rows, path: rows.to_parquet(path, index=False),
    "feather": lambda rows, path: rows.reset_index(drop=True).to_feather(path),
    "ndjson": write_json,
}
UNZONED = {
    "xlsx": lambda rows, path: rows.to_excel(path, index=False),
    "ods": lambda rows, path: rows.to_excel(path, index=False, engine="odf"),
    "xls": write_xls,
    "dta": lambda rows, path: for_statistics(rows).to_stata(path, write_index=False, version=118),
    "sav": lambda rows, path: pyreadstat.write_sav(for_statistics(rows), path),
    "xpt": lambda rows, path: pyreadstat.write_xport(for_statistics(rows), path),
}
WRITERS = ZONED | UNZONED
TYPES = {
    "id": ["int32", "float64", "str"],
    "y": ["bool", "int8", "float32"],
    "smoker": ["bool", "int64", "float64"],
    "pulse": ["Int64", "float64", "float32"],
    "item": ["int64", "float64", "category"],
}
FILES = st.fixed_dictionaries(
    {
        "suffix": st.sampled_from(list(WRITERS)),
        "types": st.fixed_dictionaries({k: st.sampled_from(v) for k, v in TYPES.items()}),
        "zone": st.sampled_from(ZONES),
        "unit": st.sampled_from(["s", "ms", "us", "ns"]),
        "seed": st.integers(0, 99),
    }
)


def write(rows, path, suffix, types=None, zone=None, unit="us", seed=0):
    rows = rows.sample(frac=1, random_state=seed).sample(frac=1, random_state=seed, axis=1)
    rows = rows.astype({name: kind for name, kind in (types or {}).items() if name in rows})
    rows["day"] = rows.day.dt.as_unit(unit).dt.tz_localize(zone if suffix in ZONED else None)
    WRITERS[suffix](rows, Path(f"{path}.{suffix}"))


def split(folder, rows, files, overlap):
    """The files' pattern. With an overlap, the first also holds some rows of the last."""
    folder = Path(mkdtemp(dir=folder))
    parts = [rows[place :: len(files)] for place in range(len(files))]
    if overlap and len(parts) > 1:
        parts[0] = pd.concat([parts[0], parts[-1][:3]])
    for place, (part, file) in enumerate(zip(parts, files, strict=True)):
        write(part, folder / str(place), **file)
    return folder / "*"


def table_result(folder, path, **keys):
    data = {"format": "table", "path": str(path), "time": "day"} | keys
    groups = {"g": {"columns": ["smoker", "pulse", "temp", "ward"], "code_columns": "item"}}
    run = run_data(folder, data, {"label": "y"}, groups=groups)
    return run.cohort().to_dict("list"), seen(run), run.arrays().unit.tolist()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    visits().to_csv(folder / "rows.csv", index=False)
    return {key: table_result(folder, folder / "rows.csv", subject=key) for key in ("id", None)}


def test_the_clean_table_is_read_as_it_was_made(clean):
    cohort, features, _ = clean["id"]
    rows = visits().sort_values("day")
    assert cohort["prediction_time"] == list(rows.day)
    assert (cohort["subject_id"], cohort["label"]) == (list(rows.id), list(rows.y))
    for row, found in zip(rows.itertuples(), features, strict=True):
        expected = {"smoker": row.smoker, "pulse": row.pulse, "temp": row.temp, str(row.item): 1}
        expected |= {f"ward:{row.ward.lower()}": 1} if pd.notna(row.ward) else {}
        assert found == pytest.approx({k: float(v) for k, v in expected.items() if pd.notna(v)})


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_kind_of_file(tmp_path, clean, suffix):
    write(visits(), tmp_path / "rows", suffix, zone="America/St_Johns")
    assert table_result(tmp_path, tmp_path / f"rows.{suffix}") == clean[None]


@settings(phases=UNSHRUNK)
@given(st.lists(FILES, min_size=1, max_size=3), st.sampled_from(["id", None]), st.booleans())
def test_a_table_in_any_files(tmp_path, clean, files, subject, overlap):
    path = split(tmp_path, visits(), files, overlap)
    assert table_result(tmp_path, path, subject=subject) == clean[subject]


def events_result(folder, path):
    data = {"format": "events", "path": str(path), "time": "day", "subject": "id"}
    data |= {"code": "item", "value": "temp", "covers": [2018, 2022]}
    data["concepts"] = {"admission": "1", "discharge": "2"}
    groups = {"g": {"codes": ["50912", "220045", "12"], "window": "1d", "values": "last"}}
    run = run_data(folder, data, {"outcome": "long_stay"}, groups=groups)
    return run.cohort().to_dict("list"), seen(run)


def events():
    """A result half an hour before each admission, and one half an hour after it."""
    stays, half = visits()[["id", "day", "item", "temp"]][::4], pd.Timedelta("30min")
    admitted = stays.assign(day=stays.day + half, item=1, temp=np.nan)
    later = stays.assign(day=stays.day + 2 * half, temp=99.5)
    return pd.concat([stays, admitted, later, admitted.assign(day=later.day + 48 * half, item=2)])


@settings(max_examples=15, phases=UNSHRUNK)
@given(st.lists(FILES, min_size=1, max_size=3), st.sampled_from(ZONES), st.booleans())
def test_events_in_any_files(tmp_path, files, zone, overlap):
    path = split(tmp_path, events(), [file | {"zone": zone} for file in files], overlap)
    cohort, features = events_result(tmp_path, path)
    stays = visits()[::4].sort_values("day")
    assert cohort["prediction_time"] == list(stays.day + pd.Timedelta("30min"))
    assert cohort["subject_id"] == list(stays.id)
    assert features == [{f"{row.item}:last": pytest.approx(row.temp)} for row in stays.itertuples()]


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_meds_and_its_labels_keep_their_local_clock(tmp_path, unit):
    def zoned(times):
        return pd.to_datetime(times).as_unit(unit).tz_localize("Asia/Tokyo")

    times = zoned(["2020-03-01 00:00", "2020-03-01 07:00", "2020-03-01 09:00"])
    rows = pd.DataFrame({"subject_id": 1, "time": times, "code": ["DATED", "EARLY", "LATE"]})
    rows.to_parquet(tmp_path / "events.parquet")
    label = {"subject_id": [1], "prediction_time": zoned(["2020-03-01 08:00"])}
    pd.DataFrame(label).assign(boolean_value=True).to_parquet(tmp_path / "labels.parquet")
    data = {"format": "meds", "path": str(tmp_path / "events.parquet"), "covers": [2018, 2022]}
    task = {"labels": str(tmp_path / "labels.parquet")}
    run = run_data(tmp_path, data, task, groups={"g": {"codes": "*", "window": "7d"}})
    assert list(run.cohort().prediction_time) == [pd.Timestamp("2020-03-01 08:00")]
    assert seen(run) == [{"EARLY": 1}]


def test_labelled_and_single_precision_values_of_stata(tmp_path, clean):
    rows = for_statistics(visits()).astype({"temp": "float32"})
    rows["ward"] = pd.Categorical(visits().ward)
    rows.to_stata(tmp_path / "rows.dta", write_index=False, version=118)
    assert table_result(tmp_path, tmp_path / "rows.dta") == clean[None]


def test_parquet_from_a_warehouse(tmp_path):
    columns = {
        "day": [datetime(2020, 1, 1), datetime(2020, 1, 2)],
        "valid_to": [datetime(9999, 12, 31)] * 2,
        "y": pa.array([Decimal(1), Decimal(0)], pa.decimal128(38, 10)),
        "x": np.array([1, 2.5], np.float16),
        "ward": ["Süd".encode(), None],
    }
    path = tmp_path / "rows.parquet"
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pyarrow.parquet.write_table(pa.table(columns), path, **options)
    data = {"format": "table", "path": str(path), "time": "day"}
    data["query"] = "FROM data WHERE valid_to > day"
    run = run_data(tmp_path, data, {"label": "y"}, groups={"g": {"columns": ["x", "ward"]}})
    assert list(run.cohort().label) == [1, 0]
    assert seen(run) == [{"x": 1, "ward:süd": 1}, {"x": 2.5}]


def test_a_duration_is_in_seconds_whatever_its_unit(tmp_path):
    for year, unit in enumerate(["ms", "ns"], start=2020):
        waited = pd.to_timedelta(["1.5s"]).as_unit(unit)
        pd.DataFrame({"day": year, "y": 1, "x": waited}).to_parquet(tmp_path / f"{unit}.parquet")
    data = {"format": "table", "path": str(tmp_path / "*.parquet"), "time": "day"}
    run = run_data(tmp_path, data, {"label": "y"}, groups={"g": {"columns": "x"}})
    assert seen(run) == [{"x": 1.5}] * 2


def damaged(suffix, content):
    if suffix == "csv.gz":  # whole, but for its checksum
        return content[:-8] + bytes(4) + content[-4:]
    return content[: len(content) * 9 // 10 + 1]


@pytest.mark.parametrize("suffix", sorted(WRITERS.keys() - {"csv"} | {"csv.zst"}))
def test_a_damaged_file_is_refused(tmp_path, suffix):
    path, rows = tmp_path / f"rows.{suffix}", pd.concat([visits()] * 20)
    if suffix == "csv.zst":
        path.write_bytes(pa.compress(rows.to_csv().encode(), "zstd", asbytes=True))
    else:
        write(rows, tmp_path / "rows", suffix)
    path.write_bytes(damaged(suffix, path.read_bytes()))
    with pytest.raises(StudyError, match=rf"rows\.{suffix}' cannot be read") as error:
        table_result(tmp_path, path)
    assert "Süd" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rows.json", b'[{"day": 2020}]'),
        ("rows.xml", b"<rows></rows>"),
        ("rows.rds", gzip.compress(b"X\n")),
        ("rows.sqlite", b"SQLite format 3\0"),
        ("rows.pdf", b"%PDF-1.7"),
    ],
)
def test_another_kind_of_file_gets_one_line(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(StudyError, match=r"^[^\n]* not a kind of file that can be read[^\n]*$"):
        table_result(tmp_path, tmp_path / name)


def test_an_archive_holds_one_table_of_any_kind(tmp_path, clean):
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w") as archive:
        archive.writestr("export/rows.parquet", visits().to_parquet())
        archive.writestr("export/README.md", "Visits")
    assert table_result(tmp_path, path) == clean[None]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.csv", visits().to_csv())
    with pytest.raises(StudyError, match=r"'more\.csv', not one table"):
        table_result(tmp_path, path)


def test_files_that_leave_the_order_of_dates_open_follow_the_others(tmp_path):
    (tmp_path / "a.csv").write_text("day,y\n03/04/2020,1\n")
    (tmp_path / "b.csv").write_text("day,y\n2020-05-06,1\n")
    (tmp_path / "c.csv").write_text("day,y\n31/07/2020,1\n")
    data = {"format": "table", "path": str(tmp_path / "*.csv"), "time": "day"}
    times = run_data(tmp_path, data, {"label": "y"}).cohort().prediction_time
    assert list(times.dt.month) == [4, 5, 7]


def test_yes_and_no_have_one_meaning_across_files(tmp_path):
    for place, (yes, no) in enumerate([("Y", "n"), ("1", "0"), ("TRUE", "False")]):
        rows = f"201{2 * place},1,{yes}\n201{2 * place + 1},0,{no}\n"
        (tmp_path / f"{place}.csv").write_text("day,y,x\n" + rows)
    data = {"format": "table", "path": str(tmp_path / "*.csv"), "time": "day"}
    run = run_data(tmp_path, data, {"label": "y"}, groups={"g": {"columns": "x"}})
    assert seen(run) == [{"x": 1}, {"x": 0}] * 3
