"""Which groups to keep, which stand in for one another, lost feeds, and blame in subgroups."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from ehrdrift.analyses.attribution import fits
from ehrdrift.analyses.attribution.durable import most_durable
from studies import drifting_table, run_study, table_study

NAMES = ["steady", "fragile", "noise"]
FIRST_PERIOD = {"reference": "first_period", "refits": 1}
FOUR_YEARS = (2015, 2016, 2017, 2018)


def attribute(folder, table, names=NAMES, **changes):
    study = {
        "groups": {name: {"columns": [name]} for name in names},
        "models": {"logistic": {}},
        "analyses": {"attribution": {}},
    }
    return run_study(folder, skip=("figures",), **table_study(folder, table, **study | changes))


def answers(run, question):
    return [own for own in run.summary()["tasks"][run.task] if question in own["question"]]


def year(table, number):
    return table[table.day.str.startswith(str(number))]


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    table = drifting_table(3000, FOUR_YEARS)
    return table, attribute(tmp_path_factory.mktemp("broken"), table, **FIRST_PERIOD)


def test_the_broken_group_is_dropped_and_the_gain_is_scikit_learns(broken):
    table, run = broken
    choice, test = run.table("attribution/durable").itertuples()
    assert (choice.period, test.period, test.groups) == ("2017", "2018", "steady")
    first = year(table, 2015)
    full = LogisticRegression().fit(first[NAMES], first.y)
    for row in (choice, test):
        later = year(table, row.period)
        whole = roc_auc_score(later.y, full.decision_function(later[NAMES]))
        assert row.value == pytest.approx(roc_auc_score(later.y, later.steady), abs=1e-6)
        assert row.estimate == pytest.approx(row.value - whole, abs=2e-3)
    [answer] = answers(run, "lasted better")
    assert answer["text"].startswith("Yes: a model without fragile and noise, chosen on 2017,")
    assert answer["facts"]["verdict"] == "better"
    assert set(run.table("attribution/subsets").period) == {"reference", "2018"}


def test_the_choice_never_sees_the_confirming_period(tmp_path, broken):
    table, run = broken
    healthy = drifting_table(3000, FOUR_YEARS, broken_from=2030)
    repaired = pd.concat([table[table.day < "2018"], year(healthy, 2018)])
    other = attribute(tmp_path, repaired, **FIRST_PERIOD)
    before, after = (each.table("attribution/durable") for each in (run, other))
    pd.testing.assert_series_equal(before.iloc[0], after.iloc[0])
    assert after.verdict[1] == "worse"
    assert answers(other, "lasted better")[0]["text"].startswith("No: ")


def test_fewer_groups_win_only_a_near_tie():
    assert most_durable(np.array([0.5, 0.70, 0.72])) == 0b11
    assert most_durable(np.array([0.5, 0.719, 0.72])) == 0b10
    assert most_durable(np.array([0.7195, 0.719, 0.72])) == 0b01


def test_a_large_period_is_sampled_by_label(broken, monkeypatch):
    monkeypatch.setattr(fits, "MOST_TRIAL_ROWS", {1: 100, 0: 200})
    cohort = broken[1].arrays()
    rows = fits._trial_rows(cohort, 2)
    assert (set(cohort.period[rows]), len(rows), cohort.label[rows].sum()) == ({2}, 300, 100)


@pytest.mark.parametrize(
    ("names", "years", "verdict", "words"),
    [
        (NAMES[:2], FOUR_YEARS[:3], "keep_all", "Dropping nothing was best in 2016."),
        (NAMES, FOUR_YEARS[:3], "unconfirmed", "No gain is confirmed: a model without noise"),
        (NAMES, FOUR_YEARS[:2], None, "It takes two periods after the reference"),
    ],
)
def test_without_drift_no_gain_is_claimed(tmp_path, names, years, verdict, words):
    run = attribute(tmp_path, drifting_table(1500, years, broken_from=2030), names)
    [answer] = answers(run, "lasted better")
    assert answer["facts"]["verdict"] == verdict
    assert words in answer["text"]


def test_a_copy_stands_in_and_an_unrelated_useful_group_does_not(tmp_path):
    table = drifting_table(4000, (2015, 2016)).assign(copy=lambda rows: 2 * rows.steady + 1)
    analyses = {"attribution": {"empty_value": 0}}
    run = attribute(tmp_path, table, [*NAMES, "copy"], analyses=analyses)
    pairs = run.table("attribution/interactions").set_index(["first", "second"])
    assert answers(run, "stand in")[0]["facts"]["pairs"] == [["steady", "copy"]]
    assert pairs.overlap["steady", "copy"] == pytest.approx(1, abs=0.02)
    assert pairs.upper["steady", "fragile"] < 0  # diminishing returns alone
    assert pairs.overlap["steady", "fragile"] < 0.1
    assert np.isnan(pairs.overlap["steady", "noise"])


def test_a_dark_feed_costs_what_scikit_learn_says(broken):
    table, run = broken
    first, reference = year(table, 2015), year(table, 2016)
    model = LogisticRegression().fit(first[NAMES], first.y)
    outages = run.table("attribution/outages").set_index(["group", "metric"])
    for name in NAMES:
        risk = model.predict_proba(reference[NAMES].assign(**{name: first[name].mean()}))[:, 1]
        expected = [roc_auc_score(reference.y, risk), reference.y.sum() / risk.sum()]
        assert list(outages.value[name]) == pytest.approx(expected, abs=3e-3)
    assert set(answers(run, "goes dark")[0]["facts"]["harms_auroc"]) == {"steady", "fragile"}
    assert list(outages.verdict["noise"]) == ["stable", "stable"]


def test_a_dark_sequence_is_one_whose_events_never_came(tmp_path):
    table = drifting_table(400).assign(day=lambda rows: pd.to_datetime(rows.day))
    hours = {"ADMIT": 0, "steady": -2, "fragile": -8, "DISCHARGE": 24 + 200 * table.y}
    events = pd.concat(
        table.assign(code=code, day=table.day + pd.to_timedelta(at, "h"), value=table.get(code))
        for code, at in hours.items()
    )

    def run(name, rows):
        rows[["patient", "day", "code", "value"]].to_csv(tmp_path / name, index=False)
        columns = {"subject": "patient", "time": "day", "code": "code", "value": "value"}
        concepts = {"admission": ["ADMIT"], "discharge": ["DISCHARGE"]}
        steps = {"window": "12h", "step": "4h", "values": "mean"}
        return run_study(
            tmp_path,
            data={"format": "events", "path": str(tmp_path / name), "concepts": concepts} | columns,
            tasks={"long": {"outcome": "long_stay"}},
            groups={group: {"codes": [group]} | steps for group in NAMES[:2]},
            analyses=["attribution"],
            train_until=2015,
            bootstraps=20,
            **FIRST_PERIOD,
        ).table("attribution/outages")

    fed = run("fed.csv", events)
    cut = run("cut.csv", events[(events.code != "fragile") | (events.patient < 400)])
    assert list(fed.query("group == 'fragile'").value) == list(cut.full_value.unique())
    assert fed.query("group == 'fragile' and metric == 'auroc'").lower.item() > 0


def test_a_fault_in_a_small_subgroup_is_named_though_not_blamed_overall(tmp_path):
    table = drifting_table(5000, (2015, 2016), broken_from=2030)
    table["site"] = np.where(table.patient % 16 == 0, "small", "large")
    table.loc[(table.site == "small") & (table.day >= "2016"), "fragile"] *= -0.5
    [answer] = answers(attribute(tmp_path, table, NAMES[:2], subgroups=["site", "sex"]), "blame")
    assert answer["facts"]["blamed"] == []
    assert answer["facts"]["blamed_in_subgroups"] == {"fragile": ["site=small"]}
    assert "fragile is blamed for site=small, though not overall" in answer["text"]


def test_models_with_their_own_groups_and_no_auroc_listed(tmp_path):
    models = {
        "one": {"type": "logistic", "groups": ["steady"]},
        "ranks": {"type": "sklearn.svm.LinearSVC", "groups": ["noise", "steady"]},
    }
    analyses = {"attribution": {"metrics": ["oe", "lift"], "subsets_per_job": 1}}
    run = attribute(tmp_path, drifting_table(400), models=models, analyses=analyses, refits=1)
    outages = run.table("attribution/outages").set_index(["model", "group", "metric"]).value
    assert outages["one", "steady", "auroc"] == 0.5
    assert np.isnan(outages["ranks", "steady", "oe"])
    assert [own["model"] for own in answers(run, "lasted better")] == ["ranks"]
    assert set(run.table("attribution/interactions").model) == {"ranks"}


def test_a_named_period_with_too_few_outcomes_confirms_nothing(tmp_path):
    table = drifting_table(1500)
    table.loc[table.day >= "2017", "y"] = 0
    run = attribute(tmp_path, table, analyses={"attribution": {"period": 2017}})
    assert "too few outcomes to be tested in 2017" in answers(run, "lasted better")[0]["text"]
