"""The page and the summary: what they say, on clear cases and on awkward ones."""

import re
from html import unescape

import pytest
from matplotlib.figure import Figure

from studies import drifting_table, run_study, table_study

GIVEN = {"vendor": {"type": "scores", "column": "risk"}}


def report(folder, table, skip=(), **changes):
    study = table_study(folder, table, **{"models": {"logistic": {}}} | changes)
    return run_study(folder, skip=skip, **study)


def answer(run, question, model=None):
    [found] = (
        own
        for own in run.summary()["tasks"][run.task]
        if question in own["question"] and model in (None, own["model"])
    )
    return found


def page(run):
    return re.sub(r'base64,[^"]+', "", (run.output / "report.html").read_text())


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    table = drifting_table(3000).assign(points=lambda rows: 10 * rows.risk)
    table["sex"] = table.sex.map({"F": "<script>", "M": "=SUM(A1)"})
    categories = {"steady": r"<script>$\frac$", "fragile": "=SUM(A1)", "noise": None}
    return report(
        tmp_path_factory.mktemp("broken"),
        table,
        groups={name: {"columns": [name], "category": kind} for name, kind in categories.items()},
        models={"logistic": {}, "vendor": {"type": "scores", "column": "points"}},
        subgroups=["sex"],
        describe=["sex"],
        analyses={"decay": {}, "attribution": {"empty_value": 0}, "retraining": {}},
    )


def test_the_answers_carry_the_numbers_of_the_tables(broken):
    verdicts = broken.table("decay/verdicts").set_index(["model", "metric", "subgroup", "period"])
    row = verdicts.loc["logistic", "auroc", "all", "2017"]
    found = answer(broken, "discrimination", "logistic")
    assert found["text"].startswith(
        f"Yes. AUROC was {row.reference_value:.3f} in the reference and {row.value:.3f} in 2017: "
        f"a decay of {row.estimate:.3f} ({row.lower:.3f} to {row.upper:.3f})."
    )
    assert found["facts"]["decayed_in"] == ["2017"]
    assert found["text"] in page(broken)
    assert answer(broken, "to blame")["facts"]["blamed"] == ["fragile"]
    assert "mapped them to risks" in answer(broken, "calibration", "vendor")["text"]


def headlines(run):
    return [own for own in run.summary()["tasks"][run.task] if own["headline"]]


def test_three_answers_open_the_report_and_the_decayed_model_sets_the_tone(broken):
    decayed, why, action = headlines(broken)
    assert [own["tone"] for own in (decayed, why, action)] == ["decayed", "neutral", "neutral"]
    assert decayed["facts"]["verdicts"] == {"logistic": "decayed", "vendor": "unclear"}
    assert decayed["text"].startswith("logistic: Yes. In 2017, its ranking of patients is worse")
    assert why["text"].splitlines() == [
        "logistic: The data in fragile is blamed for a worse AUROC in 2017.",
        "vendor: No overall decay is shown.",
    ]
    assert "No update is yet shown to repair it" in action["text"].splitlines()[0]
    assert page(broken).partition("<nav")[0].count("<dt>") == 3


def test_a_model_that_has_recovered_is_not_called_decayed(tmp_path):
    table = drifting_table(3000, broken_from=2018)
    table["risk"] = table.risk.mask(table.day.str.startswith("2016"), table.risk / 3)
    run = report(tmp_path, table, skip=("figures",), models=GIVEN, analyses=["decay"])
    assert "decayed" not in [own["tone"] for own in headlines(run)]
    assert "It was decayed in an earlier period." in headlines(run)[0]["text"]


def test_no_update_is_advised_on_what_may_be_successful_treatment(tmp_path):
    changes = {"analyses": ["decay"], "models": {"logistic": {"live_from": 2017}}}
    decayed, why, action = headlines(report(tmp_path, drifting_table(), ("figures",), **changes))
    assert decayed["tone"] == "decayed"
    assert why["text"].startswith("It could be successful treatment")
    assert action["text"].startswith("Do not change the model on this alone")


def test_the_methods_follow_the_study_file(broken):
    methods = page(broken).partition('id="methods"')[2]
    assert "The models are logistic and vendor (given scores)." in methods
    assert "fitted 2 times" in methods
    assert "100 bootstrap replicates of patients" in methods
    assert "screened" not in methods  # the study has no diagnosis


def test_reassuring_answers_state_their_limits(broken):
    assert "checks only the total" in answer(broken, "calibration", "logistic")["text"]
    assert "No update is yet shown to repair" in answer(broken, "updated now", "logistic")["text"]


def test_noise_is_not_said_to_carry_the_model_whatever_the_empty_value(broken):
    assert answer(broken, "carries")["text"].endswith("No gain is shown from noise.")


def test_values_are_escaped_and_every_figure_is_inside_the_page(broken):
    html = page(broken)
    assert "<script" not in html
    assert "sex: &lt;script&gt;" in html
    assert "sex: =SUM(A1)" in html
    pictures = list(broken.output.glob("figures/**/*.png"))
    assert html.count("<img") == len(pictures) >= 10
    assert all(picture.with_suffix(".pdf").exists() for picture in pictures)
    assert "simulated" not in html


