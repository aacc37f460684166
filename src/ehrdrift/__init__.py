"""Has a clinical prediction model decayed, which data is to blame, and what should we do?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ehrdrift.api import Results, run
    from ehrdrift.bootstrap import paired_bootstrap
    from ehrdrift.errors import StudyError
    from ehrdrift.shapley import shapley_values

__all__ = ["Results", "StudyError", "paired_bootstrap", "run", "shapley_values"]
_MODULES = {
    "Results": "api",
    "StudyError": "errors",
    "paired_bootstrap": "bootstrap",
    "run": "api",
    "shapley_values": "shapley",
}


def __getattr__(name: str) -> Any:
    # Every job imports this package, and most need none of these.
    if name not in _MODULES:
        raise AttributeError(f"module 'ehrdrift' has no attribute '{name}'")
    return getattr(import_module(f"ehrdrift.{_MODULES[name]}"), name)
