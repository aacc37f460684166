"""Features from the events known in a window (t - w, t] before each prediction."""

from ehrdrift.errors import StudyError
from ehrdrift.features.entries import Column, Entries, Kind
from ehrdrift.features.fetching import fetch_entries
from ehrdrift.patterns import matching, matching_codes
from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import is_in, literal, scalar, text_list
from ehrdrift.study.groups import DEFAULT_WINDOW, Features

# Stored events are sorted by time and then by value, so the row number also breaks ties.
STATISTICS = {
    "min": "min(value)",
    "max": "max(value)",
    "first": "arg_min(value, file_row_number)",
    "last": "arg_max(value, file_row_number)",
    "mean": "avg(value)",
    "sd": "CASE WHEN count(*) > 1 THEN stddev_pop(value) END",
    # Rounding drops the last bits, which depend on the order of the additions.
    "slope": "CASE WHEN min(hours) < max(hours) THEN round(regr_slope(value, hours), 9) END",
}


def window_features(records: EventRecords, group: Features, key: str, exact: bool) -> Entries:
    known = records.concepts.known_codes
    patterns = [code for code in group.codes if not group.optional or matching(code, known)]
    matched = set(matching_codes(patterns, known, key))
    births = matched.intersection(records.concepts.codes("birth"))
    matched -= births
    valued = matched.intersection(records.codes_where("valued > 0"))
    static = matched.intersection(records.static_codes())
    needs_timed = not (births or static or group.optional)
    if needs_timed and not matched.intersection(records.codes_where("timed > 0")):
        raise StudyError(
            f"{key}: no matching event has a time, so none is known to precede a prediction. "
            "Give those events times in the data."
        )
    timed = (valued if group.values else matched) - static
    if needs_timed and not timed:
        raise StudyError(f"{key}: no matching event has a number. Drop `values` to count them.")

    layout = _Layout(records)
    if births:
        layout.add_age()
    layout.add_static(sorted(static & valued), "value", "max(numeric_value)")
    layout.add_static(sorted(static - valued), "flag", "1")
    layout.add_timed(sorted(timed), group)
    untimed = scalar(
        records.db,
        f"SELECT coalesce(sum(events - timed), 0) FROM codes WHERE {is_in('code', timed)}",
    )
    return fetch_entries(records.db, layout.columns, layout.queries, exact, untimed)


class _Layout:
    """Gives columns their places, and collects the queries that fill them."""

    def __init__(self, records: EventRecords) -> None:
        self.records = records
        self.columns: list[Column] = []
        self.queries: list[str] = []

    def add_age(self) -> None:
        self.queries.append(f"""
            SELECT sample, {len(self.columns)}, epoch(prediction_time - birth) / (365.25 * 86400)
            FROM samples JOIN {self.records.births()} USING (subject_id)
            WHERE birth <= prediction_time""")
        self.columns.append(Column("age", "", "value"))

    def add_static(self, codes: list[str], kind: Kind, value: str) -> None:
        if codes:
            self.queries.append(f"""
                SELECT sample, place, {value} FROM {self._events(codes, 1)}
                JOIN samples USING (subject_id) GROUP BY sample, place""")
            self.columns += [Column(code, "", kind) for code in codes]

    def add_timed(self, codes: list[str], group: Features) -> None:
        if not codes:
            return
        statistics = list(dict.fromkeys(group.values))
        window = group.window or DEFAULT_WINDOW
        opens = "true" if window == "all" else f"known_at > prediction_time - {literal(window)}"
        seen = f"""
            SELECT sample, place, file_row_number, numeric_value::DOUBLE AS value,
                (epoch_us(time) - epoch_us(prediction_time)) / 3.6e9 AS hours
            FROM {self._events(codes, len(statistics) or 1)} JOIN samples USING (subject_id)
            WHERE known_at <= prediction_time AND {opens}"""
        if not statistics:
            self.queries.append(f"SELECT sample, place, count(*) FROM ({seen}) GROUP BY ALL")
            self.columns += [Column(code, "", "count") for code in codes]
            return
        self.queries.append(f"""
            SELECT sample, place + unnest(range({len(statistics)})), unnest(summary) FROM (
                SELECT sample, place,
                    [{", ".join(STATISTICS[name] for name in statistics)}] AS summary
                FROM ({seen}) WHERE value NOTNULL GROUP BY sample, place
            )""")
        self.columns += [Column(code, name, "value") for code in codes for name in statistics]

    def _events(self, codes: list[str], width: int) -> str:
        """The events with these codes, each with the `place` of its code's first column."""
        first, count = len(self.columns), len(codes)
        return f"""events JOIN (
            SELECT unnest({text_list(codes)}) AS code,
                unnest(range({first}, {first + count * width}, {width})) AS place
        ) USING (code)"""
