"""The events of some concepts, with their values converted and checked."""

from collections.abc import Iterable, Sequence

from ehrdrift.clinical.units import Conversion, conversion, needs_unit
from ehrdrift.errors import StudyError, listed
from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import first_column, literal, scalar, text_list
from ehrdrift.stats.rounding import PRINTED_BASE, rounded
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
FEW_OVERALL, FEW_IN_A_MONTH, FEW_PATIENTS = 0.02, 0.1, 10

Scale = tuple[int, str]
"""A code's entry, and the unit recorded with its values, which is empty if there is none."""


def _has_scale(scale: Scale) -> str:
    return f"(entry = {scale[0]} AND coalesce(unit, '') = {literal(scale[1])})"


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
        self._ignored = records.ignored
        self._assumed: dict[str, list[Scale]] = {}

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

    def with_precision(self, onsets: str) -> str:
        """Add `date_only` to a query for `stay` and `onset`."""
        return f"""
            SELECT stay, onset, patient NOTNULL AS date_only
            FROM ({onsets}) JOIN stay_bounds USING (stay) LEFT JOIN (
                SELECT DISTINCT subject_id AS patient, moment FROM chart WHERE date_only
            ) ON patient = subject_id AND moment = onset"""

    def values(self, name: str) -> str:
        """A subquery for subject_id, moment, end_time and `value`, where that is plausible."""
        low, high = PLAUSIBLE[name]
        plausible = f"value BETWEEN {low}::FLOAT AND {high}::FLOAT"
        if name not in self._assumed:
            self.db.execute(f"CREATE OR REPLACE VIEW chart_{name} AS {self._in_unit(name)}")
            self._check_most_are(plausible, name)
        return f"(SELECT * EXCLUDE (entry, unit) FROM chart_{name} WHERE {plausible})"

    def _in_unit(self, name: str) -> str:
        rows = self.occurrences(name)
        units = self._conversions(name)
        cases = " ".join(
            f"""WHEN {_has_scale(scale)}
                THEN (numeric_value::DOUBLE * {found.factor}::DOUBLE + {found.offset}::DOUBLE)
                    / {"weight" if found.by_weight else 1}"""
            for scale, found in units.items()
        )
        value = f"CASE {cases} END" if cases else "NULL::DOUBLE"
        if any(found.by_weight for found in units.values()):
            rows = self._with_weight(rows, name)
        if name.startswith("fio2"):
            value = f"if({value} <= 1, 100, 1) * {value}"
        return f"SELECT entry, unit, subject_id, moment, end_time, {value} AS value FROM {rows}"

    def _conversions(self, name: str) -> dict[Scale, Conversion]:
        """A few values in no known unit get none, and are counted. More of them are an error."""
        given, setting = self._given_unit(name), f"data.concepts.{name}.unit"
        scales = self.db.execute(f"""
            SELECT DISTINCT entry, coalesce(unit, '') FROM {self.occurrences(name)}
            WHERE numeric_value NOTNULL ORDER BY ALL""").fetchall()
        recorded = {
            (entry, unit): conversion(name, unit or self._codes[entry].split("//")[-1])
            for entry, unit in scales
        }
        found = {scale: known for scale, known in recorded.items() if known}
        for entry, unit in recorded.keys() - found.keys():
            others = {known for (own, other), known in recorded.items() if own == entry and other}
            usual = others.pop() if len(others) == 1 else None
            only = None if needs_unit(name) else Conversion()
            if not unit and (assumed := given or usual or only):
                found[entry, unit] = assumed
        odd = [scale for scale in scales if scale not in found]
        if odd and not self._ignore_if_few(name, odd):
            if not given:
                entry, unit = odd[0]
                raise StudyError(
                    f"{self.key} needs the concept '{name}', but many values of "
                    f"'{self._codes[entry]}' have "
                    f"{f'the unknown unit {listed([unit])}' if unit else 'no unit'}. Correct the "
                    f"data, or say what they are in, as in `{setting}: {MEASUREMENT_UNITS[name]}`."
                )
            found |= dict.fromkeys(odd, given)
        self._assumed[name] = [scale for scale in scales if scale in found and not recorded[scale]]
        return {scale: found[scale] for scale in scales if scale in found}

    def _given_unit(self, name: str) -> Conversion | None:
        concept = self.concepts.data.concepts.get(name)
        if not (concept and concept.unit):
            return None
        if found := conversion(name, concept.unit):
            return found
        raise StudyError(
            f"data.concepts.{name}.unit: '{concept.unit}' is not a unit of {name}, "
            f"as {MEASUREMENT_UNITS[name]} is."
        )

    def _ignore_if_few(self, name: str, scales: list[Scale]) -> bool:
        """Few in each month too, since a new unit that is ignored would look like drift."""
        numbers = f"""(SELECT *, {" OR ".join(map(_has_scale, scales))} AS is_odd
            FROM {self.occurrences(name)} WHERE numeric_value NOTNULL)"""
        patients, share = "count(DISTINCT subject_id) FILTER (is_odd)", "avg(is_odd::INTEGER)"
        [(values, affected, are_few)] = self.db.execute(f"""
            SELECT count_if(is_odd), {patients}, {share} <= {FEW_OVERALL} AND NOT EXISTS (
                SELECT 1 FROM {numbers} GROUP BY date_trunc('month', moment)
                HAVING {patients} > {FEW_PATIENTS} AND {share} > {FEW_IN_A_MONTH})
            FROM {numbers}""").fetchall()
        if are_few:
            # The report shows this text, and may give no small count of patients away.
            count = (
                f"about {int(rounded(values, PRINTED_BASE)):,}"
                if affected > FEW_PATIENTS
                else "a few"
            )
            self._ignored[f"ignoring {count} values of {name} in no known unit"] = affected
        return are_few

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
        low, high = PLAUSIBLE[name]
        limits = f"{low} to {high} {MEASUREMENT_UNITS[name]}".strip()
        if 2 * usable < numbers:
            raise StudyError(
                f"{self.key}: most values of the concept '{name}' lie outside {limits}. Check its "
                f"codes, the units that the data records, and `{setting}.unit` for the rest."
            )
        for scale in self._assumed[name]:
            lost = f"count(*) FILTER (NOT {plausible})"
            if scalar(
                self.db,
                f"""SELECT {lost} > greatest(count(value) / 2, {FEW_OVERALL * numbers})
                FROM chart_{name} WHERE {_has_scale(scale)}""",
            ):
                raise StudyError(
                    f"{self.key}: most values of '{self._codes[scale[0]]}' with no known unit lie "
                    f"outside {limits}. Give their true unit under `{setting}.unit`."
                )
