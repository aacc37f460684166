"""The diagnosis of the simulated hospital, and of public data whose changes are documented."""

import pytest
import yaml

from studies import ROOT, nhanes_study, open_data, run_study

HOSPITAL = {"format": "simulated", "start": 2010, "inpatient_detail": False, "vocabulary": 300}
DIAGNOSIS = {"tasks": {"stay": {"outcome": "long_stay"}}, "analyses": ["diagnosis"], "refits": 2}


def test_three_faults_are_three_stories_each_dated_to_its_month(tmp_path):
    drift = [
        {"name": "unit_change", "at": "2011-03-15"},
        {"name": "coding_switch", "at": "2011-10-01"},
        {"name": "feed_outage", "at": "2012-03-10", "until": "2012-09-01", "feed": "vitals"},
    ]
    groups = {
        "labs": {"codes": ["LAB//*"], "window": "14d", "values": ["max", "last"]},
        "vitals": {"codes": ["VITAL//*"], "window": "3d", "step": "1d", "values": ["last"]},
        "diagnoses": {"codes": ["DIAGNOSIS//*"], "window": "365d"},
    }
    data = HOSPITAL | {"end": 2013, "stays_per_year": 2500, "drift": drift}
    calendar = {"periods": "month", "train_until": 2010}
    run = run_study(tmp_path, (), data=data, groups=groups, **calendar, **DIAGNOSIS)
    stories = run.table("diagnosis/stories")[:3].set_index("group")
    assert stories[["kind", "period"]].T.to_dict("list") == {
        "labs": ["scale", "2011-03"],
        "diagnoses": ["vanished", "2011-10"],
        "vitals": ["vanished", "2012-03"],
    }
    assert stories.until.dropna().to_dict() == {"vitals": "2012-08-31"}
    assert (stories.impact > 0).all()
    assert stories.appeared["diagnoses"] > 10
    [lab] = run.table("diagnosis/findings").query("group == 'labs'").itertuples()
    assert (lab.feature, lab.factor) == ("LAB//creatinine", pytest.approx(88.4, rel=0.05))
    assert len(list(run.output.glob("figures/*/diagnosis/*.png"))) == 1


def test_a_network_is_probed_through_its_sequences(tmp_path):
    pytest.importorskip("torch")
    drift = [{"name": "feed_outage", "at": "2011-01-01", "feed": "vitals"}]
    run = run_study(
        tmp_path,
        data=HOSPITAL | {"end": 2011, "stays_per_year": 1500, "drift": drift},
        groups={"vitals": {"codes": "VITAL//*", "window": "2d", "step": "1d", "values": ["last"]}},
        models={"gru": {}},
        **DIAGNOSIS | {"analyses": ["decay", "diagnosis"], "refits": 1, "bootstraps": 20},
    )
    auroc = run.table("decay/metrics").query("metric == 'auroc'").estimate.iloc[0]
    assert list(run.table("diagnosis/stories").impact) == pytest.approx([auroc - 0.5], abs=0.01)


def test_the_top_story_of_nhamcs_is_its_new_diagnosis_codes(tmp_path):
    study = yaml.safe_load((ROOT / "config/studies/nhamcs.yaml").read_text())
    study["data"]["path"] = str(open_data("nhamcs-ed") / "visits_2015_2021.csv.gz")
    run = run_study(tmp_path, **study | {"refits": 1, "analyses": {"diagnosis": {"measured": 8}}})
    top = run.table("diagnosis/stories").iloc[0]
    assert (top.group, top.kind, top.period) == ("diagnoses", "vanished", "2016")
    assert top.appeared > 100


def test_nhanes_lacks_crp_in_two_unlabelled_cycles(tmp_path):
    run = run_study(
        tmp_path,
        **nhanes_study(),
        train_until=2002,
        refits=1,
        analyses=["diagnosis"],
    )
    [crp] = run.table("diagnosis/findings").query("feature == 'crp'").itertuples()
    assert (crp.kind, crp.period, crp.until) == ("vanished", "2011", "2013-12-31")
    assert list(run.table("diagnosis/models").period) == ["2011"]
