"""What an outcome has to say about itself. The rules of time are applied to all of them alike."""

from abc import ABC, abstractmethod
from datetime import timedelta

from ehrdrift.sources.events import EventRecords
from ehrdrift.sources.stored import DAY_END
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

    @property
    def outlasts_the_records(self) -> bool:
        """Whether a register may know of the outcome after the hospital's own records end."""
        return False

    @property
    def counts_days(self) -> bool:
        """Whether the window is whole days, so that its last day counts if an end has no time."""
        return bool(self.task.within and not self.task.within % timedelta(days=1))

    @abstractmethod
    def onsets(self) -> str:
        """A query over `episodes` for `stay` and `onset`: the first since the stay began.

        It may add `date_only`, for an onset that was recorded without a time of day.
        """

    def window_end(self, finish: str) -> str:
        """The last moment at which an onset counts, for a stay that ends at `finish`."""
        if not self.task.within:
            return finish
        end = f"(prediction_time + {literal(self.task.within)})"
        # Repeated predictions are made by the clock, whatever is known of the admission's time.
        if self.counts_days and self.task.at != "discharge" and self.task.every is None:
            return f"if(starts_on_date, date_trunc('day', {end}) + {DAY_END}, {end})"
        return end

    def settled(self, finish: str) -> str:
        """When the records can tell the label."""
        return self.window_end(finish)
