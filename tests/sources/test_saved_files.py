"""One table, saved in the ways that people save it: the same result, or the key that settles it."""

import gzip
import unicodedata
from datetime import date, datetime
from pathlib import Path
from tempfile import mkdtemp

import openpyxl
import pandas as pd
import pytest

from ehrdrift.errors import StudyError
from hospitals import labels, left_after, run_csv, run_data, seen

CLEAN = """id,day,y,température,ward,code
007,2020-01-31,yes,36.6,Süd,0389
7,2020-02-03,no,38,l’est,389
"""  # noqa: RUF001
GROUPS = {"g": {"columns": ["température", "ward"], "code_columns": "code"}}
EXPECTED = (
    {"007": [1], "7": [0]},
    ["2020-01-31 00:00:00", "2020-02-03 00:00:00"],
    [
        {"température": pytest.approx(36.6), "ward:süd": 1, "0389": 1},
        {"température": 38, "ward:l’est": 1, "389": 1},  # noqa: RUF001
    ],
    2,
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def read(path, **keys):
    data = {"format": "table", "path": str(path), "time": "day", "subject": "id"} | keys
    run = run_data(path.parent, data, {"label": "y"}, groups=GROUPS)
    times = [str(time) for time in run.cohort().prediction_time]
    return labels(run), times, seen(run), left_after(run)["rows in the table"]


def saved(folder, content, name="rows.csv"):
    path = Path(mkdtemp(dir=folder)) / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


SAVED = {
    "semicolons and decimal commas": (SEMICOLONS, {}),
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "byte-order mark and CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "quoted line break": (CLEAN.replace("\n", ',"a\nb"\n'), {}),
    "empty rows": ("\n" + CLEAN.replace("0389\n", "0389\n\n,,,,,\n") + ",,,,,\n", {}),
    "title": ("Ward report\n\n" + CLEAN, {}),
    "padded title": ("Ward report;;;;;\nPrinted;today;;;;\n;;;;;\n" + SEMICOLONS, {}),
    "spaces and case": (CLEAN.replace("id,day", " ID, Day ").replace("yes", " YES "), {}),
    "decomposed accent": (CLEAN.replace("é", unicodedata.normalize("NFD", "é")), {}),
    "windows-1252": (CLEAN.encode("cp1252"), {"encoding": "windows-1252"}),
    "utf-16": (CLEAN.replace(",", "\t").encode("utf-16"), {"encoding": "utf-16"}),
}


@pytest.mark.parametrize(("content", "keys"), SAVED.values(), ids=SAVED)
def test_a_saved_table_gives_the_clean_result(tmp_path, content, keys):
    assert read(saved(tmp_path, content), **keys) == EXPECTED


def test_a_compressed_file_is_recoded_too(tmp_path):
    path = saved(tmp_path, gzip.compress(CLEAN.encode("cp1252")), "rows.csv.gz")
    assert read(path, encoding="windows-1252") == EXPECTED


REFUSED = {
    "windows-1252": (CLEAN.encode("cp1252"), "data.encoding: .*windows-1252"),
    "both decimal marks": (SEMICOLONS.replace(";38;", ";38.5;"), "'36,6'. Set `decimal"),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 1), "all lines end alike"),
    "line of spaces": (CLEAN + "  \n" + CLEAN[-30:], "a line of only spaces"),
    "a wider export appended": (CLEAN * 20 + CLEAN.replace("\n", ",x\n") * 30, "line 61 .*`skip"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(StudyError, match=message):
        read(saved(tmp_path, content))


def test_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "rows.xlsx"
    sheet = book.active
    sheet.title = "Visits"
    for row in (
        ["Ward report"],
        [],
        CLEAN.splitlines()[0].split(","),
        ["007", date(2020, 1, 31), True, 36.6, "Süd", 389],
        [],
        [7, datetime(2020, 2, 3), False, 38.0, "l’est", 389],  # noqa: RUF001
    ):
        sheet.append(row)
    sheet["F4"].number_format = "0000"
    book.create_sheet("Empty", 0)
    book.save(path)
    assert read(path) == EXPECTED
    book["Empty"].append(["notes"])
    book.save(path)
    assert read(path, sheet="visits", decimal=",") == EXPECTED
    with pytest.raises(StudyError, match=r"data\.sheet: .* has the sheets 'Empty', 'Visits'"):
        read(path)
    with pytest.raises(StudyError, match="Did you mean 'Visits'"):
        read(path, sheet="Visit")
    with pytest.raises(StudyError, match="cannot be read as a workbook"):
        read(saved(tmp_path, CLEAN, "rows.xlsx"))


def times_of(folder, written, **keys):
    text = "day,y\n" + "".join(f'"{time}",1\n' for time in written)
    return list(run_csv(folder, text, data=keys).cohort().prediction_time)


@pytest.mark.parametrize(
    "pattern",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%Y, %H:%M",
        "%d-%b-%Y",
        "%d%b%Y:%H:%M:%S",
        "%B %d, %Y",
        "%Y%m%d",
        "%Y-%m-%d %I:%M%p",
        "%d/%m/%Y %H:%M -05:00",
    ],
)
def test_dates_that_can_be_read_only_one_way(tmp_path, pattern):
    times = [pd.Timestamp("2020-03-04 00:05"), pd.Timestamp("2020-10-31 23:30")]
    expected = times if "%M" in pattern else [time.normalize() for time in times]
    assert times_of(tmp_path, [time.strftime(pattern) for time in times]) == expected


