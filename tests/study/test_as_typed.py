"""YAML's surprises mean what the user typed, in a file and through `--config`."""

import pytest
from snakemake.cli import parse_config

from ehrdrift.errors import StudyError
from ehrdrift.study.reading import read_study

BASE = """data: {format: table, path: x, time: day, subject: id}
tasks: {t: {label: y}}
groups: {g: {columns: x}}
"""
TYPED = {
    "data": "{subject: null, missing: [Yes, 0123, 1_000, 12:30, 250.00, off]}",
    "tasks": "{t: {positive: Yes, negative: NO}}",
    "models": "{logistic: {params: {C: 1e-2, fit_intercept: false, solver: saga}}}",
}


@pytest.mark.parametrize("by_flag", [False, True])
def test_values_are_read_as_typed(tmp_path, by_flag):
    (base := tmp_path / "base.yaml").write_text(BASE)
    if by_flag:
        study = read_study([base], parse_config([f"{k}={v}" for k, v in TYPED.items()]))
    else:
        (more := tmp_path / "more.yaml").write_text("\n".join(map(": ".join, TYPED.items())))
        study = read_study([base, more])
    assert study.data.missing == ("Yes", "0123", "1_000", "12:30", "250.00", "off")
    assert study.data.subject is None
    assert (study.tasks["t"].positive, study.tasks["t"].negative) == (("Yes",), ("NO",))
    assert study.models["logistic"].params == {"C": 0.01, "fit_intercept": False, "solver": "saga"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("  missing: -9, -8", r"data.missing: .* as \[a, b\]"),
        ("  time_format: %d/%m/%Y", "Put quotes around"),
        ("  time_format: '%d/%M/%Y'", "The month is %m"),
        ("  time_format: '%d/%m/%Y %H:%m'", "Minutes are %M"),
        ("  time_format: '%d/%m/%Y %I:%M'", "no AM or PM"),
        ("  time_format: '%d/%m/%Q'", "unknown code %Q"),
        ("  time_format: dd/mm/yyyy", "has no year"),
        ("  delimiter: |", "data.delimiter: .* in quotes"),
        ("  delimiter: tab", "data.delimiter: .* in quotes"),
        ("  decimal: ','\n  thousands: ','", "both ','"),
        ("\tskip: 1", "Line 2 holds a tab"),
        ("  skip:\xa01\n  sheet: a", "Line 2 holds a no-break space"),
    ],
)
def test_slips_are_named(tmp_path, line, message):
    (base := tmp_path / "base.yaml").write_text(BASE)
    (more := tmp_path / "more.yaml").write_text(f"data:\n{line}\n", encoding="utf-8")
    with pytest.raises(StudyError, match=message):
        read_study([base, more])
