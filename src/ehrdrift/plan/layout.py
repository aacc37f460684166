"""Where every file of a run lives, as patterns that the rules and the plan share."""

from pathlib import Path

from ehrdrift.registry import ANALYSES, load

STEPS = "_steps"


class Layout:
    def __init__(self, output: Path) -> None:
        self.output, self.steps = output, (steps := output / STEPS)
        self.errors, self.scratch = steps / "errors", steps / "scratch"
        # What is published is recorded outside `_steps`, so deleting that folder reruns nothing.
        self.versions = output / ".versions"
        self.lock, self.checksums = self.versions / "lock", self.versions / "inputs.json"
        self.logs = f"{steps}/logs"
        self.page, self.summary = output / "report.html", output / "summary.json"
        self.outputs: dict[str, dict[str, str]] = {}
        """What each rule's jobs write, by the name of their function's argument."""
        self.published: dict[str, dict[str, str]] = {}
        """Where those outputs that are results are copied to."""

        self._add("simulate", "", folder=("", "simulated"))
        self._add("table", "", destination=("", None))
        self._add("events", "", destination=("", None))
        self._add(
            "cohort",
            "/{task}",
            samples=("/samples.parquet", None),
            arrays=("/arrays.pickle", None),
            cohort=("/cohort.parquet", "{task}/cohort.parquet"),
            attrition=("/attrition.csv", "{task}/attrition.csv"),
        )
        self._add("features", "/{task}/{block}/{shard}", destination=(".pickle", None))
        self._add("fit", "/{task}/{model}/{batch}", destination=(".pickle", None))
        for name, analysis in ANALYSES.items():
            tables = load(f"{analysis.package}.plan:TABLES")
            files = {table: (f"/{table}.csv", f"{{task}}/{name}/{table}.csv") for table in tables}
            self._add(f"summarise_{name}", "/{task}", **files)
        self._add("figures", "/{task}/{analysis}", folder=("", "figures/{task}/{analysis}"))
        self._add(
            "report",
            "",
            page=("/report.html", self.page.name),
            summary=("/summary.json", self.summary.name),
        )

    def _add(self, rule: str, wildcards: str, /, **files: tuple[str, str | None]) -> None:
        """Each file is what follows the digest in its path, and the path of its published copy."""
        stem = f"{self.steps}/{rule}{wildcards}/{{digest}}"
        self.outputs[rule] = {name: stem + ending for name, (ending, _) in files.items()}
        self.published[rule] = {
            name: f"{self.output}/{to}" for name, (_, to) in files.items() if to
        }

    def log(self, rule: str, *wildcards: str) -> str:
        names = (f"{{{name}}}" for name in (*wildcards, "digest"))
        return "/".join([self.logs, rule, *names]) + ".log"
