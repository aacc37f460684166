"""How one job hands a Python object to the next. Only ever reads what this workflow wrote."""

import pickle
from pathlib import Path
from typing import TypeVar

Stored = TypeVar("Stored")


def save(value: object, path: Path) -> None:
    with path.open("wb") as file:
        pickle.dump(value, file, protocol=5)


def load(kind: type[Stored], path: Path) -> Stored:
    with path.open("rb") as file:
        value = pickle.load(file)
    assert isinstance(value, kind)
    return value
