"""A label whose definition changed on some day.

Candidates come with a label under each definition. One that is at risk under only one of them has
no label under the other.
"""

from datetime import date

from ehrdrift.cohorts.funnel import Funnel
from ehrdrift.errors import StudyError
from ehrdrift.sql import literal, scalar

LABEL_COLUMNS = ("label", "stay_label", "onset")
FORMER, RELABELLED = "former_", "relabelled_"
"""Prefixes for those columns."""


def apply_definitions(funnel: Funnel, changed_on: date) -> None:
    """Give each sample the label of its day, and keep the new one beside it for relabelling."""
    db, before = funnel.db, f"date < {literal(changed_on)}"
    if scalar(db, f"SELECT bool_or({before} AND until > {literal(changed_on)}) FROM samples"):
        raise StudyError(
            f"{funnel.key}.formerly: some rows are dated too coarsely to tell whether they are "
            f"before {changed_on}. Make `before` the first day of a period."
        )
    first, last = db.execute("SELECT min(date)::DATE, max(date)::DATE FROM samples").fetchall()[0]
    if not first < changed_on <= last:
        raise StudyError(
            f"{funnel.key}.formerly: every sample is on one side of {changed_on}, so the label "
            "never changes. Correct `before`."
        )
    funnel.keep("at risk under the new definition, once it applies", f"{before} OR at_risk")
    in_force = (f"if({before}, {FORMER}{name}, {name}) AS {name}" for name in LABEL_COLUMNS)
    new = (f"samples.{name} AS {RELABELLED}{name}" for name in LABEL_COLUMNS)
    db.execute(f"""CREATE OR REPLACE TABLE samples AS
        SELECT * REPLACE ({", ".join(in_force)}), {", ".join(new)} FROM samples""")
