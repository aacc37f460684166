"""No count of under 11 patients is shown, or left to be had by subtraction."""

import re

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from ehrdrift.report.small_cells import hidden_parts
from studies import drifting_table, run_study, table_study


def rows_shown(folder, table, **changes):
    run = run_study(folder, skip=(), **table_study(folder, table, analyses={}, **changes))
    rows = re.findall(r'<th scope="row">(.*?)</th>(.*)', (run.output / "report.html").read_text())
    return {name: re.findall(r"<td>(.*?)</td>", cells) for name, cells in rows}


@settings(max_examples=200)
@given(st.lists(st.integers(0, 30), min_size=1, max_size=6))
def test_the_hidden_remainder_is_never_one_part_or_small(counts):
    parts = pd.Series(counts)
    hidden = hidden_parts(parts)
    assert not parts[~hidden].between(1, 10).any()
    assert hidden.any() == parts.between(1, 10).any()
    if hidden.any() and parts[~hidden].any():
        assert hidden.sum() > 1
        assert parts[hidden].sum() > 10


def test_a_rare_value_is_not_named_and_takes_another_with_it(tmp_path):
    table = drifting_table(100).assign(sex=["F"] * 200 + ["M"] * 97 + ["rare"] * 3)
    table.loc[:2, "steady"] = np.nan
    rows = rows_shown(tmp_path, table, describe=["sex", "steady"])
    assert [name for name in rows if re.match("sex|steady[,:]", name)] == [
        *("sex: F", "sex: other", "steady, mean (SD)", "steady: other")
    ]


def test_few_outcomes_cannot_be_had_from_the_labelled_less_those_without(tmp_path):
    table = drifting_table(100).assign(y=[1] * 4 + [0] * 276 + [None] * 20)
    rows = rows_shown(tmp_path, table)
    assert not {"Outcome: yes", "Outcome: no"} & rows.keys()
    assert rows["2015 (training)"][2] == "hidden"


def test_few_labels_in_a_period_are_hidden_with_those_of_another(tmp_path):
    table = drifting_table(200)
    table["y"] = table.y.mask(table.patient >= 404)
    rows = rows_shown(tmp_path, table)
    labelled = [rows[period][1] for period in ("2015 (training)", "2016", "2017")]
    assert labelled == ["hidden", "200", "hidden"]


def test_a_small_step_hides_the_total_before_it(tmp_path):
    table = drifting_table(100)
    table.loc[:2, "day"] = "2014-06-01"
    rows = rows_shown(tmp_path, table, train_from=2015)
    assert rows["from 2015-01-01"] == ["hidden", "297", "297"]
    assert "300" not in str(rows)


def test_a_small_remainder_hides_the_step_that_left_it(tmp_path):
    table = drifting_table(100)
    table.loc[:2, "day"] = "2018-06-01"
    assert rows_shown(tmp_path, table, train_from=2018)["from 2018-01-01"] == ["hidden"] * 3


def test_a_large_total_before_a_small_step_is_rounded(tmp_path):
    table = drifting_table(410)
    table.loc[:2, "day"] = "2014-06-01"
    rows = rows_shown(tmp_path, table, train_from=2015)
    assert rows["rows in the table"] == ["", "about 1,200", "about 1,200"]
