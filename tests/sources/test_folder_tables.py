import gzip
from datetime import datetime

import pandas as pd
import pytest

from ehrdrift.errors import StudyError
from ehrdrift.sources.folder_tables import Folder
from ehrdrift.sql import connect
from ehrdrift.study.file_formats import FileFormat

HUGE_ID = 2**62 + 1


def read(files, optional=(), keys=None, **columns):
    with connect() as db:
        folder = Folder(db, {"table": files}, FileFormat(**keys or {}))
        return db.execute(f"FROM {folder.scan('table', columns, optional)}").fetchall()


def written(folder, text, name="table.csv"):
    content = text if isinstance(text, bytes) else text.encode()
    (folder / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    return [folder / name]


@pytest.mark.parametrize(
    ("kind", "cell", "expected"),
    [
        ("BIGINT", f"-{HUGE_ID}", -HUGE_ID),
        ("BIGINT", f"{HUGE_ID}.0", HUGE_ID),
        ("BIGINT", "NA", None),
        ("VARCHAR", "00845  ", "00845"),
        ("VARCHAR", "NA", "NA"),
        ("VARCHAR", "NULL", None),
        ("DOUBLE", " 1e-3", 0.001),
        ("DOUBLE", "NaN", None),
        ("TIMESTAMP", "2020-01-31", datetime(2020, 1, 31)),
        ("TIMESTAMP", "2020-01-31 14:05", datetime(2020, 1, 31, 14, 5)),
        ("TIMESTAMP", "2020-01-31T14:05:00.5Z", datetime(2020, 1, 31, 14, 5, 0, 500_000)),
        ("TIMESTAMP", "2020-01-31 00:00:00-05:00", datetime(2020, 1, 31)),
        ("TIMESTAMP", "2020-01-31 01:05 PM", datetime(2020, 1, 31, 13, 5)),
        ("TIMESTAMP", "20200131", datetime(2020, 1, 31)),
        ("TIMESTAMP", "31JAN2020", datetime(2020, 1, 31)),
        ("BIGINT", "1e+05", 100_000),
        ("BIGINT", "2.5e+09", 2_500_000_000),
    ],
)
def test_cells(tmp_path, kind, cell, expected):
    assert read(written(tmp_path, f"row, Cell \n1,{cell}\n"), cell=kind) == [(expected,)]


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("BIGINT", "1.5"),
        ("BIGINT", "4.61169E+18"),
        ("BIGINT", "1.23457e+06"),
        ("BIGINT", "9" * 20),
        ("DOUBLE", "<0.1"),
        ("DOUBLE", "inf"),
        ("TIMESTAMP", "03/04/20"),
        ("TIMESTAMP", "2020-02-31 01:05:00"),
    ],
)
def test_an_unreadable_cell_is_named_without_its_row(tmp_path, kind, cell):
    with pytest.raises(StudyError) as error:
        read(written(tmp_path, f"name,cell\nSmith,{cell}\n"), cell=kind)
    assert all(f"'{name}'" in str(error.value) for name in ("cell", tmp_path / "table.csv", cell))
    assert "Smith" not in str(error.value)


def test_parts_may_differ_in_format_and_order_and_be_empty(tmp_path):
    pd.DataFrame({"ID": [3.0, None], "x": [7, 8]}).to_parquet(tmp_path / "c.parquet")
    files = [
        *written(tmp_path, 'id,x,note\n1,"a, ""b""",n\n', "a.csv"),
        *written(tmp_path, "x\tid\n007\t2\n", "b.tsv.gz"),
        tmp_path / "c.parquet",
        *written(tmp_path, "", "d.csv.gz"),
        *written(tmp_path, "id,x\n", "e.csv"),
    ]
    rows = read(files, ["note"], id="BIGINT", x="VARCHAR", note="VARCHAR")
    assert sorted(rows, key=lambda row: row[0] or 4) == [
        (1, 'a, "b"', "n"),
        (2, "007", None),
        (3, "7", None),
        (None, "8", None),
    ]
    assert read(files[3:4], id="BIGINT") == []


def test_an_id_that_went_through_a_float_is_refused(tmp_path):
    pd.DataFrame({"id": [float(2**53 + 2)]}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(StudyError, match="not a whole number"):
        read([tmp_path / "a.parquet"], id="BIGINT")


def test_an_absent_column_is_named(tmp_path):
    with pytest.raises(StudyError, match=r"(?s)has no column 'time'.*table\.csv"):
        read(written(tmp_path, "id,x\n1,2\n"), id="BIGINT", time="TIMESTAMP")


@pytest.mark.parametrize(
    ("line", "cause"), [(b"2,Smith,3", "line 30,002 has 3"), (b"2,Smith\xe9", "`encoding`")]
)
def test_a_broken_line_is_located_but_not_quoted(tmp_path, line, cause):
    files = written(tmp_path, b"id,name\n" + b"1,a\n" * 30_000 + line + b"\n")
    with pytest.raises(StudyError, match=f"table.csv.*{cause}") as error:
        read(files, id="BIGINT", name="VARCHAR")
    assert "Smith" not in str(error.value)


def test_the_keys_of_flat_files_apply(tmp_path):
    text = "Export\nid;day;x;name\n1;03.04.2020;1,5;Süd\n-9;;-9;\n".encode("cp1252")
    keys = {"encoding": "windows-1252", "time_format": "%d.%m.%Y", "missing": -9}
    kinds = {"id": "BIGINT", "day": "TIMESTAMP", "x": "DOUBLE", "name": "VARCHAR"}
    rows = read(written(tmp_path, text), keys=keys, **kinds)
    assert rows == [(1, datetime(2020, 4, 3), 1.5, "Süd"), (None, None, None, None)]


def test_a_download_that_was_cut_short_is_refused(tmp_path):
    [file] = written(tmp_path, "id\n" + "".join(f"{n}\n" for n in range(200_000)), "a.csv.gz")
    file.write_bytes(file.read_bytes()[:200_000])
    with pytest.raises(StudyError, match=r"a\.csv\.gz"):
        read([file], id="BIGINT")
