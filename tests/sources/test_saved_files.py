"""One table, saved in the ways that people save it: the same result, or the key that settles it."""

import gzip
import re
import unicodedata
from datetime import date, datetime
from pathlib import Path
from tempfile import mkdtemp

import openpyxl
import pandas as pd
import pytest

from ehrdrift.cli.proposing.columns import read_table
from ehrdrift.errors import StudyError
from ehrdrift.study.file_formats import FileFormat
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
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 1).replace("0389\n", "0389\r"), {}),
    "line of spaces": (CLEAN.replace("0389\n", "0389\n  \n") + "\t\n", {}),
    "a note with commas": (CLEAN.replace("\n", ',"a\nb, c, d, e, f, g, h, 8"\n'), {}),
    "backslash escapes": (CLEAN.replace("\n", ',"6\\" tall, \\"ok\\""\n'), {}),
    "JSON with its own escapes": (CLEAN.replace("\n", ',"[""a \\""b\\"", c""]"\n'), {}),
    "a note with numbers": (CLEAN.replace(",2", ',"a\n4, 5, 5",2').replace("id,", "id,n,"), {}),
    "a backslash before the closing quote": (CLEAN.replace("\n", ',"C:\\"\n'), {}),
    "a separator after some rows": (CLEAN.replace("0389\n", "0389,\n"), {}),
    "a separator after the header": (CLEAN.replace("code", "code,"), {}),
    "quotes after spaces": (CLEAN.replace("Süd", ' "Süd"').replace("\n", ', "a, b"\n'), {}),
    "a long separator": (CLEAN.replace(",", "||"), {"delimiter": "||"}),
    "a title as wide as the rows": ("a,b,c,d,e,f\n" + CLEAN, {}),
    "title": ("Ward report\n\n" + CLEAN, {}),
    "padded title": ("Ward report;;;;;\nPrinted;today;;;;\n;;;;;\n" + SEMICOLONS, {}),
    "spaces and case": (CLEAN.replace("id,day", " ID, Day ").replace("yes", " YES "), {}),
    "decomposed accent": (CLEAN.replace("é", unicodedata.normalize("NFD", "é")), {}),
    "decomposed category": (unicodedata.normalize("NFD", CLEAN), {}),
    "unseen padding": (CLEAN.replace("Süd", "\u202fSüd\u200b").replace("007", "007\0"), {}),
    "labels as decimals": (SEMICOLONS.replace("yes", "1,0").replace("no", "0,00"), {}),
    "exports joined": (CLEAN.replace("0389\n", f"0389\n\ufeff{CLEAN.split()[0]}\n"), {}),
    "a column twice": ("".join(f"{r},{r.split(',')[0]}\n" for r in CLEAN.splitlines()), {}),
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
    "stray quotes": (
        CLEAN + '8,2020-02-04,no,38,"a,1\n9,2020-02-05,no,38,b,1\n10,2020-02-06,no,38,6",1\n',
        "line 4 opens a quote",
    ),
    "stray quotes on neighbouring lines": (
        CLEAN + '8,2020-02-04,no,38,a,"1\n9,2020-02-05,no,38,b,1"\n',
        "line 4 opens a quote",
    ),
    "a quote that never closes": (CLEAN.replace("0389", '"0389'), "line 2 opens a quote"),
    "cut within a quoted cell": (CLEAN + '8,2020-02-04,no,38,a,"42', "ends within a cell"),
    "a wider export appended": (CLEAN * 20 + CLEAN.replace("\n", ",x\n") * 30, "line 61 has 7"),
    "a short export before a wider": (CLEAN + CLEAN.replace("\n", ",x\n") * 30, "line 4 has 7"),
    "a note below": ("Title\n" + CLEAN.replace("Süd", '"S\nd"') + "(2 rows)\n", "line 6 has 1 of"),
    "another order appended": (CLEAN + "y,day,id,température,ward,code\n", "a second header"),
    "rounded ids": (CLEAN.replace("007", "1.23457E+15"), "data.subject: .* lost their last digits"),
    "points among semicolons": (SEMICOLONS.replace("36,6", "1.200"), "decimals or thousands"),
    "two columns of one name": (
        "".join(f"{row},{end}\n" for row, end in zip(CLEAN.split(), ["Ward ", 1, 2], strict=True)),
        r"share that header. Name one as 'ward \(1\)' or 'ward \(2\)'",
    ),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(StudyError, match=message):
        read(saved(tmp_path, content))


