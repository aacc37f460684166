import pytest

from ehrdrift.sources.stays import NO_DISCHARGE, pair_ends

END_OF_DAY = 0.99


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
    ],
)
def test_pairing(admissions, discharges, expected):
    """Times are in days, and whole numbers are dates without a time."""
    ends = [
        (1, is_admission, time, time + END_OF_DAY if isinstance(time, int) else time)
        for is_admission, times in ((False, discharges), (True, admissions))
        for time in times
    ]
    found = [None if end == NO_DISCHARGE else ends[end][2] for _, end in pair_ends(ends)]
    assert found == expected


def test_a_discharge_never_closes_another_patients_stay():
    assert list(pair_ends([(1, False, 5, 5), (2, True, 1, 1)])) == [(1, NO_DISCHARGE)]
