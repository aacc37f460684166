from datetime import date, timedelta
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ehrdrift.cohorts.periods import Day, cut_periods
from ehrdrift.errors import StudyError
from ehrdrift.study.calendar import Timeline


def cut(dates, **timeline):
    days = [Day(day, day + timedelta(1), 1) for day in sorted(dates)]
    return cut_periods(Timeline(**timeline), days)


DATES = [date(2015, 3, 31), date(2015, 4, 1), date(2015, 12, 31), date(2016, 1, 1)]


@pytest.mark.parametrize(
    ("periods", "train_until", "training", "later"),
    [
        ("year", None, "2015", "2016"),
        ("half", None, "2015-H1", "2015-H2 2016-H1"),
        ("quarter", 2015, "2015-Q1 2015-Q2 2015-Q4", "2016-Q1"),
        ("month", "2015-04", "2015-03 2015-04", "2015-12 2016-01"),
        ({"years": 3}, None, "2015-2017", ""),
        ({"years": 3}, 2015, "2015", "2016-2017"),
        ("year", "2015-03-31", "2015-Q1", "2015-04-01 2016"),
        ({"stays": 2}, None, "2015-03-31", "2015-12-31"),
        ({"starts": ["2015-04", 2015, 2016, 2030]}, None, "2015-Q1", "2015-04-01 2016-01-01"),
    ],
)
def test_labels_and_the_training_window(periods, train_until, training, later):
    found = cut(DATES, periods=periods, train_until=train_until)
    assert [period.label for period in found if period.training] == training.split()
    assert [period.label for period in found if not period.training] == later.split()


@pytest.mark.parametrize(("last", "full"), [(date(2016, 10, 1), False), (date(2016, 12, 1), True)])
def test_a_short_last_period_is_not_full(last, full):
    assert [period.full for period in cut([DATES[0], last], periods="year")] == [True, full]


def test_a_row_dated_by_its_year_cannot_be_placed_in_a_quarter():
    with pytest.raises(StudyError, match="dated only 2015"):
        cut_periods(Timeline(periods="quarter"), [Day(date(2015, 1, 1), date(2016, 1, 1), 1)])


days = st.dates(date(2010, 1, 1), date(2014, 12, 31))
rules = st.one_of(
    st.dictionaries(
        st.sampled_from(["months", "years", "stays"]), st.integers(1, 7), min_size=1, max_size=1
    ),
    st.lists(days, max_size=4).map(lambda starts: {"starts": [2010, *starts]}),
)


@settings(max_examples=200)
@given(st.sets(days, min_size=1), rules, days)
def test_periods_partition_time(dates, rule, train_until):
    periods = cut(dates, periods=rule, train_until=train_until)
    assert all(before.end <= after.start for before, after in pairwise(periods))
    assert len({period.label for period in periods}) == len(periods)
    for day in dates:
        [home] = [period for period in periods if period.start <= day < period.end]
        assert home.training == (day <= train_until)


def test_blocks_of_stays_start_afresh_when_training_ends():
    first = date(2015, 1, 1)
    days = [Day(first + timedelta(n), first + timedelta(n + 1), 1) for n in range(30)]
    periods = cut_periods(Timeline(periods={"stays": 10}, train_until="2015-01-13"), days)
    assert [period.start.day for period in periods] == [1, 11, 14, 24]