def test_a_broken_line_is_located_but_not_quoted(tmp_path):
    rows = CLEAN + "7,2020-02-03,no,38,a,1\n" * 30_000 + '8,2020,no,38,"a,1\n9,2020,no,38,Smith,1\n'
    with pytest.raises(StudyError, match="line 30,004 opens a quote") as error:
        read(saved(tmp_path, gzip.compress(rows.encode()), "rows.csv.gz"))
    assert "Smith" not in str(error.value)


def test_a_row_of_totals_is_left_out_and_counted(tmp_path):
    assert read(saved(tmp_path, CLEAN + "Total,,2,74.6,,\n")) == (*EXPECTED[:3], 3)


def test_a_study_can_be_proposed_for_a_file_with_a_doubtful_mark(tmp_path):
    path = saved(tmp_path, SEMICOLONS.replace("36,6", "1.200"))
    assert "1.200" in read_table(str(path), FileFormat()).columns[3].counts


def globbed(folder, *contents):
    for number, content in enumerate(contents):
        (folder / f"{number}.csv").write_text(content, encoding="utf-8")
    return folder / "*.csv"


def test_each_file_has_its_own_delimiter_decimal_mark_and_case(tmp_path):
    header, first, second = CLEAN.splitlines(keepends=True)
    european = (header + first).replace(",", ";").replace(".", ",")
    other = header.upper() + second.replace(",38,", ",38.0,")
    assert read(globbed(tmp_path, european, other)) == EXPECTED


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (CLEAN.replace("36.6", '"1,200"'), "'1,200'. Set `thousands"),
        (CLEAN.replace("id,", "mrn,"), r"(?s)data.subject: .*1\.csv"),
    ],
)
def test_one_file_does_not_vouch_for_another(tmp_path, other, message):
    with pytest.raises(StudyError, match=message):
        read(globbed(tmp_path, SEMICOLONS, other))


def values_of(folder, cells, **keys):
    text = "day;y;x\n" + "".join(f"{2000 + n};1;{cell}\n" for n, cell in enumerate(cells))
    return seen(run_csv(folder, text, data=keys, groups={"g": {"columns": "x"}}))


@pytest.mark.parametrize(
    ("mark", "cells"),
    [
        (",", ["1,234,567", "1,200.5", "0.125"]),
        (".", ["1.234.567", "1.200,5", "0,125"]),
        (" ", ["1 234 567", "1\u202f200,5", "0,125"]),
        ("'", ["1'234'567", "1\u2019200.5", "0.125"]),
    ],
)
def test_thousands_separators_need_their_key(tmp_path, mark, cells):
    assert values_of(tmp_path, cells, thousands=mark) == [
        {"x": x} for x in (1234567, 1200.5, 0.125)
    ]
    with pytest.raises(StudyError, match=f'Set `thousands: "{mark}"`'):
        values_of(tmp_path, cells)


def test_a_thousands_separator_only_stands_between_groups_of_three(tmp_path):
    with pytest.raises(StudyError, match="also '0,125', '36,6'"):
        values_of(tmp_path, ["1,200", "36,6", "0,125"], thousands=",")


def test_missing_values_match_in_any_case_and_with_either_mark(tmp_path):
    cells = ["UNKNOWN", "-9,90", "-8,80", "1,5"]
    found = values_of(tmp_path, cells, missing=["Unknown", "-9,9", "-8.8"])
    assert found == [{}, {}, {}, {"x": 1.5}]


def test_bands_with_underscores_are_no_numbers(tmp_path):
    assert values_of(tmp_path, ["18_24", "25_34"]) == [{"x:18_24": 1}, {"x:25_34": 1}]


