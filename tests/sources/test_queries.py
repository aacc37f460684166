"""A query computes with numbers, leaves codes as they are written, and can only read."""

import pandas as pd
import pytest

from ehrdrift.errors import StudyError
from hospitals import run_csv, seen

CODES = ["428.1", "428.10", "428.0", "486", "250.00"]
TEXT = "day,y,dx,lab\n" + "".join(
    f"{2010 + n},1,{code},{lab}\n"
    for n, (code, lab) in enumerate(zip(CODES, ["9.50", "10", "100.25", "2", ""], strict=True))
)


def codes_after(folder, query):
    run = run_csv(folder, TEXT, data={"query": query}, groups={"g": {"code_columns": "dx"}})
    return [code for row in seen(run) for code in row]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT * FROM data WHERE dx IS NOT NULL", CODES),
        ("SELECT day, y, dx FROM data GROUP BY day, y, dx ORDER BY dx", CODES),
        ("FROM data WHERE dx BETWEEN 428 AND 429", CODES[:3]),
        ("FROM data d WHERE d.dx = '428.10' OR dx LIKE '25%'", ["428.10", "250.00"]),
        ("SELECT * REPLACE ('D' || dx AS dx) FROM data WHERE dx > 430", ["D486"]),
        ("WITH a AS (SELECT day, y, dx AS d FROM data) SELECT *, d AS dx FROM a", CODES),
        ("FROM (SELECT day, y, dx AS d FROM data) UNPIVOT (dx FOR name IN (d))", CODES),
        ("FROM data WHERE day < 2012 UNION ALL FROM data WHERE day > 2011", CODES),
        ("SELECT * REPLACE (CASE WHEN y = 1 THEN dx END AS dx) FROM data; -- all", CODES),
        ("SELECT * REPLACE (coalesce(dx, 'none') AS dx) FROM data ORDER BY ALL", CODES),
        ("SELECT day, 1 AS y, arg_max(dx, y) AS dx FROM data GROUP BY day", CODES),
        ("SELECT day, y, lag(dx) OVER (ORDER BY day) AS dx FROM data", CODES[:-1]),
        ("SELECT day, y, unnest([dx]) AS dx FROM data", CODES),
        ("FROM data WHERE lab = y + 9 AND dx LIKE '4%'", ["428.10"]),
        ("FROM data WHERE dx LIKE '4%' AND (lab = y OR lab::INT = 2)", ["486"]),
        ("FROM data WHERE dx LIKE '4%' AND ifnull(lab, y)::TEXT = '9.5'", ["428.1"]),
        ("FROM (SELECT *, 1 AS copy FROM data) WHERE (copy = 1)", CODES),
        ("FROM data WHERE coalesce(lab, 0) < 9.6", ["428.1", "486", "250.00"]),
    ],
)
def test_a_query_does_not_change_the_codes_that_it_mentions(tmp_path, query, expected):
    assert codes_after(tmp_path, query) == expected


