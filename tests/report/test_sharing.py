"""What leaves the hospital: no patient, no small cell, and no name that turns into code."""

import csv
import re

import pandas as pd
import pytest

from ehrdrift.errors import StudyError
from ehrdrift.study.reading import validate_study
from ehrdrift.tables import read_table, write_table
from pdfs import pdf_text
from studies import drifting_table, table_study


@pytest.fixture(scope="module")
def figures(odd):
    return "\n".join(map(pdf_text, odd.output.glob("figures/**/*.pdf")))


def test_no_shareable_file_holds_an_id_or_a_rare_value(odd, figures):
    page = re.sub(r'base64,[^"]+', "", (odd.output / "report.html").read_text())
    shared = "\n".join([page, figures, (odd.output / "summary.json").read_text()])
    ids = set(odd.cohort().subject_id.astype(str))
    assert "770000001" in ids
    assert not ids & set(re.findall(r"\d+", shared.replace(",", "")))
    [rare] = odd.table("description/characteristics").query("level == 'RAREUNIT'").patients
    assert "RAREUNIT" not in shared
    assert f"{len(ids) - rare:,}" not in shared  # the rest, which would give it away
    assert not re.search(r"<td>([1-9]|10)( \([\d.]+%\))?</td>", page)


def test_names_stay_text_in_the_figures(figures):
    for name in (r"$\x$", "=SUM(A1)", "<script>", "_hidden"):
        assert name in figures


def test_no_cell_of_any_table_is_a_formula(odd):
    cells = set()
    for path in odd.output.glob("outcome/**/*.csv"):
        with path.open(newline="", encoding="utf-8") as file:
            cells.update(cell for row in csv.reader(file) for cell in row)
    assert "'=SUM(A1)" in cells
    assert not [cell for cell in cells if re.match(r"[=@\t\r]|[-+](?!\d|inf$)", cell)]


@pytest.mark.parametrize("column", ["feature", "a_new_column"])
def test_a_table_guards_any_column_and_reads_back_the_same(tmp_path, odd_names, column):
    texts = [*odd_names, "'quoted", "-x", "@x", "a\r=1", "\n=1"]
    write_table(pd.DataFrame({column: texts, "n": -1}), path := tmp_path / "table.csv")
    assert "'=SUM(A1)" in path.read_text()
    assert list(read_table(path)[column]) == texts


@pytest.mark.parametrize("name", ["..", "../up", "/tmp/x", "a/b", "a\\b", "x\n", "{x}", "_steps"])
def test_a_task_cannot_be_named_like_a_path(tmp_path, name):
    study = table_study(tmp_path, drifting_table(1), tasks={name: {"label": "y"}})
    with pytest.raises(StudyError, match="cannot name a file"):
        validate_study(study)
