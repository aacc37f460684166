"""Finding the files that a study names."""

import pytest

from ehrdrift.errors import StudyError
from ehrdrift.study.files import meds_dictionary, parquet_files, table_files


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


@pytest.mark.parametrize(
    ("present", "read"),
    [
        (["labs/part0.csv", "labs/part1.csv.gz"], ["part0.csv", "part1.csv.gz"]),
        (["LABS_1.csv", "labs_2.csv", "labs_old.csv"], ["LABS_1.csv", "labs_2.csv"]),
        (["labs.csv", "labs.csv.gz"], ["labs.csv"]),
    ],
)
def test_every_part_of_a_table_is_read_once(tmp_path, present, read):
    make(tmp_path, *present)
    assert [file.name for file in table_files(str(tmp_path), ["labs"])["labs"]] == read


@pytest.mark.parametrize("present", [["labs.csv", "labs_2.csv"], ["a/labs.csv", "b/labs.csv"]])
def test_what_may_be_a_second_copy_is_refused(tmp_path, present):
    make(tmp_path, *present)
    with pytest.raises(StudyError, match="Keep to one copy"):
        table_files(str(tmp_path), ["labs"])


@pytest.mark.parametrize("events", ["data/0.parquet", "data/train/0.parquet"])
def test_the_dictionary_of_meds_lies_beside_its_data(tmp_path, events):
    make(tmp_path, events, "metadata/codes.parquet")
    assert meds_dictionary([tmp_path / events]) == [tmp_path / "metadata/codes.parquet"]
