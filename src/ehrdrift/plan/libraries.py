"""Which release of a library a job would import, found without importing it."""

import hashlib
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

# Those that can change a result, by import name, with the name that they are installed under.
LIBRARIES = {
    **{name: name for name in ("duckdb", "numba", "numpy", "pandas", "pyarrow", "scipy")},
    **{name: name for name in ("lightgbm", "torch", "xgboost", "jinja2", "matplotlib", "openpyxl")},
    **{name: name for name in ("pyreadstat", "python_calamine")},
    "sklearn": "scikit_learn",
    "PIL": "pillow",
}


@cache
def release(library: str) -> str:
    """Empty if it is not installed. Names suffice: `importlib.metadata` would parse files."""
    if not ((spec := find_spec(library)) and spec.origin and spec.has_location):
        return ""
    origin = Path(spec.origin)
    site = origin.parents[1 if spec.submodule_search_locations else 0]
    installed = re.escape(LIBRARIES.get(library, library))
    record = re.compile(rf"{installed}(?:_cpu|_cu\d+)?-(\d.*)\.(?:dist|egg)-info", re.IGNORECASE)
    versions = [match[1] for name in _entries(site) if (match := record.fullmatch(name))]
    return " ".join(versions) or hashlib.sha256(origin.read_bytes()).hexdigest()


@cache
def _entries(folder: Path) -> list[str]:
    return sorted(entry.name for entry in folder.iterdir())