def without_outcomes(table, year):
    table.loc[table.index[table.day.str.startswith(year) & (table.y == 1)][5:], "y"] = 0
    return table


ONE_LATER = (2015, 2016)
AWKWARD = {
    "few outcomes after the reference": (
        without_outcomes(drifting_table(400), "2017"),
        {"reference": "first_period", "refits": 1},
        {"discrimination": "The data cannot tell. A verdict needs", "blame": "cannot tell"},
    ),
    "few outcomes later": (
        without_outcomes(drifting_table(400), "2017"),
        {"subgroups": ["sex"]},
        {"discrimination": "outcome to judge the 1 period after 2016", "retraining": "cannot be"},
    ),
    "nothing after the reference": (
        drifting_table(400, ONE_LATER),
        {"reference": "first_period"},
        {"discrimination": "no period follows the reference", "carries": "largest clear gains"},
    ),
    "given scores alone": (
        drifting_table(400).assign(risk=lambda rows: rows.risk.mask(rows.patient > 1196)),
        {"models": GIVEN, "metrics": ["brier"]},
        {"blame": "given scores", "not scored": "a few samples in later"},
    ),
    "no updating policy": (
        drifting_table(400, ONE_LATER),
        {"analyses": {"retraining": {"policies": ["never"]}}},
        {"retraining": "names no policy"},
    ),
    "months, and no judged metric listed": (
        drifting_table(900, ONE_LATER),
        {"periods": "month", "train_until": 2015, "metrics": ["brier"]},
        {"discrimination": "in 2016-12", "updated now": "2016-12"},
    ),
    "nine patients": (drifting_table(3), {"analyses": {}}, {"what data": "Fewer than 11"}),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_studies_end_in_a_true_answer(tmp_path, case):
    table, changes, expected = AWKWARD[case]
    run = report(tmp_path, table, **changes)
    for question, words in expected.items():
        assert words in answer(run, question)["text"]
    assert len(headlines(run)) == 3
    assert not re.search(r"\b(nan|None(?! is)|inf)\b", page(run))


def test_simulated_data_is_marked_everywhere(tmp_path, monkeypatch):
    titles = []
    monkeypatch.setattr(
        Figure, "savefig", lambda self, *_, **__: titles.append(self.get_suptitle())
    )
    run = run_study(
        tmp_path,
        skip=(),
        data={
            "format": "simulated",
            "start": 2010,
            "end": 2012,
            "stays_per_year": 500,
            "inpatient_detail": False,
        },
        tasks={f"over{n}": {"outcome": "long_stay", "at_least": f"{n}d"} for n in (3, 5)},
        groups={"vitals": {"codes": ["VITAL//*"], "window": "3d", "values": ["last"]}},
        models={"logistic": {}},
        refits=2,
        bootstraps=20,
    )
    assert "simulated data" in page(run)
    assert run.summary()["simulated"]
    assert list(run.summary()["tasks"]) == ["over3", "over5"]
    assert {title.endswith("(simulated data)") for title in titles} == {True}
    tables = [path.read_text().splitlines() for path in run.output.glob("over*/**/*.csv")]
    assert {row.rpartition(",")[2] for rows in tables for row in rows[1:]} == {"simulated"}


def test_several_tasks_open_with_a_row_for_the_gravest_model_of_each(five_tasks, broken):
    [table] = re.findall(r'<table class="prose glance">.*?</table>', page(five_tasks), re.S)
    rows = [re.findall(r">([^<>\n]+)</(?:a|span|td)>", row) for row in table.split("<tr")[2:]]
    assert [row[0] for row in rows] == list(five_tasks.plan.study.tasks)
    verdicts = five_tasks.table("decay/verdicts").set_index(
        ["model", "metric", "subgroup", "period"]
    )
    auroc = verdicts.loc["logistic", "auroc", "all", "2017"]
    _, model, decayed, why, action = map(unescape, rows[0])
    assert decayed.startswith(
        f"Yes. In 2017, AUROC {auroc.value:.3f}, from {auroc.reference_value:.3f}"
    )
    assert (model, why) == ("logistic", "The data in fragile is blamed.")
    assert action == "Review the model's use."
    assert rows[1][2].startswith("The data cannot tell.")
    assert (rows[1][1], rows[1][3]) == ("vendor", "No overall decay is shown.")
    assert "it performs poorly" in rows[1][4]  # its risks are those of a commoner outcome
    assert '<table class="prose glance">' not in page(broken)


def test_a_few_days_of_a_new_year_do_not_blur_the_headline(tmp_path):
    table = drifting_table(3000, range(2015, 2019)).query("day < '2018-01-09'")
    run = report(tmp_path, table, skip=("figures",), analyses=["decay"])
    last = run.table("decay/verdicts").query("metric == 'auroc'").iloc[-1]
    assert (last.verdict, last.value > 0) == ("unclear", True)
    found = answer(run, "discrimination")
    assert (found["facts"]["period"], found["tone"]) == ("2017", "decayed")
