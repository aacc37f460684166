"""Any event whose code matches a pattern."""

from functools import cached_property

from ehrdrift.cohorts.outcomes.base import Outcome
from ehrdrift.errors import StudyError
from ehrdrift.patterns import matching_codes
from ehrdrift.sql import is_in
from ehrdrift.study.tasks import OutcomeCodes


class Codes(Outcome):
    @cached_property
    def codes(self) -> set[str]:
        assert isinstance(self.task.outcome, OutcomeCodes)
        known = self.records.concepts.known_codes
        return set(matching_codes(self.task.outcome.codes, known, f"{self.key}.outcome"))

    @property
    def outlasts_the_records(self) -> bool:
        return bool(self.task.within)

    def onsets(self) -> str:
        if self.codes.isdisjoint(self.records.codes_where("timed > 0")):
            raise StudyError(f"{self.key}.outcome: those codes have no times. Name timed events.")
        return f"""
            -- An event dated only by the day of discharge belongs to the stay.
            SELECT stay, if(earliest <= finish, least(latest, finish), latest) AS onset,
                earliest < latest AS date_only
            FROM episodes ASOF JOIN (
                SELECT subject_id AS patient, latest, min(time) AS earliest FROM events
                WHERE time NOTNULL AND {is_in("code", sorted(self.codes))} GROUP BY ALL
            ) ON subject_id = patient AND start <= latest"""

    def settled(self, finish: str) -> str:
        end = self.window_end(finish)
        if self.codes.isdisjoint(self.records.concepts.codes("billing")):
            return end
        return f"CASE WHEN {finish} > {end} THEN {finish} WHEN {finish} NOTNULL THEN {end} END"
