"""Every fault in a study file gives one short line with the key, the value and the fix."""

import pytest

from ehrdrift.errors import StudyError
from ehrdrift.study.data import TableData
from ehrdrift.study.reading import read_study, validate_study

VALID = {
    "data": "{format: meds, path: x}",
    "tasks": "{t: {outcome: death}}",
    "groups": "{g: {codes: A}}",
}


def read(folder, line):
    key, _, value = line.partition(": ")
    path = folder / "study.yaml"
    path.write_text("\n".join(f"{k}: {v}" for k, v in (VALID | {key: value}).items()))
    return read_study([path])


MEDS, TASK, GROUP = "data: {format: meds, path: x, %s}", "tasks: {t: {%s}}", "groups: {g: {%s}}"
FAULTS = {
    "bootstrap: 5": "unknown key 'bootstrap'. Did you mean 'bootstraps'?",
    "seed: x": "seed: found 'x'. Give a whole number.",
    "data: x.csv": "data: found 'x.csv' where keys belong",
    "data: {path: x}": "data: the key 'format' is required",
    "data: {format: tabel}": "data.format: 'tabel' is unknown. Did you mean 'table'?",
    "data: {format: meds}": "data.path: this key is required",
    "data: {format: meds, path: [a, b]}": "data.path: found ['a', 'b']. Give one piece of text",
    "data: {format: table, path: x, time: []}": "data.time: found []. Give at least 1.",
    "data: {format: table, path: x, time: t}": "tasks.t: with `format: table`, use `label`",
    MEDS % "covers: 2015": "data.covers: found 2015. Write it as [first day, last day]",
    MEDS % "covers: [2015, 2014]": "data: `covers` ends before it starts",
    MEDS % "concepts: {admision: A}": "data.concepts: unknown concept 'admision'. Did you mean",
    MEDS % "shards: 0": "data.shards: Input should be greater than 0, but found 0",
    "tasks: {}": "tasks: found {}. Give at least 1.",
    "tasks: {a/b: {outcome: death}}": "tasks.a/b: 'a/b' cannot name a file",
    TASK % "outcom: death": "tasks.t: a task needs `label`",
    TASK % "outcome: deaht": "tasks.t: 'deaht' is not an outcome. Did you mean 'death'?",
    TASK % "outcome: [A, B]": "tasks.t: '['A', 'B']' is not an outcome",
    TASK % "outcome: {code: A}": "tasks.t.outcome: unknown key 'code'. Did you mean 'codes'?",
    TASK % "outcome: {codes: []}": "tasks.t.outcome.codes: found []. Give at least 1.",
    TASK % "outcome: death, within: 30": "tasks.t.within: '30' is not a duration. Write it like",
    TASK % "outcome: death, at: dischage": "tasks.t.at: 'dischage' is unknown. Did you mean",
    TASK % "outcome: death, at: discharge": "tasks.t: the outcome window is empty",
    TASK % "outcome: death, at_least: 3d": "tasks.t: `at_least` belongs to long_stay",
    TASK % "outcome: long_stay, at: 8d": "tasks.t: the stay is already long",
    TASK % "outcome: death, min_age: 9, max_age: 1": "tasks.t: `min_age` is above `max_age`",
    TASK % "label: y, positive: a, negative: A": "tasks.t: 'a' is both positive and negative",
    GROUP % "": "groups.g: give `columns` or `code_columns`",
    GROUP % "codes: A, window: 0d": "groups.g: the window is empty",
    GROUP % "codes: A, window: 3m": "groups.g.window: '3m' is not a duration",
    GROUP % "codes: A, values: [maxi]": "groups.g.values.0: 'maxi' is unknown. Did you mean 'max'",
    GROUP % "codes: A, values: maxi": "groups.g.values: 'maxi' is unknown. Did you mean 'max'",
    "periods: yearly": "periods: 'yearly' is not a kind of period. Did you mean 'year'?",
    "periods: {years: 1, stays: 5}": "periods: give exactly one of",
    "train_until: 2015-13": "train_until: '2015-13' is not a date. Write it like",
}


@pytest.mark.parametrize("line", FAULTS)
def test_faults(tmp_path, line):
    with pytest.raises(StudyError) as raised:
        read(tmp_path, line)
    [message] = str(raised.value).splitlines()
    assert message.startswith(FAULTS[line])


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "is not a study file"), ("a: [", "line 1"), ("a: 1\na: 2", "'a' is given twice")],
)
def test_unreadable_yaml(tmp_path, text, message):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(StudyError, match=message):
        read_study([tmp_path / "study.yaml"])


def merged(folder, *texts):
    files = [folder / f"{number}.yaml" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text + "\nanalyses: {}")
    return read_study(files)


WHOLE = "data: {format: table, time: day, path: %s}\ntasks: {t: {label: y}}"


@pytest.mark.parametrize("other", ["west.csv", "east.csv, query: FROM data LIMIT 9"])
def test_whole_studies_on_different_data_are_not_merged(tmp_path, other):
    with pytest.raises(StudyError, match=r"0\.yaml' and '.*2\.yaml' are each a whole study"):
        merged(tmp_path, WHOLE % "east.csv", "seed: 1", WHOLE % other)


def test_a_variant_may_change_the_path_or_repeat_the_study(tmp_path):
    assert merged(tmp_path, WHOLE % "east.csv", "data: {path: west.csv}").data.path == "west.csv"
    assert merged(tmp_path, WHOLE % "east.csv", WHOLE % "./east.csv" + "\nseed: 1").seed == 1


def test_codes_are_read_as_typed(tmp_path):
    study = read(tmp_path, GROUP % "codes: [250.00, 0123, No, 1e3, 12:30], values: ")
    assert study.groups["g"].codes == ("250.00", "0123", "No", "1e3", "12:30")


def test_decimals_stay_numbers_for_models(tmp_path):
    study = read(tmp_path, "models: {logistic: {params: {C: 0.10}}}")
    assert study.model_dump(mode="json")["models"]["logistic"]["params"] == {"C": 0.1}


@pytest.mark.parametrize("named", ["'wards.csv'", '"wards.csv"', "wards.csv", "read_csv('ward*')"])
def test_a_file_that_the_query_names_is_watched(tmp_path, monkeypatch, named):
    monkeypatch.chdir(tmp_path)
    for name in ("wards.csv", "other.csv"):
        (tmp_path / name).touch()
    query = f"FROM data JOIN {named} USING (ward) WHERE data.code != '*'"
    data = TableData(format="table", path="x", time="day", query=query)
    assert [file.name for file in data.queried_files()] == ["wards.csv"]


def test_more_replicates_of_subsets_than_fit_in_memory_are_refused():
    study = {"data": {"format": "simulated"}, "tasks": {"t": {"outcome": "death"}}}
    study["groups"] = {f"g{n}": {"codes": "A"} for n in range(12)}
    assert validate_study(study | {"bootstraps": 12_000})
    with pytest.raises(StudyError, match=r"with 12 groups, the most that fit in memory is 12,207"):
        validate_study(study | {"bootstraps": 13_000})
