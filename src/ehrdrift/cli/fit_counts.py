"""How many models a study's batches will train, at most."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

from ehrdrift.cohorts.cohort import Cohort
from ehrdrift.plan.graph import Graph


def count_fits(graph: Graph, cohorts: Mapping[str, Cohort]) -> Counter[str]:
    """By analysis. A period with too few outcomes makes them fewer."""
    counts: Counter[str] = Counter()
    for (rule, wildcards), step in graph.steps.items():
        if rule == "fit" and step.arguments["training"]["model"]["type"] != "scores":
            later = len(cohorts[dict(wildcards)["task"]].later)
            package = step.arguments["run"].split(".")[2].partition(":")[0]
            counts["the model" if package == "refits" else package] += _fits(step.arguments, later)
    return +counts


def _fits(job: dict[str, Any], later: int) -> int:
    own, training = job["arguments"], job["training"]
    each = training["refits"] * math.prod(map(len, training["model"]["grid"].values()))
    match job["run"].partition(":")[2]:
        case "run_baseline":
            return each
        case "run_subsets":
            return each * len(own["subsets"])
        case "run_updates":
            return each * len(
                range((later - 1) // own["policy"]["every"])[own["job"] :: own["jobs"]]
            )
        case "run_candidate":
            return 1
        case "run_arm":
            return len(own["penalties"]) + own["seeds"] - 1
        case "run_oldest":
            return own["seeds"]
        case "run_in_period":
            return own["seeds"] * later
    return 0  # it reads models that are already trained
