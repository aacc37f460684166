"""The two tables on which models are trained, as a study for ehrdrift and a job for its peers."""

from collections.abc import Iterator

import duckdb
import yaml

from ehrdrift.patterns import matching_columns
from harness import CORES, ROOT, SEED, Options
from paper_table import STUDY, write_paper_table

PAPER = "The paper's size"
QUICK_GROUPS = ("demographics", "vitals", "diagnoses")


def studies(options: Options) -> Iterator[tuple[str, dict]]:
    table = options.folder / "paper.parquet"
    write_paper_table(table, SEED)
    yield PAPER, _sized(STUDY | {"data": STUDY["data"] | {"path": str(table)}}, options)
    if options.nhamcs and not options.quick:
        yield "NHAMCS", nhamcs_study(options)


def nhamcs_study(options: Options) -> dict:
    """The example study, but by visit: the peers' bootstrap has no clusters."""
    study = yaml.safe_load((ROOT / "config/studies/nhamcs.yaml").read_text())
    del study["data"]["cluster"]
    study["data"]["path"] = str(options.nhamcs)
    return _sized(study, options)


def _sized(study: dict, options: Options) -> dict:
    if options.quick:
        groups = {name: study["groups"][name] for name in QUICK_GROUPS}
        return study | {"groups": groups, "refits": 1, "bootstraps": 100}
    return study | {"refits": 1, "bootstraps": 1000}


def peer_job(study: dict) -> dict:
    data = study["data"]
    columns = duckdb.sql(f"FROM '{data['path']}'").columns
    groups = {
        name: {
            "coded": "code_columns" in group,
            "columns": matching_columns(
                group.get("columns") or group["code_columns"], columns, name
            ),
        }
        for name, group in study["groups"].items()
    }
    return {
        "path": data["path"],
        "missing": data.get("missing", []),
        "time": data["time"],
        "label": next(iter(study["tasks"].values()))["label"],
        "groups": groups,
        "reference": study.get("reference", "held_out"),
        "bootstraps": study["bootstraps"],
        "cores": CORES,
        "seed": SEED,
    }
