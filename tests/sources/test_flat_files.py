"""Tables and event files as people write them: read rightly, or refused with the cause."""

import io

import pandas as pd
import pytest

from ehrdrift.errors import StudyError
from hospitals import labels, left_after, run_csv, run_data, seen

X = {"g": {"columns": "x"}}


def test_numbers_categories_and_bags_of_codes(tmp_path):
    text = """day,y,pulse,ward,d1,d2
2015-01-01,1,0,North,12,12.0
2015-01-02,0,-9.00, north ,NA,7.0
2015-01-03,0,Blank,South,007,"""
    groups = {"g": {"columns": "pulse..ward", "code_columns": "D?"}}
    assert seen(run_csv(tmp_path, text, data={"missing": [-9, "Blank"]}, groups=groups)) == [
        {"pulse": 0, "ward:north": 1, "12": 2},
        {"ward:north": 1, "7": 1},
        {"ward:south": 1, "007": 1},
    ]


def test_dotted_codes_keep_their_zeros(tmp_path):
    text = "day,y,x\n2015,1,428.0\n2016,0,428\n2017,0,428.1"
    run = run_csv(tmp_path, text, groups={"g": {"code_columns": "x"}})
    assert seen(run) == [{"428.0": 1}, {"428": 1}, {"428.1": 1}]


def test_a_missing_number_spares_the_codes_that_resemble_it(tmp_path):
    text = "day,y,x\n2015,1,099\n2016,0,99\n2017,0,99.01"
    run = run_csv(tmp_path, text, data={"missing": [99]}, groups={"g": {"code_columns": "x"}})
    assert seen(run) == [{"099": 1}, {}, {"99.01": 1}]


def test_any_column_name_works(tmp_path):
    names = ["sample", "origin", "name", "value", "raw", "rows", "label", 'a"b', "a.b", "it's [1]"]
    names += ["file", "file_row_number", "value0", "value0_word"]
    row = {name: place for place, name in enumerate(names)}
    text = pd.DataFrame([row | {"time": 2015, "subject": 7, "content": 1}]).to_csv(index=False)
    data = {"time": "time", "subject": "subject", "cluster": "origin"}
    run = run_csv(tmp_path, text, {"label": "content"}, data, groups={"g": {"columns": names}})
    assert (labels(run), seen(run)) == ({7: [1]}, [row])


def test_an_empty_label_is_unknown_and_dropped_rows_are_counted(tmp_path):
    text = "id,day,y\n007,2015,Yes\n7,2015,0.0\n8,2015,\n9,,1\n,2015,1"
    run = run_csv(tmp_path, text, data={"subject": "id"})
    assert labels(run) == {"007": [1], "7": [0], "8": [None]}
    assert left_after(run) == {"rows in the table": 5, "has a time": 4, "has a patient id": 3}


def test_named_sides(tmp_path):
    task = {"label": "y", "positive": "Expired", "negative": "home"}
    text = "id,day,y\n1,2015,expired\n2,2015,Home\n3,2015,Left"
    assert labels(run_csv(tmp_path, text, task, {"subject": "id"})) == {1: [1], 2: [0], 3: [None]}


@pytest.mark.parametrize(
    ("written", "time_format", "time", "known"),
    [
        ("2015", None, "2015-01-01", "2016-01-02"),
        ("2015-2", None, "2015-02-01", "2015-03-02"),
        ("2015-12-31T23:30:00-05:00", None, "2015-12-31 23:30", "2016-01-01 23:30"),
        ("03/04/2015", "%d/%m/%Y %H:%M", "2015-04-03", "2015-04-05"),
    ],
)
def test_times_and_when_their_labels_are_known(tmp_path, written, time_format, time, known):
    task, data = {"label": "y", "within": "1d"}, {"time_format": time_format}
    run = run_csv(tmp_path, f"day,y\n{written},1", task, data)
    assert run.cohort().prediction_time[0] == pd.Timestamp(time)
    assert run.arrays().known_at[0] == pd.Timestamp(known)


def test_a_query_sees_numbers(tmp_path):
    data = {"query": "SELECT day, y, age / 2 AS x FROM data WHERE age >= 18"}
    run = run_csv(tmp_path, "day,y,age\n2015,1,9\n2015,1,101", data=data, groups=X)
    assert seen(run) == [{"x": 50.5}]


