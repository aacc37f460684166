"""The events of some concepts, with their values converted and checked."""

from collections.abc import Iterable, Sequence

from ehrdrift.clinical.units import Conversion, conversion, needs_unit
from ehrdrift.errors import StudyError, listed
from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import first_column, literal, text_list
from ehrdrift.study.builtin.common import MEASUREMENT_UNITS

# Inclusive, in each concept's unit. Anything else is a slip of the pen or of a sensor.
PLAUSIBLE = {
    "heart_rate": (1, 299),
    "respiratory_rate": (1, 69),
    "temperature": (10, 50),
    "sbp": (1, 399),
    "dbp": (1, 299),
    "map": (1, 299),
    "fio2": (20, 100),
    "fio2_gas": (20, 100),
    "pao2": (1, 800),
    "paco2": (8, 250),
    "gcs_eye": (1, 4),
    "gcs_verbal": (1, 5),
    "gcs_motor": (1, 6),
    "gcs_total": (3, 15),
    "wbc": (0, 1000),
    "bands": (0, 100),
    "platelets": (0, 3000),
    "bilirubin": (0, 100),
    "creatinine": (0.05, 50),
    "weight": (0.3, 500),
    "urine": (0, 20_000),
    "irrigant": (0, 20_000),
    "norepinephrine": (0, 5),
    "epinephrine": (0, 5),
    "dopamine": (0, 100),
    "dobutamine": (0, 100),
}
LONGEST_OPEN_STAY = "INTERVAL 365 DAY"


