"""Finding the files that a study names."""

import json

import pytest

from ehrdrift.errors import StudyError
from ehrdrift.study.builtin import omop
from ehrdrift.study.files import export_tables, meds_dictionary, parquet_files


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_linked_folders_are_followed_and_read_once(tmp_path):
    make(tmp_path, "a [1]/train/0.parquet", "a [1]/.cache/0.parquet", "elsewhere/0.parquet")
    for link, target in {"held": "elsewhere", "train/again": "elsewhere"}.items():
        (tmp_path / "a [1]" / link).symlink_to(tmp_path / target)
    found = parquet_files(str(tmp_path / "a [1]"), "data.path")
    assert [file.parent.name for file in found] == ["held", "train"]


def tables(folder, *ignore):
    found = export_tables(str(folder), omop, ignore)
    return {name: [f.relative_to(folder).as_posix() for f in own] for name, own in found.items()}


@pytest.mark.parametrize(
    "parts",
    [
        ["death/part0.csv", "death/part1.csv.gz"],
        ["DEATH_1.csv", "death_2.csv"],
        ["death_2019.csv", "death_2020_1.csv", "death_2020_2.csv"],
        ["death-2020-01-31.tsv", "death.part2.csv.bz2", "death_2020Q3.csv"],
        ["death-00000-of-00002.parquet", "death-00001-of-00002.parquet"],
        ["death/year=2019/part-0.c000.snappy.parquet", "death/year=2020/m=1/part-0.parquet"],
        ["death.parquet/2019/death.parquet", "death.parquet/2020/death.parquet"],
        ["death_2019/0.parquet", "death_2020/0.parquet"],
        ["death.snappy.parquet"],
        ["death.txt"],
        ["death.sas7bdat"],
    ],
)
def test_every_part_of_a_table_is_read(tmp_path, parts):
    make(tmp_path, *parts)
    assert tables(tmp_path) == {"death": parts}


def test_what_only_looks_like_a_part_is_not_read(tmp_path):
    read = {
        "person": ["death_study/person.csv"],
        "measurement": ["death_study/measurement/0.parquet"],
        "concept": ["concept/concept.csv"],
        "concept_ancestor": ["concept/concept_ancestor.csv"],
        "visit_detail": ["visit_detail.csv"],
    }
    make(tmp_path, *(file for [file] in read.values()))
    make(tmp_path, "visit_detail.csv.gz", "visit_detail.rds", "drug_era.csv", "person.sql")
    make(tmp_path, "measurement_backup.csv", "observation_period.csv", "death_study/cost.csv")
    make(tmp_path, "concept/vocabulary.csv", "concept/concept_relationship.csv")
    make(tmp_path, "death_study/measurement/_SUCCESS", "death_study/measurement/README.txt")
    make(tmp_path, "results/_steps/done", "results/death/cohort.parquet")
    assert tables(tmp_path) == read


@pytest.mark.parametrize(
    ("beside", "doubtful"),
    [
        ("death.csv", "death_old.csv"),
        ("death.csv", "death_2.csv"),
        ("a/death.csv", "b/death.csv"),
        ("death_1.csv", "death_icu.csv"),
        ("death_1.csv", "death_2.avro"),
        ("person.csv", "cdm.death.csv"),
        ("person.csv", "deaths.csv"),
        ("person.csv", "death_backup.csv"),
        ("death/concept.csv", "death/0.csv"),
        ("death/0.csv", "death/1"),
        ("death/0.csv", "death/0 copy.csv"),
        ("death/0.csv", "death/archive"),
    ],
)
def test_what_may_be_a_part_is_refused_by_name_until_it_is_ignored(tmp_path, beside, doubtful):
    make(tmp_path, beside, doubtful + "/0.csv" * doubtful.endswith("archive"))
    with pytest.raises(StudyError, match=doubtful):
        tables(tmp_path)
    assert list(tables(tmp_path, doubtful).values()) == [[beside]]


def test_a_partition_may_not_take_a_column_out_of_its_files(tmp_path):
    make(tmp_path, "measurement/unit_concept_id=8840/0.parquet")
    with pytest.raises(StudyError, match="partitioned by 'unit_concept_id'"):
        tables(tmp_path)


def test_a_delta_table_is_read_without_its_removed_files(tmp_path):
    make(tmp_path, *(f"death/{name}.parquet" for name in ("a", "b c", "d", "_delta_log/x")))
    log = tmp_path / "death/_delta_log"

    def commit(version, *actions):
        (log / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))

    commit(0, {"add": {"path": "a.parquet"}}, {"add": {"path": "b%20c.parquet"}})
    commit(1, {"remove": {"path": "a.parquet"}}, {"add": {"path": "d.parquet"}})
    assert tables(tmp_path) == {"death": ["death/b c.parquet", "death/d.parquet"]}

    commit(2, {"add": {"path": "d.parquet", "deletionVector": {"cardinality": 1}}})
    with pytest.raises(StudyError, match="Export it as plain Parquet"):
        tables(tmp_path)
    commit(2, {})
    (log / f"{0:020}.json").unlink()  # as after a checkpoint
    with pytest.raises(StudyError, match="Export it as plain Parquet"):
        tables(tmp_path)


@pytest.mark.parametrize("events", ["data/0.parquet", "data/train/0.parquet"])
def test_the_dictionary_of_meds_lies_beside_its_data(tmp_path, events):
    make(tmp_path, events, "metadata/codes.parquet")
    assert meds_dictionary([tmp_path / events]) == [tmp_path / "metadata/codes.parquet"]