def test_folds_ignore_row_order_column_order_and_format(tmp_path):
    text = "day,y,x\n" + "\n".join(f"2015,{i % 2},{i % 7 or 'NA'}" for i in range(30))
    table = pd.read_csv(io.StringIO(text)).astype({"y": bool})
    table.iloc[::-1, ::-1].to_parquet(path := tmp_path / "rows.parquet", index=False)
    data = {"format": "table", "path": str(path), "time": "day"}
    one, other = (
        run_csv(tmp_path, text, groups=X),
        run_data(tmp_path, data, {"label": "y"}, groups=X),
    )
    assert one.cohort().equals(other.cohort())
    assert one.cohort().subject_id.is_unique
    assert seen(one) == seen(other)


GOOD = "day,y,x\n2015,1,5\n"
WITH_UNITS = "day,y,x\n" + "\n".join(f"2015,1,{kg} kg" for kg in range(60, 80))


@pytest.mark.parametrize(
    ("text", "data", "message"),
    [
        ("", {}, "data.path: .* is empty"),
        ("day,y,x\n", {}, "data.path: .* has a header but no rows"),
        ("days,y,x\n2015,1,5", {}, "data.time: .* 'day'. Did you mean 'days'"),
        ("day,y,z\n2015,1,5", {}, "groups.g.columns: 'x' matches no column"),
        (GOOD + "03/04/20,1,5", {}, "data.time: '03/04/20' cannot be read .* `time_format`"),
        (GOOD + "2015-02-30,1,5", {}, "'2015-02-30' cannot be read"),
        (GOOD + "2015,2,5", {}, "tasks.t: the column 'y' holds '2'.* `positive`"),
        (GOOD + "2015,1,<0.1", {}, "groups.g: the column 'x' holds numbers, but also '<0.1'"),
        ("day;y;x\n2015;1;1,200", {}, "'1,200'. Set `thousands.* or `decimal"),
        ("day,y,x\n2015,1,$5", {}, r"holds numbers, but also '\$5'"),
        pytest.param(WITH_UNITS, {}, "holds numbers, but also '60 kg'", id="units"),
        (GOOD, {"missing": 5}, "groups.g: every cell of 'x' is missing"),
        (GOOD, {"query": "SELECT z FROM data"}, 'data.query: .*"z"'),
        (GOOD, {"query": "FROM data WHERE x > 5"}, "data.query: it returns no rows"),
        pytest.param(
            GOOD + "2015,1,5\n" * 30_000 + "2015,1,5,6", {}, "cannot be read", id="late bad row"
        ),
    ],
)
def test_bad_tables(tmp_path, text, data, message):
    with pytest.raises(StudyError, match=message):
        run_csv(tmp_path, text, data=data, groups=X)


def test_the_label_cannot_be_a_feature(tmp_path):
    with pytest.raises(StudyError, match=r"'y' is already used by tasks\.t\.label"):
        run_csv(tmp_path, GOOD, groups={"g": {"columns": "y..x"}})


HEADER = "id,day,code,value\n"
STAY = HEADER + "1,2015-03-01 10:00,HOSPITAL_ADMISSION,\n1,2015-03-02 10:00,HOSPITAL_DISCHARGE,\n"


def run_long(folder, text, codes="*", **group):
    columns = {"subject": "id", "code": "code", "value": "value"}
    data = {"format": "events", "covers": [2000, 2030]} | columns
    groups = {"g": {"codes": codes} | group}
    return run_csv(folder, text, {"outcome": "long_stay"}, data, groups=groups)


def test_event_codes_are_taken_as_written(tmp_path):
    text = STAY + "1,2015-02-01,428.0,\n1,2015-02-01,428.1,\n1,2015-02-01,NA,140\n1,,SEX,F"
    run = run_long(tmp_path, text, ["428.*", "NA", "SEX*"])
    assert seen(run) == [{"428.0": 1, "428.1": 1, "NA": 1, "SEX//F": 1}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "has a header but no rows"),
        (STAY + "1,yesterday,A,", "'yesterday' cannot be read as a time"),
        (STAY + "1,2015-02,A,", "an event needs at least a day"),
        (STAY + "1,2015-02-01,A,<0.1", "data.value: .* '<0.1'"),
        (STAY + "1,2015-02-01,A,1\xa0234", "data.value: .* holds numbers, but also '1.234'"),
        (STAY + ",2015-02-01,A,", "1 events have no subject or no code"),
        (HEADER + "1,2015-02-01,A,", "data.concepts.admission"),
    ],
)
def test_bad_events(tmp_path, text, message):
    with pytest.raises(StudyError, match=message):
        run_long(tmp_path, text)