def test_a_column_that_a_query_gives_twice_must_be_told_apart(tmp_path):
    query = "SELECT *, 2 * x AS x FROM data"
    with pytest.raises(StudyError, match="share that header"):
        values_of(tmp_path, [4], query=query)
    groups = {"g": {"columns": "x (2)"}}
    run = run_csv(tmp_path, "day,y,x\n2015,1,4", data={"query": query}, groups=groups)
    assert seen(run) == [{"x (2)": 8}]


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
        (["31/01/2020", "01/31/2020"], {}, "'31/01/2020' has its day first and '01/31/2020' its"),
        (["31/01/2020", "2020-03-04"], {}, "'31/01/2020' cannot be read"),
        (["31/01/20"], {}, "A year of two digits"),
        (["202011"], {}, "cannot be read as a time"),
        (["31/01/2020 13:00 PM"], {}, "cannot be read as a time"),
    ],
)
def test_other_dates_need_their_format(tmp_path, written, keys, message):
    with pytest.raises(StudyError, match=f"{message}.* `time_format`"):
        times_of(tmp_path, written, **keys)


@pytest.mark.parametrize(
    ("written", "advice", "key"),
    [
        (["12/31/20", "01/13/99"], "to '(.*)'", "time_format"),
        (["44196", "36173.0"], "to: (.*)", "query"),
    ],
)
def test_the_advice_for_short_years_and_day_numbers_works(tmp_path, written, advice, key):
    with pytest.raises(StudyError) as error:
        times_of(tmp_path, written)
    found = times_of(tmp_path, written, **{key: re.search(advice, str(error.value))[1]})
    assert sorted(found) == [pd.Timestamp("1999-01-13"), pd.Timestamp("2020-12-31")]


def test_a_query_may_not_order_dates_as_text(tmp_path):
    written, keys = ["31/01/2020", "01/02/2021"], {"time_format": "%d/%m/%Y"}
    with pytest.raises(StudyError, match="would order them as text"):
        times_of(tmp_path, written, query="FROM data WHERE day >= '2021'", **keys)
    query = "FROM data WHERE strptime(day, '%d/%m/%Y') >= '2021-01-01'"
    assert times_of(tmp_path, written, query=query, **keys) == [pd.Timestamp("2021-02-01")]


def test_a_birth_with_a_short_year_does_not_land_in_the_future(tmp_path):
    text = "id,day,code\n1,13/03/15,HOSPITAL_ADMISSION\n1,01/02/68,MEDS_BIRTH"
    data = {"format": "events", "subject": "id", "code": "code", "time_format": "%d/%m/%y"}
    with pytest.raises(StudyError, match="puts '01/02/68' in the future"):
        run_csv(tmp_path, text, {"outcome": "long_stay"}, data)


@pytest.mark.parametrize(
    ("written", "pattern"),
    [
        ("31/12/2020 23:30 -0500", "%d/%m/%Y %H:%M %z"),
        ("31/12/2020 23:30 EST", "%d/%m/%Y %H:%M %Z"),
        ("Thu Dec 31 23:30:00 CET 2020", "%a %b %d %H:%M:%S %Z %Y"),
    ],
)
def test_a_format_with_a_zone_keeps_the_local_clock(tmp_path, written, pattern):
    assert times_of(tmp_path, [written], time_format=pattern) == [pd.Timestamp("2020-12-31 23:30")]


def test_events_from_a_european_spreadsheet(tmp_path):
    text = """id;day;code;value
1;13.03.2015 10:00+01:00;HOSPITAL_ADMISSION;
1;14.03.2015 10:00+01:00;HOSPITAL_DISCHARGE;
;;;
id;day;code;value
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
        (["12.5", "13", *["pending"] * 20], "pending"),
    ],
)
def test_numbers_with_a_few_words_never_become_categories(tmp_path, cells, named):
    text = "day;y;x\n" + "".join(f"2015;1;{cell}\n" for cell in cells)
    with pytest.raises(StudyError, match=f"holds numbers, but also '{named}'. List"):
        run_csv(tmp_path, text, groups={"g": {"columns": "x"}})


@pytest.mark.parametrize("shape", ["{}*", "{} (H)", "{}/80"])
def test_many_marked_numbers_never_become_categories(tmp_path, shape):
    with pytest.raises(StudyError, match="holds numbers, but also"):
        values_of(tmp_path, map(shape.format, range(120, 140)))
