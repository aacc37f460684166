"""The page stays under 5 MB."""

import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ehrdrift.report import size
from ehrdrift.report.parts import Section, Table
from ehrdrift.report.pictures import Picture
from studies import drifting_table, run_study, table_study


def page(folder, rows_a_year):
    changes = {"models": {"vendor": {"type": "scores", "column": "risk"}}, "analyses": ["decay"]}
    study = table_study(folder, drifting_table(rows_a_year), **changes, bootstraps=20)
    return (run_study(folder, skip=(), **study).output / "report.html").read_text()


def test_the_page_does_not_grow_with_the_rows(tmp_path):
    small, large = (len(page(tmp_path, rows)) for rows in (1_000, 30_000))
    assert large < 1.15 * small < 200_000


def test_a_page_over_the_limit_says_where_its_figures_are(tmp_path, monkeypatch):
    monkeypatch.setattr(size, "MOST_BYTES", 35_000)
    html = page(tmp_path, 1_000)
    assert len(html.encode()) <= 35_000
    assert "AUROC over time. Axes" in html
    places = re.findall(r"It is at (\S+)\.<", html)
    assert len(places) + html.count("<img") == 3
    assert places
    assert all(list(tmp_path.glob(f"*/{place}")) for place in places)


@pytest.mark.parametrize(("tables", "kept"), [(3, 3), (9, 4)])
def test_the_largest_folded_tables_go_before_anything_in_view(tmp_path, tables, kept):
    Image.fromarray(np.zeros((9, 9), np.uint8)).save(tmp_path / "figure.png")
    large = Table("large", ["a"], [["x" * 1_000]] * 1_000, folded=True)
    small, in_view = replace(large, rows=[["x"]]), replace(large, rows=[["y"]], folded=False)
    exhibits = [*[large] * tables, small, in_view, Picture(tmp_path / "figure.png", "")]
    html = size.within_limit(repr, [Section("heading", {}, exhibits)])
    assert len(html) < 5_000_000
    assert html.count("Left out") == tables - kept
    assert all(part in html for part in ("[['x']]", "[['y']]", "Picture("))
