"""What an outcome has to say about itself. The rules of time are applied to all of them alike."""

from abc import ABC, abstractmethod
from datetime import timedelta

from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import literal
from ehrdrift.study.tasks import OutcomeTask


class Outcome(ABC):
    FEEDS: tuple[str, ...] = ()
    """Concepts without which cases are missed, so that a gap in their records voids labels."""

    def __init__(self, records: EventRecords, task: OutcomeTask, key: str) -> None:
        self.records, self.task, self.key = records, task, key

    @property
    def precision(self) -> timedelta:
        """How long before an onset its evidence can already be in the records."""
        return timedelta(0)

    @abstractmethod
    def onsets(self) -> str:
        """A query over `episodes` for `stay` and `onset`: the first since the stay began."""

    def window_end(self, finish: str) -> str:
        """The last moment at which an onset counts, for a stay that ends at `finish`."""
        return f"prediction_time + {literal(self.task.within)}" if self.task.within else finish

    def settled(self, finish: str) -> str:
        """When the records can tell the label."""
        return self.window_end(finish)
