"""YAML's surprises mean what the user typed, in a file and through `--config`."""

import pytest
from snakemake.cli import parse_config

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