@pytest.mark.parametrize(
    ("query", "largest"),
    [
        ("SELECT max(lab) AS x FROM data", 100.25),
        ("SELECT lab AS x FROM data ORDER BY lab DESC LIMIT 1", 100.25),
        ("SELECT lab AS x FROM data ORDER BY 1 DESC LIMIT 1", 100.25),
        ("SELECT lab AS x FROM data ORDER BY ALL DESC LIMIT 1", 100.25),
        ("SELECT max(v) AS x FROM (SELECT lab AS v FROM data)", 100.25),
        ("SELECT max(v) AS x FROM (SELECT lab FROM data) AS renamed(v)", 100.25),
        ("WITH a(v) AS (SELECT lab FROM data) SELECT max(v) AS x FROM a", 100.25),
        ("SELECT max(COLUMNS('lab')) AS x FROM data", 100.25),
        (
            "SELECT max(v) AS x FROM (FROM data SELECT y AS v UNION ALL FROM data SELECT lab)",
            100.25,
        ),
        ("SELECT max(v) AS x FROM data UNPIVOT (v FOR name IN (lab, y))", 100.25),
        ("SELECT max(v) AS x FROM data UNPIVOT (v FOR name IN (lab))", 100.25),
        ("SELECT greatest(lab, lab) AS x FROM data WHERE lab > (SELECT 50)", 100.25),
        ("SELECT lab AS x FROM data WHERE lab = 9.5", 9.5),
        ("SELECT * RENAME (lab AS x) FROM data ORDER BY x DESC LIMIT 1", 100.25),
        ("FROM (SELECT lab AS x FROM data) WHERE x > '20'", 100.25),
        ("SELECT arg_max(lab, lab) AS x FROM data", 100.25),
        ("SELECT lab AS x FROM data JOIN (SELECT 10 AS lab) USING (lab)", 10),
        ("WITH data AS (SELECT lab AS v FROM data) SELECT max(v) AS x FROM data", 100.25),
        ("SELECT lab AS x FROM data WHERE lab >= (SELECT lab FROM data WHERE day = 2012)", 100.25),
        ('SELECT "1" AS x FROM (PIVOT (SELECT y, lab FROM data) ON y USING max(lab))', 100.25),
    ],
)
def test_decimals_are_still_numbers_wherever_it_computes(tmp_path, query, largest):
    data = {"query": f"SELECT 2020 AS day, 1 AS y, x FROM ({query})"}
    run = run_csv(tmp_path, TEXT, data=data, groups={"g": {"columns": "x"}})
    assert seen(run) == [{"x": largest}]


def test_equal_numbers_are_equal_however_they_are_written(tmp_path):
    text = "day,y,a,b,n\n2010,1,9.50,9.5,10\n2011,1,10,10.5,10"
    data = {"query": "SELECT *, a = b AS same, a = n AS whole FROM data"}
    run = run_csv(tmp_path, text, data=data, groups={"g": {"columns": ["same", "whole"]}})
    assert seen(run) == [{"same": 1, "whole": 0}, {"same": 0, "whole": 1}]


@pytest.mark.parametrize(("codes", "joined"), [("428\n486", [2012, 2013]), ("428.10\nV10", [2011])])
def test_a_code_is_not_rounded_to_match_a_lookup_file(tmp_path, codes, joined):
    (lookup := tmp_path / "codes.csv").write_text(f"dx\n{codes}")
    run = run_csv(tmp_path, TEXT, data={"query": f"FROM data JOIN '{lookup}' USING (dx)"})
    assert list(run.cohort().prediction_time.dt.year) == joined


def test_it_computes_with_times_in_utc(tmp_path):
    data = {"query": "SELECT *, day - TIMESTAMP '2020-01-29' AS x FROM data WHERE hour(day) = 10"}
    text = "day,y\n2020-01-31T10:00:00Z,1\n2020-02-01T11:00:00Z,0"
    run = run_csv(tmp_path, text, data=data, groups={"g": {"columns": "x"}})
    assert list(run.cohort().prediction_time) == [pd.Timestamp("2020-01-31 10:00")]
    assert seen(run) == [{"x:2 days 10:00:00": 1}]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT 1); COPY (FROM data) TO '{}'; CREATE TABLE q AS FROM (FROM data",
        "COPY (FROM data) TO '{}'",
        "FROM data; COPY (FROM data) TO '{}'",
        "WITH kept AS ( /* a copy */ COPY (FROM data) TO '{}') FROM data",
        "FROM data, enable_logging(storage = 'file', storage_path = '{}')",
        "FROM data, query('WITH k AS (COPY (FROM data) TO ''{}'') SELECT 1')",
    ],
)
def test_a_query_writes_nothing(tmp_path, query):
    (mine := tmp_path / "mine.txt").write_text("precious")
    with pytest.raises(StudyError, match=r"data\.query: "):
        codes_after(tmp_path, query.format(mine))
    assert mine.read_text() == "precious"


def test_a_query_reads_the_files_that_it_names_and_no_others(tmp_path):
    pd.DataFrame({"day": [2011], "ward": ["a"]}).to_csv(tmp_path / "wards.csv", index=False)
    assert codes_after(tmp_path, f"FROM data JOIN '{tmp_path}/w*.csv' USING (day)") == ["428.10"]
    with pytest.raises(StudyError, match="Name a local file in full"):
        codes_after(tmp_path, f"FROM data, read_csv('{tmp_path}/' || 'wards' || '.csv')")
