"""The ICU stays of the MIMIC-IV demo, against the tables of the MIMIC code repository."""

import pytest

from ehrdrift.clinical import hourly, sofa
from ehrdrift.clinical.chart import Chart
from ehrdrift.cohorts.episodes import create_episodes
from ehrdrift.registry import OUTCOMES, load
from ehrdrift.sources.events import EventRecords
from ehrdrift.sources.storing import store_events
from ehrdrift.sql import connect, literal, scalar
from ehrdrift.study.data import MimicData
from ehrdrift.study.tasks import OutcomeTask
from studies import open_data

STAYS = 140
# The reference's own values and baselines, staged in decimal arithmetic instead of binary.
EXACT_STAGES = """(
    SELECT stay_id, charttime, aki_stage_creat AS published, creat::DECIMAL(9, 4) AS c,
        creat_low_past_48hr::DECIMAL(9, 4) AS m48, creat_low_past_7day::DECIMAL(9, 4) AS m7,
        c >= m48 + 0.3 OR c >= 1.5 * m7 AS injured,
        CASE WHEN c >= 3 * m7 OR (c >= 4 AND injured) THEN 3 WHEN c >= 2 * m7 THEN 2
            WHEN injured THEN 1 END AS exact
    FROM kdigo_stages)"""


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    demo, derived = open_data("mimic-iv-demo"), open_data("mimic-iv-demo-derived")
    data, store = MimicData(format="mimic", path=str(demo)), tmp_path_factory.mktemp("store")
    store_events(data, data.files(), store)
    with connect() as db:
        records = EventRecords(db, data, store)
        create_episodes(records, "icu")
        for table in ("sepsis3", "sofa", "kdigo_stages", "ventilation"):
            db.execute(f"CREATE TABLE {table} AS FROM {literal(derived / f'{table}.csv.gz')}")
        db.execute(f"""
            CREATE TABLE ids AS SELECT stay, stay_id FROM episodes
            JOIN {literal(demo / "icu/icustays.csv.gz")} icu
                ON episodes.subject_id = icu.subject_id AND start = intime""")
        assert scalar(db, "SELECT count(*) FROM ids") == STAYS
        yield records


def compare(records, task, time, rows):
    """The reference's cases, and the stays with the same label and with the same onset."""
    task = OutcomeTask(stay="icu", **task)
    ours = load(OUTCOMES[task.kind])(records, task, "task").onsets()
    return records.db.sql(f"""
        SELECT count(theirs), count_if((onset IS NULL) = (theirs IS NULL)),
            count_if(onset IS NOT DISTINCT FROM theirs)
        FROM ids LEFT JOIN ({ours}) USING (stay)
        LEFT JOIN (SELECT stay_id, min({time}) AS theirs FROM {rows} GROUP BY ALL) USING (stay_id)
    """).fetchall()[0]


@pytest.mark.parametrize(
    ("onset", "time", "same"),
    [("suspicion", "suspected_infection_time", 140), ("organ_failure", "sofa_time", 136)],
)
def test_sepsis3(records, onset, time, same):
    task = {"outcome": "sepsis3", "onset": onset}
    assert compare(records, task, time, "sepsis3") == (62, STAYS, same)


def test_ventilation(records):
    rows = "ventilation WHERE ventilation_status = 'InvasiveVent'"
    assert compare(records, {"outcome": "ventilation"}, "starttime", rows) == (58, STAYS, 139)


@pytest.mark.parametrize(
    ("stage", "published"), [(1, (48, 137, 135)), (2, (22, 140, 140)), (3, (12, 140, 139))]
)
def test_kidney_injury_differs_only_by_the_references_rounding(records, stage, published):
    def against(column):
        rows = f"{EXACT_STAGES} WHERE {column} >= {stage}"
        return compare(records, {"outcome": "aki", "stage": stage}, "charttime", rows)

    assert against("exact")[1:] == (STAYS, STAYS)
    assert against("published") == published


def test_hourly_sofa(records, monkeypatch):
    monkeypatch.setattr(hourly, "STAYS_A_BATCH", 50)
    chart = Chart(records, "task", sofa.CONCEPTS + hourly.CONCEPTS)
    hours = hourly.scored_hours(chart, "icu")
    hourly.create_scores(chart, sofa.sofa_signals(chart, gcs=True), hours)
    [(same, total)] = records.db.sql("""
        SELECT count_if(score = sofa_24hours), count(*) FROM sofa JOIN ids USING (stay_id)
        LEFT JOIN scores ON scores.stay = ids.stay AND hour = endtime""").fetchall()
    assert (same, total) == (12_079, 12_255)
