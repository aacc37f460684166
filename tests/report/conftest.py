import numpy as np
import pytest

from studies import drifting_table, run_study, table_study


@pytest.fixture(scope="session")
def odd_names():
    return ["<script>", "=SUM(A1)", r"$\x$", "a'b\"c", "{x}"]


@pytest.fixture(scope="session")
def odd(tmp_path_factory, odd_names):
    """A study whose names look like code, with ids and a rare ward that are easy to search for."""
    folder = tmp_path_factory.mktemp("odd")
    table = drifting_table(1500)
    tag, formula, maths, quotes, braces = odd_names
    table["patient"] += 770_000_000
    table["ward"] = np.resize(odd_names, len(table))
    table["code"] = np.resize(odd_names, len(table))
    table["unit"] = np.where(table.index % 700 == 0, "RAREUNIT", "usual")
    table[maths] = table.pop("steady") * np.where(table.day > "2017", 10, 1)
    table = table.rename(columns={"fragile": formula, "noise": quotes, "y": tag, "risk": braces})
    study = table_study(
        folder,
        table,
        note=" ".join(odd_names),
        tasks={"outcome": {"label": tag}},
        groups={
            "steady": {"columns": [maths], "category": maths},
            "fragile": {"columns": [formula], "category": "_hidden"},
            "rest": {"columns": [quotes, "unit"], "code_columns": ["code"], "category": tag},
        },
        models={"logistic": {}, "vendor": {"type": "scores", "column": braces}},
        subgroups=["ward", "unit"],
        describe=["ward", "unit", formula],
        describe_by=["period", "ward"],
        analyses=["decay", "attribution", "diagnosis"],
        refits=1,
        bootstraps=40,
    )
    return run_study(folder, skip=(), **study)


@pytest.fixture(scope="session")
def five_tasks(tmp_path_factory):
    """Of two models, the second has decayed, and for all but the second task."""
    folder, table = tmp_path_factory.mktemp("five"), drifting_table(1500)
    table["rare"] = table.steady + np.random.default_rng(0).logistic(size=len(table)) > 3.5
    labels = {"mortality": "y", "sepsis": "rare", "long stay": "y", "aki": "y", "readmission": "y"}
    study = table_study(
        folder,
        table,
        tasks={name: {"label": label} for name, label in labels.items()},
        groups={name: {"columns": [name]} for name in ("steady", "fragile")},
        models={"vendor": {"type": "scores", "column": "risk"}, "logistic": {}},
        analyses=["decay", "attribution"],
        refits=1,
        bootstraps=40,
    )
    return run_study(folder, skip=("figures",), **study)