@pytest.mark.parametrize(
    ("cells", "last"),
    [(["21.4 mg", "3mg"], 3), (["21,5 MG", "0,25 mg"], 0.25), (["7", "96 %"], 96)],
)
def test_results_that_all_carry_one_unit_are_numbers(tmp_path, cells, last):
    rows = "".join(f'1,2015-02-2{day},A,"{cell}"\n' for day, cell in enumerate(cells))
    assert seen(run_long(tmp_path, STAY + rows, "A", values="last"))[0]["A:last"] == last


@pytest.mark.parametrize("shape", ["{} mg\n1,2015-02-01,A,1 g", "{}/80"])
def test_results_that_one_number_cannot_stand_for_are_refused(tmp_path, shape):
    rows = "".join(f"1,2015-02-01,A,{shape.format(n)}\n" for n in range(100, 120))
    with pytest.raises(StudyError, match=r"data\.value: .* holds numbers, but also"):
        run_long(tmp_path, STAY + rows)


def test_a_few_stages_are_text(tmp_path):
    text = STAY + "1,2015-02-01,A,2A\n1,2015-02-02,A,3B\n1,,CLASS,4C"
    assert seen(run_long(tmp_path, text, ["A", "CLASS*"])) == [{"A": 2, "CLASS//4C": 1}]


def test_events_with_and_without_offsets_cannot_be_ordered(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("id,at,code\n1,2020-01-01 10:00+02:00,A\n1,2020-01-01 09:00,B\n")
    data = {"format": "events", "path": str(path), "subject": "id", "time": "at", "code": "code"}
    with pytest.raises(StudyError, match="some times have a UTC offset"):
        run_data(tmp_path, data, {"outcome": "long_stay"})


def test_rows_that_the_query_removes_are_counted(tmp_path):
    text = "id,day,age,y\n1,2020-01-01,9,0\n2,2020-01-02,17,1\n2,2021-01-02,18,1\n"
    run = run_csv(tmp_path, text, data={"subject": "id", "query": "FROM data WHERE age >= 18"})
    assert run.table("attrition")[["step", "patients", "samples"]][:2].to_numpy().tolist() == [
        ["rows in the files", 2, 3],
        ["returned by `query`", 1, 1],
    ]


def test_a_wide_parquet_table_of_doubles_and_text_equals_its_csv(tmp_path):
    numbers = {f"x{i}": [i + 0.5, None, -9.0, 2.0] for i in range(30)}
    texts = {f"x{i}": [str(i), "NA", "-9", "2"] for i in range(30, 60)}
    table = pd.DataFrame(
        {"day": "2020-01-01", "id": range(4), "y": [0.0, 1.0] * 2} | numbers | texts
    )
    table.to_parquet(tmp_path / "rows.parquet")
    keys, study = {"subject": "id", "missing": [-9]}, {"groups": {"g": {"columns": ["x*"]}}}
    data = {"format": "table", "path": str(tmp_path / "rows.parquet"), "time": "day"} | keys
    found = seen(run_data(tmp_path, data, {"label": "y"}, **study))
    assert found == seen(run_csv(tmp_path, table.to_csv(index=False), data=keys, **study))
    assert [len(row) for row in found] == [60, 0, 0, 60]
    assert (found[0]["x29"], found[0]["x59"]) == (29.5, 59)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/St_Johns", "+05:30", "UTC"])
def test_a_parquet_table_keeps_the_clock_of_its_time_zone(tmp_path, zone):
    clock = pd.to_datetime(["2020-01-01 00:30", "2020-07-01 12:00", "2020-12-31 23:30", None])
    table = pd.DataFrame({"day": clock.tz_localize(zone), "y": [0, 1, 0, 1]})
    table.to_parquet(path := tmp_path / "visits.parquet")
    run = run_data(tmp_path, {"format": "table", "path": str(path), "time": "day"}, {"label": "y"})
    assert list(run.cohort().prediction_time) == list(clock[:3])
