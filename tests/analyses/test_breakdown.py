"""Table 1 by period, outcome and site: its numbers, and what the report shows of them."""

import re

import numpy as np
import pandas as pd
import pytest

from ehrdrift.analyses.description.variables import Variable
from ehrdrift.errors import StudyError
from hospitals import frame, stay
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
    assert f"2015 1,500 {first.y.sum():.0f} ({first.y.mean():.1%})" in shown["period"]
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


def test_a_rare_value_hides_its_characteristic_and_a_rare_site_its_tables(tmp_path):
    table = visits(400)
    table.loc[:2, ["sex", "site"]] = "seldom"
    table.loc[:2, "age"] = np.nan
    run = describe(tmp_path, table)
    shown = folded(run)
    assert "seldom" not in (run.output / "report.html").read_text()
    assert "age, mean (SD)" in shown["period"]
    assert not re.search("sex:|age:", shown["period"])
    assert shown["site"].startswith("Hidden")
    assert shown["period and site"].startswith("Hidden")


def test_a_period_hidden_in_the_table_of_periods_is_not_given_away(tmp_path):
    table = visits(400)
    table.loc[table.query("day >= '2017' and y == 1").index[4:], "y"] = 0
    shown = folded(describe(tmp_path, table))
    assert "Outcome:" not in shown["period"]
    assert shown["period and outcome"].startswith("Hidden")
    assert "sex: F" in shown["outcome"]


def test_a_site_that_nearly_is_a_period_cannot_be_subtracted_from_it(tmp_path):
    table = drifting_table(400, (2015, 2016))
    table["site"] = np.where(table.index < 420, "old", "new")
    table.loc[400:419, "sex"] = ["F"] * 3 + ["M"] * 17
    shown = folded(describe(tmp_path, table, ["period", "site"]))
    assert "site: old" in shown["period and site"]
    assert "sex: F" not in shown["period"] or "sex: F" not in shown["site"]


def test_an_entry_may_also_be_described_and_there_may_be_none(tmp_path):
    found = describe(tmp_path, visits(200), ["sex", "period", "sex"]).table("description/breakdown")
    assert not found.duplicated(["by", "stratum", "characteristic", "level"]).any()
    assert not folded(describe(tmp_path, visits(200), []))


@pytest.mark.parametrize(("entry", "words"), [("age", "the most is 30"), ("sight", "sight")])
def test_a_bad_entry_names_the_key(tmp_path, entry, words):
    with pytest.raises(StudyError, match=f"describe_by: .*{words}"):
        describe(tmp_path, visits(100), [entry])


@pytest.mark.parametrize("open_stays", [0, 3])
def test_stays_do_not_give_away_the_samples_that_table_1_hides(tmp_path, open_stays):
    """With 30 positive samples known, the total less the negatives would be the few unknown."""
    events = [event for who in range(60) for event in stay(who, "2020-03-01 10:00", "2020-03-04")]
    events += [(who, "2020-03-03 12:00", "FALL") for who in range(30)]
    for who in range(open_stays):
        events += stay(100 + who, "2020-12-29 12:00", "2021-01-09")
    frame(events).to_parquet(tmp_path / "events.parquet")
    run = run_study(
        tmp_path,
        data={"format": "meds", "path": str(tmp_path / "events.parquet"), "covers": [2019, 2020]},
        tasks={"fall": {"outcome": {"codes": ["FALL"]}, "every": "1d", "within": "1d"}},
        analyses={},
    )
    positive = run.table("description/breakdown").query("stratum == 'yes' or level == 'yes'")
    assert set(positive.n) == {30}
    assert set(positive.shareable) == {not open_stays}


def test_ages_stay_numbers_beside_many_that_are_capped():
    age = Variable.of_values("age", pd.Series([*map(str, range(60, 90)), *["> 89"] * 10]))
    assert (age.levels, np.nanmean(age.numbers)) == (["> 89"], 74.5)
