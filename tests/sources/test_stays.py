import pytest

from ehrdrift.sources.stays import LONGEST_OVERLAP, End, pair_ends

DAY, END_OF_DAY = LONGEST_OVERLAP / 365, 0.99


@pytest.mark.parametrize(
    ("admissions", "discharges", "expected"),
    [
        pytest.param([1.2, 5.2], [3.5, 7.5], [3.5, 7.5], id="plain"),
        pytest.param([1.2, 5.2], [7.5], [None, 7.5], id="missing discharge"),
        pytest.param([5.2], [3.5], [None], id="missing admission"),
        pytest.param([1.2, 3.5], [3.5, 7.5], [3.5, 7.5], id="transfer"),
        pytest.param([1.2], [1], [1], id="discharge dated the same day"),
        pytest.param([1, 3], [3, 7], [3, 7], id="back on the day of discharge"),
        pytest.param([1, 3], [3.5, 7.5], [3.5, 7.5], id="only discharges have times"),
        pytest.param([1, 3, 7], [3, 3, 7], [3, 3, 7], id="day cases"),
        pytest.param([1, 3], [3, 3, 7], [3, 7], id="discharge recorded twice"),
        pytest.param([3], [3, 7], [7], id="discharge from a stay before the data"),
        pytest.param([1.2, 3.2], [3.5, 9.5], [9.5, 3.5], id="overlap"),
        pytest.param([1.2, 3.2, 5.2], [3.5, 5.5, 9.5], [9.5, 3.5, 5.5], id="two nested"),
        pytest.param([1.2, 5.2], [7.5, 7.5], [None, 7.5], id="one missing, one twice"),
        pytest.param([1.2, 500.2], [507.5, 600.5], [None, 507.5], id="too long for an overlap"),
    ],
)
def test_pairing(admissions, discharges, expected):
    """Times are in days, and whole numbers are dates without a time."""

    def ends(times):
        return [
            End(time, time * DAY, (time + END_OF_DAY * isinstance(time, int)) * DAY)
            for time in times
        ]

    found = dict(pair_ends(ends(admissions), ends(discharges)))
    assert [found[time] if found[time] > 0 else None for time in admissions] == expected
