"""Whether a stamp of 00:00:00 is a date or a time, decided for each code from its other times."""

import numpy as np
import pandas as pd
import pytest

from ehrdrift.sources.storing import store_events
from ehrdrift.study.data import MedsData
from hospitals import frame, stored_events
from studies import open_data

START = pd.Timestamp("2019-01-01")


def charted(rng, count, step):
    """Times over two years, on a grid."""
    return pd.Series(rng.choice(pd.date_range(START, "2020-12-31", freq=step), count))


def dated(times, chosen):
    return times.mask(chosen, times.dt.normalize())


def midnights(folder, path, **settings):
    data = MedsData(format="meds", path=str(path), **settings)
    store_events(data, data.files(), folder / "store")
    events = stored_events(data, folder / "store")
    events = events[events.time == events.time.dt.normalize()]
    return events.assign(exact=events.latest == events.time)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng = np.random.default_rng(0)
    hourly = charted(rng, 20_000, "h")
    in_spring = hourly.between("2020-04-01", "2020-04-15")
    by_day = hourly[hourly.dt.hour.isin([8, 12, 16, 20])]
    codes = {
        "hourly": hourly,
        "rounds": charted(rng, 3000, "4h"),
        "dates": charted(rng, 3000, "D"),
        "dates in 2019": dated(hourly, hourly < "2020"),
        "dates for two weeks": dated(hourly, in_spring),
        "a few dates among hours": dated(hourly, rng.random(len(hourly)) < 0.03),
        "a few dates among minutes": dated(charted(rng, 9000, "min"), rng.random(9000) < 0.005),
        "dates among morning draws": dated(
            charted(rng, 3000, "D") + pd.Timedelta("4h"), rng.random(3000) < 0.1
        ),
        "dates among daytime rounds": dated(by_day, rng.random(len(by_day)) < 0.15),
        "rare": START + pd.Series(pd.to_timedelta(range(0, 48, 4), "h")),
    }
    path = tmp_path_factory.mktemp("midnights") / "events.parquet"
    events = [(n, time, code) for code, times in codes.items() for n, time in enumerate(times)]
    frame(events).to_parquet(path)
    return path


def test_each_code_is_judged_by_its_own_times(tmp_path, path):
    found = midnights(tmp_path, path)
    month = found.time.dt.strftime("%Y-%m")
    expected = (
        found.code.isin(["hourly", "rounds"])
        | (found.code == "dates in 2019") & (month >= "2020")
        | (found.code == "dates for two weeks") & (month != "2020-04")
    )
    assert found.code.nunique() == 10
    assert not found.exact[~expected].any()
    assert found[expected].groupby("code").exact.mean().min() > 0.9


@pytest.mark.parametrize("midnight", ["date_only", "exact"])
def test_the_study_can_decide_for_all_codes(tmp_path, path, midnight):
    assert set(midnights(tmp_path, path, midnight=midnight).exact) == {midnight == "exact"}


def test_the_meds_demo_is_charted_at_midnight(tmp_path):
    found = midnights(tmp_path, open_data("mimic-iv-demo-meds"))
    assert found.exact[found.code.str.startswith("LAB//22")].mean() > 0.88
    # MIMIC holds only the dates of these.
    dates = found.code.str.match("PROCEDURE//ICD|HCPCS|Blood Pressure|Weight|BMI|MEDS_")
    assert dates.sum() > 3000
    assert not found.exact[dates].any()
