"""What each key means: the docstring under its field.

pydantic can read these itself, but would parse the source at the start of every job.
"""

import ast
import inspect
from functools import cache
from itertools import pairwise
from pathlib import Path

from ehrdrift.study.base import Settings


@cache
def _docstrings(module_file: str) -> dict[tuple[str, str], str]:
    module = ast.parse(Path(module_file).read_bytes())
    classes = [node for node in module.body if isinstance(node, ast.ClassDef)]
    found = {}
    for model in classes:
        for pair in pairwise(model.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    found[model.name, key] = " ".join(text.split())
    return found


def meaning(model: type[Settings], key: str) -> str:
    for owner in model.__mro__[: model.__mro__.index(Settings)]:
        if text := _docstrings(inspect.getfile(owner)).get((owner.__name__, key)):
            return text
    raise LookupError(f"{model.__name__}.{key} has no description. Put a docstring under it.")