class Chart:
    """Reads the events once, for the stays in `episodes`. A connection holds one at a time.

    It also creates `stay_bounds`: stay, subject_id, `opens` and `closes`, which is never null.
    """

    def __init__(self, records: EventRecords, key: str, concepts: Iterable[str]) -> None:
        self.db, self.concepts, self.key = records.db, records.concepts, key
        # Each concept's codes get a run of numbers, which keeps the table small and quick.
        self._codes: list[str] = []
        self._entries: dict[str, range] = {}
        for name in dict.fromkeys(concepts):
            first = len(self._codes)
            self._codes += self.concepts.codes(name)
            self._entries[name] = range(first, len(self._codes))
        self.db.execute(f"""
            CREATE OR REPLACE VIEW stay_bounds AS
            SELECT stay, subject_id, start AS opens,
                coalesce(finish, next_start, start + {LONGEST_OPEN_STAY}) AS closes
            FROM episodes;

            CREATE OR REPLACE TABLE chart AS
            SELECT entry, events.subject_id, numeric_value, unit, end_time,
                latest > time AS date_only,
                -- An event dated only by a stay's last day belongs to that stay.
                CASE WHEN latest > time THEN least(latest, finish) ELSE time END AS moment
            FROM events JOIN (
                SELECT unnest({text_list(self._codes)}) AS code,
                    unnest(range({len(self._codes)}))::INTEGER AS entry
            ) USING (code)
            LEFT JOIN (
                SELECT subject_id, finish::DATE AS day, max(finish) AS finish
                FROM episodes GROUP BY ALL
            ) ends ON events.subject_id = ends.subject_id AND time::DATE = day
            WHERE time NOTNULL AND events.subject_id IN (SELECT subject_id FROM episodes)
            ORDER BY entry""")
        self._keep_midnight_among_timed_values()
        found = set(first_column(self.db, "SELECT DISTINCT entry FROM chart"))
        self._found = {name for name, own in self._entries.items() if not found.isdisjoint(own)}
        self._converted: set[str] = set()

    def _keep_midnight_among_timed_values(self) -> None:
        """Such a value was taken at midnight. At the day's end it would turn a fall into a rise."""
        undated = "date_only AND numeric_value NOTNULL"
        if first_column(self.db, f"SELECT 1 FROM chart WHERE {undated} LIMIT 1"):
            self.db.execute(f"""
                UPDATE chart SET moment = date_trunc('day', moment), date_only = false
                WHERE {undated} AND EXISTS (
                    FROM chart timed WHERE NOT timed.date_only AND timed.entry = chart.entry
                        AND timed.subject_id = chart.subject_id
                        AND timed.moment::DATE = chart.moment::DATE)""")

    def has(self, *names: str) -> bool:
        return self._found.issuperset(names)

    def waived(self, name: str) -> bool:
        given = self.concepts.data.concepts.get(name)
        return given is not None and given.codes == ()

    def require(self, *names: str) -> None:
        for name in names:
            self.concepts.require(name, self.key)
            if not self.has(name):
                raise StudyError(
                    f"{self.key} needs the concept '{name}', but no patient with a stay has a "
                    f"timed event of it. Name other codes under `data.concepts.{name}`."
                )

    def require_unless_waived(self, names: Sequence[str]) -> None:
        if missing := [name for name in names if not (self.has(name) or self.waived(name))]:
            raise StudyError(
                f"{self.key} needs the concept{'s' * (len(missing) > 1)} "
                f"{listed(missing, most=len(missing))}, which the data lacks. Name the codes under "
                f"`data.concepts`, or score without one by writing `{missing[0]}: []` there."
                + self.concepts.absent_tables_hint(missing)
            )

    def occurrences(self, name: str) -> str:
        """A subquery for `entry` (a code's id), subject_id, moment, date_only and end_time."""
        own = self._entries[name]
        return f"(FROM chart WHERE entry >= {own.start} AND entry < {own.stop})"

    def values(self, name: str) -> str:
        """A subquery for subject_id, moment, end_time and `value`, where that is plausible."""
        low, high = PLAUSIBLE[name]
        plausible = f"value BETWEEN {low}::FLOAT AND {high}::FLOAT"
        if name not in self._converted:
            self.db.execute(f"CREATE OR REPLACE VIEW chart_{name} AS {self._in_unit(name)}")
            self._check_most_are(plausible, name)
            self._converted.add(name)
        return f"(FROM chart_{name} WHERE {plausible})"

    def _in_unit(self, name: str) -> str:
        rows = self.occurrences(name)
        units = self._conversions(name)
        cases = " ".join(
            f"""WHEN entry = {entry} AND coalesce(unit, '') = {literal(unit)}
                THEN (numeric_value::DOUBLE * {found.factor}::DOUBLE + {found.offset}::DOUBLE)
                    / {"weight" if found.by_weight else 1}"""
            for (entry, unit), found in units.items()
        )
        value = f"CASE {cases} END" if cases else "NULL::DOUBLE"
        if any(found.by_weight for found in units.values()):
            rows = self._with_weight(rows, name)
        if name.startswith("fio2"):
            value = f"if({value} <= 1, 100, 1) * {value}"
        return f"SELECT subject_id, moment, end_time, {value} AS value FROM {rows}"

    def _conversions(self, name: str) -> dict[tuple[int, str], Conversion]:
        """For each code and recorded unit, which is empty if there is none."""
        units = self.db.execute(f"""
            SELECT entry, list(coalesce(unit, '') ORDER BY unit) FROM (
                SELECT DISTINCT entry, unit FROM {self.occurrences(name)}
                WHERE numeric_value NOTNULL
            ) GROUP BY entry ORDER BY entry""").fetchall()
        return {
            (entry, unit): self._conversion(name, self._codes[entry], unit, of_code)
            for entry, of_code in units
            for unit in of_code
        }

    def _conversion(self, name: str, code: str, unit: str, units_of_code: list[str]) -> Conversion:
        setting = f"data.concepts.{name}.unit"
        usual = MEASUREMENT_UNITS[name]
        if (given := self.concepts.data.concepts.get(name)) and given.unit:
            if found := conversion(name, given.unit):
                return found
            raise StudyError(f"{setting}: '{given.unit}' is not a unit of {name}, as {usual} is.")
        if found := conversion(name, unit or code.split("//")[-1]):
            return found
        if not unit:
            others = {conversion(name, other) for other in units_of_code if other}
            if len(others) == 1 and (found := others.pop()):
                return found
            if not needs_unit(name):
                return Conversion()
        raise StudyError(
            f"{self.key} needs the concept '{name}', but values of '{code}' have "
            f"{f'the unknown unit {listed([unit])}' if unit else 'no unit'}. "
            f"Correct the data, or give the unit of all its values, as in `{setting}: {usual}`."
        )

    def _with_weight(self, rows: str, name: str) -> str:
        if not self.has("weight"):
            raise StudyError(
                f"{self.key}: the rates of '{name}' are not per kg, so it needs the concept "
                "'weight'. Name its codes under `data.concepts.weight`."
            )
        weights = f"""(SELECT subject_id, moment AS weighed, avg(value) AS kg
            FROM {self.values("weight")} GROUP BY ALL)"""
        return f"""(
            SELECT doses.*, coalesce(kg, first_kg, (SELECT median(kg) FROM {weights})) AS weight
            FROM {rows} doses
            ASOF LEFT JOIN {weights} latest
                ON doses.subject_id = latest.subject_id AND moment >= weighed
            LEFT JOIN (
                SELECT subject_id, arg_min(kg, weighed) AS first_kg FROM {weights} GROUP BY ALL
            ) earliest ON doses.subject_id = earliest.subject_id)"""

    def _check_most_are(self, plausible: str, name: str) -> None:
        """Dropping a few values is cleaning. Dropping most would turn cases into controls."""
        [(events, numbers, usable)] = self.db.execute(
            f"SELECT count(*), count(value), count(*) FILTER ({plausible}) FROM chart_{name}"
        ).fetchall()
        setting = f"data.concepts.{name}"
        if 2 * numbers < events:
            raise StudyError(
                f"{self.key}: most events of the concept '{name}' have no number. Name codes that "
                f"do under `{setting}`; a score can do without it if you write `{name}: []`."
            )
        if 2 * usable < numbers:
            low, high = PLAUSIBLE[name]
            raise StudyError(
                f"{self.key}: most values of the concept '{name}' lie outside {low} to "
                f"{f'{high} {MEASUREMENT_UNITS[name]}'.strip()}. "
                f"Check its codes, or give its true unit under `{setting}.unit`."
            )
