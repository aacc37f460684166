"""Where the workflow's own files are: inside an installed package, or else in the checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
ROOT = _PACKAGE / "_workflow" if (_PACKAGE / "_workflow").is_dir() else _PACKAGE.parents[1]
SCRIPTS, DEMO = ROOT / "workflow/scripts", ROOT / "config/config.yaml"
