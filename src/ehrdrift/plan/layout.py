"""Where every file of a run lives, as patterns that the rules and the plan share."""

from pathlib import Path

from ehrdrift.registry import ANALYSES, load

STEPS = "_steps"


class Layout:
    def __init__(self, output: Path) -> None:
        self.output, self.steps = output, (steps := output / STEPS)
        self.errors, self.scratch = steps / "errors", steps / "scratch"
        # Markers outlive `_steps`, so deleting that folder reruns nothing.
        self.versions = output / ".versions"
        self.marker, self.lock = f"{self.versions}/{{step}}/{{digest}}", self.versions / "lock"
        self.logs = f"{steps}/logs"
        self.outputs: dict[str, dict[str, str]] = {
            "simulate": {"folder": str(output / "simulated")},
            "table": {"destination": f"{steps}/table/{{digest}}.parquet"},
            "events": {"destination": f"{steps}/events/{{digest}}"},
            "cohort": {
                "samples": f"{steps}/cohort/{{task}}/samples.parquet",
                "arrays": f"{steps}/cohort/{{task}}/arrays.pickle",
                "cohort": str(output / "{task}/cohort.parquet"),
                "attrition": str(output / "{task}/attrition.csv"),
            },
            "features": {
                "destination": f"{steps}/features/{{task}}/{{block}}/{{shard}}/{{digest}}.pickle"
            },
            "fit": {"destination": f"{steps}/fit/{{task}}/{{model}}/{{batch}}/{{digest}}.pickle"},
            "figures": {"folder": str(output / "figures/{task}/{analysis}")},
            "report": {
                "page": str(output / "report.html"),
                "summary": str(output / "summary.json"),
            },
        }
        for name, analysis in ANALYSES.items():
            self.outputs[f"summarise_{name}"] = {
                table: str(output / f"{{task}}/{name}/{table}.csv")
                for table in load(f"{analysis.package}.plan:TABLES")
            }

    def log(self, rule: str, *wildcards: str) -> str:
        return "/".join([self.logs, rule, *(f"{{{name}}}" for name in wildcards)]) + ".log"
