"""Rewrites schema.json and docs/reference.md. Run it in a clone, after changing a study model."""

import json
from pathlib import Path

from ehrdrift.study.reference.page import reference_page
from ehrdrift.study.reference.schema import study_schema

STUDY = Path(__file__).parents[1]


def generated() -> dict[Path, str]:
    schema = study_schema()
    return {
        STUDY / "schema.json": json.dumps(schema, indent=1, sort_keys=True) + "\n",
        STUDY.parents[2] / "docs/reference.md": reference_page(schema),
    }


if __name__ == "__main__":
    for file, text in generated().items():
        file.write_text(text, encoding="utf-8")
