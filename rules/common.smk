# Reads the study and plans its jobs. The rules only look their own job up in that plan.

import atexit
import sys
from pathlib import Path

from ehrdrift.errors import StudyError
from ehrdrift.jobs import take_errors
from ehrdrift.plan.closing import print_leaks
from ehrdrift.plan.plan import Plan
from ehrdrift.registry import ANALYSES
from ehrdrift.study.reading import read_study

ROOT = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).parent


def planned_study():
    # The files are read again, not taken from `config`: YAML 1.1 has by then turned 0123 into 83.
    if workflow.overwrite_configfiles:
        study = read_study(workflow.overwrite_configfiles, workflow.config_settings.config)
    else:
        study = read_study([] if "data" in config else [ROOT / "config/config.yaml"], config)
    return Plan(study, ROOT / "workflow/scripts")


try:
    PLAN = planned_study()
except StudyError as error:
    print(f"ehrdrift: {error}", file=sys.stderr)
    sys.exit(1)

LAYOUT = PLAN.graph.layout
OUTPUTS = LAYOUT.outputs


def inputs_of(rule):
    return lambda wildcards: PLAN.graph.step(rule, dict(wildcards.items())).inputs


def arguments_of(rule):
    return lambda wildcards: PLAN.graph.step(rule, dict(wildcards.items())).arguments


def memory(megabytes):
    return lambda wildcards, attempt: megabytes * attempt


wildcard_constraints:
    analysis="|".join(ANALYSES),
    batch=r"[^/]+",
    block=r"[^/]+",
    digest=r"[0-9a-f]{16}",
    model=r"[^/]+",
    shard=r"\d+",
    task=r"[^/]+",


rule version:
    """Record which version of a step its fixed-name outputs must come from."""
    output:
        LAYOUT.marker,
    localrule: True
    params:
        folder=subpath(output[0], parent=True),
    shell:
        "rm -f {params.folder:q}/* && touch {output:q}"