@pytest.mark.parametrize(
    ("written", "keys", "message"),
    [
        (["03/04/2020", "05/05/2020"], {}, "'03/04/2020' may have its day or its month first"),
        (["31/01/2020", "01/31/2020"], {}, "cannot be read as a time"),
        (["31/01/2020", "2020-03-04"], {}, "'31/01/2020' cannot be read"),
        (["31/01/20"], {}, "cannot be read as a time"),
        (["202011"], {}, "cannot be read as a time"),
        (["31/01/2020 13:00 PM"], {}, "cannot be read as a time"),
        (["31/01/2020"], {"query": "FROM data WHERE day > '2021'"}, "cannot be read as a time"),
    ],
)
def test_other_dates_need_their_format(tmp_path, written, keys, message):
    with pytest.raises(StudyError, match=f"{message}.* `time_format`"):
        times_of(tmp_path, written, **keys)


def test_a_format_with_an_offset_keeps_the_local_clock(tmp_path):
    found = times_of(tmp_path, ["31/12/2020 23:30 -0500"], time_format="%d/%m/%Y %H:%M %z")
    assert found == [pd.Timestamp("2020-12-31 23:30")]


def test_events_from_a_european_spreadsheet(tmp_path):
    text = """id;day;code;value
1;13.03.2015 10:00+01:00;HOSPITAL_ADMISSION;
1;14.03.2015 10:00+01:00;HOSPITAL_DISCHARGE;
;;;
1;13.03.2015 10:30+02:00;K;4,25
1;13.03.2015 09:30Z;K;9,5"""
    data = {"format": "events", "subject": "id", "code": "code", "value": "value"}
    groups = {"g": {"codes": "K", "values": "last"}}
    task, covers = {"outcome": "long_stay"}, {"covers": [2000, 2030]}
    run = run_csv(tmp_path, text, task, data | covers, groups=groups)
    assert list(run.cohort().prediction_time) == [pd.Timestamp("2015-03-13 09:00")]
    assert seen(run)[0]["K:last"] == 4.25


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        (["36,6", "37", "<0,1"], "<0,1"),
        (["45", "> 89", "> 89"], "> 89"),
        (["1", "2", "see note"], "see note"),
        ([*map(str, range(8)), *["not done"] * 20], "not done"),
    ],
)
def test_numbers_with_a_few_words_never_become_categories(tmp_path, cells, named):
    text = "day;y;x\n" + "".join(f"2015;1;{cell}\n" for cell in cells)
    with pytest.raises(StudyError, match=f"holds numbers, but also '{named}'. List"):
        run_csv(tmp_path, text, groups={"g": {"columns": "x"}})
