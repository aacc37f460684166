"""A Snakemake logger plugin that draws a progress bar in place of each job's details."""

import sys
from logging import ERROR, LogRecord
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

BAR = "{percentage:3.0f}% |{bar:30}| {n} of {total} jobs, {elapsed}  {desc}"


class LogHandler(LogHandlerBase):
    writes_to_stream, writes_to_file, needs_rulegraph = True, False, False
    has_filter = has_formatter = True

    def __post_init__(self) -> None:
        self.bar: tqdm[Any] | None = None
        self.running: dict[int, str] = {}
        self.has_failed_job = False

    def emit(self, record: LogRecord) -> None:
        event, fields = getattr(record, "event", None), record.__dict__
        if event == LogEvent.RUN_INFO and self.bar is None:
            jobs = (n for rule, n in fields["stats"].items() if rule not in ("all", "total"))
            # Where no terminal shows it, as in a scheduled job's log, the bar is left out.
            self.bar = tqdm(total=sum(jobs), bar_format=BAR, disable=None, leave=False)
        elif event == LogEvent.JOB_INFO and fields["rule_name"] != "all":
            self.running[fields["jobid"]] = fields["rule_name"].replace("_", " ")
            self._draw(0)
        elif event == LogEvent.JOB_FINISHED and self.running.pop(fields["job_id"], None):
            self._draw(1)
        elif event in (LogEvent.JOB_ERROR, LogEvent.GROUP_ERROR):
            self.has_failed_job = True
            self._clear()
        elif record.levelno >= ERROR and not self._is_about_a_job(fields):
            self._clear()
            print(record.getMessage(), file=sys.stderr)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
        super().close()

    def _is_about_a_job(self, fields: dict[str, Any]) -> bool:
        """The workflow itself says why a job failed."""
        return self.has_failed_job or fields.get("exception") == "RuleException"

    def _draw(self, finished: int) -> None:
        if self.bar is not None:
            self.bar.update(finished)
            self.bar.set_description_str(", ".join(sorted(set(self.running.values()))))

    def _clear(self) -> None:
        if self.bar is not None:
            self.bar.clear()
