"""Table 1 by period, outcome and site: its numbers, and what the report shows of them."""

import re

import numpy as np
import pandas as pd
import pytest

from ehrdrift.analyses.description.variables import Variable
from ehrdrift.errors import StudyError
from studies import drifting_table, run_study, table_study

BY_ALL = ["period", "outcome", "site"]


def visits(rows_a_year=1500):
    table, rng = drifting_table(rows_a_year), np.random.default_rng(1)
    return table.assign(
        patient=table.patient % (2 * rows_a_year + 7) // 2,
        site=rng.choice(["2", "10", "=A"], len(table)),
        age=rng.integers(18, 90, len(table)),
    )


def describe(folder, table, describe_by=BY_ALL, **changes):
    study = table_study(folder, table, analyses={}, describe_by=describe_by, **changes)
    return run_study(folder, skip=(), **study)


def folded(run):
    """The text of each folded table, by what it is divided by."""
    page = (run.output / "report.html").read_text()
    found = re.findall(r"<summary>Who is in \w+, by (.*?)</summary>(.*?)</details>", page, re.S)
    return {by: " ".join(re.sub("<.*?>", " ", html).split()) for by, html in found}


def test_the_numbers_are_those_of_a_groupby(tmp_path):
    table = visits()
    table = table.assign(y=table.y.mask(table.index % 9 == 0), age=table.age.mask(table.noise > 1))
    run = describe(tmp_path, table)
    table["period"] = table.day.str[:4]
    table["Outcome"] = table.y.map({1: "yes", 0: "no"}).fillna("unknown")
    found = run.table("description/breakdown")
    splits = {"period": ["period"], "outcome": ["Outcome"], "site": ["site"]}
    for by, keys in (splits | {"period+outcome": ["period", "Outcome"]}).items():
        rows = found[found.by == by].set_index(["stratum", "outcome"][: len(keys)]).sort_index()
        strata = table.groupby(keys)
        sizes = rows.query("characteristic == 'Size'")
        assert sizes.n.to_dict() == strata.size().to_dict()
        assert sizes.patients.to_dict() == strata.patient.nunique().to_dict()
        ages = rows[rows["mean"].notna()][["n", "mean", "sd"]]
        np.testing.assert_allclose(ages, strata.age.agg(["count", "mean", "std"]))
        for name in ["sex", "site"] if by == "period" else ["sex"]:
            levels = rows[rows.characteristic == name].set_index("level", append=True)
            assert levels.n.to_dict() == strata[name].value_counts().to_dict()
            shares = strata[name].value_counts(normalize=True).to_dict()
            assert levels.share.to_dict() == pytest.approx(shares)
        if "Outcome" not in keys:
            rates = rows.query("characteristic == 'Outcome' and level == 'yes'").share
            assert rates.to_dict() == pytest.approx(strata.y.mean().to_dict())
    assert list(found.query("by == 'site'").stratum.unique()) == ["2", "10", "=A"]
    assert set(found.counted) == {"samples"}

    shown, first = folded(run), table[table.period == "2015"]
    assert list(shown) == ["period", "period and site", "outcome", "site", "period and outcome"]
    assert (first.y.sum(), first.y.count()) == (311, 1333)
    assert f"2015 1,500 310 ({310 / 1330:.1%})" in shown["period"]
    assert f"{first.age.mean():.1f} ({first.age.std():.1f})" in shown["period"]


def test_repeated_predictions_count_stays(tmp_path):
    run = run_study(
        tmp_path,
        skip=(),
        data={"format": "simulated", "end": 2011, "stays_per_year": 400, "sites": 2},
        tasks={"death": {"outcome": "death", "every": "12h", "within": "1d"}},
        groups={},
        analyses={},
        describe_by=BY_ALL,
    )
    stays = run.cohort().groupby(["subject_id", "stay_start"])
    stays = stays.agg({"period": "first", "label": "max"})
    found = run.table("description/breakdown").query("by == 'period'").set_index("stratum")
    assert set(found.counted) == {"stays"}
    assert found.query("characteristic == 'Size'").n.to_dict() == dict(stays.period.value_counts())
    assert list(found.query("level == 'yes'").n) == list(stays.groupby("period").label.sum())
    assert set(found.query("characteristic == 'site'").level) == {"1", "2"}
    assert "counts stays, not samples" in folded(run)["period"]


def test_a_rare_value_or_site_is_not_named_and_a_small_cell_is_hidden_alone(tmp_path):
    table = visits(400)
    table.loc[:2, ["sex", "site"]] = "seldom"
    table.loc[table.query("day >= '2017' and y == 1").index[4:], "y"] = 0
    run = describe(tmp_path, table)
    assert "seldom" not in (run.output / "report.html").read_text()
    assert re.search(r"sex: F .* 2016 400 \d+ .* 2017 400 none or few \d+", folded(run)["period"])


def test_an_entry_may_also_be_described_and_there_may_be_none(tmp_path):
    found = describe(tmp_path, visits(200), ["sex", "period", "sex"]).table("description/breakdown")
    assert not found.duplicated(["by", "stratum", "characteristic", "level"]).any()
    assert not folded(describe(tmp_path, visits(200), []))


@pytest.mark.parametrize(("entry", "words"), [("age", "the most is 30"), ("sight", "sight")])
def test_a_bad_entry_names_the_key(tmp_path, entry, words):
    with pytest.raises(StudyError, match=f"describe_by: .*{words}"):
        describe(tmp_path, visits(100), [entry])


def test_ages_stay_numbers_beside_many_that_are_capped():
    age = Variable.of_values("age", pd.Series([*map(str, range(60, 90)), *["> 89"] * 10]))
    assert (age.levels, np.nanmean(age.numbers)) == (["> 89"], 74.5)
