"""A brute-force search for a few patients that the shareable breakdowns would isolate."""

from itertools import combinations

import numpy as np
import pandas as pd

from ehrdrift.analyses.description.breakdown import breakdown_rows
from ehrdrift.analyses.description.variables import Variable

NAMES = ["period", "Outcome", "site", "sex"]
SPLITS = {"period": ["period"], "outcome": ["Outcome"], "site": ["site"]}
SPLITS["period+outcome"] = ["period", "Outcome"]


def random_cells(rng):
    """Empty cells are what lets one table be subtracted from another, so there are many."""
    cells = pd.DataFrame(np.ndindex(rng.integers(2, 4), 2, 2, 2), columns=NAMES)
    cells["n"] = rng.choice([0, 3, 8, 30], len(cells), p=rng.dirichlet([3, 1, 1, 4]))
    return cells[cells.n > 0].reset_index(drop=True)


def shareable_tables(cells):
    people = cells.loc[cells.index.repeat(cells.n)]
    period, outcome, site, sex = (
        Variable(name, list("abc")[: people[name].max() + 1], people[name].to_numpy())
        for name in NAMES
    )
    entries = {"period": period, "outcome": outcome, "site": site}
    rows = breakdown_rows(entries, period, outcome, [sex], np.arange(len(people)))
    return {
        frozenset([*SPLITS[row["by"]], row["characteristic"]]) - {"Size"}
        for row in rows
        if row["shareable"]
    }


def isolated(cells, tables):
    """Each set of 1 to 10 patients whose count is a linear combination of the tables' cells."""
    grid = cells[NAMES].to_numpy()
    sums = [np.ones((1, len(cells)))]
    for table in tables:
        own = grid[:, [NAMES.index(name) for name in table]]
        sums.append((own[:, None] == own).all(axis=2))
    sums = np.vstack(sums)
    unexplained = np.eye(len(cells)) - np.linalg.pinv(sums, rcond=1e-9) @ sums
    n = cells.n.to_numpy()
    return {
        chosen
        for size in (1, 2, 3)
        for chosen in combinations(np.flatnonzero(n < 11), size)
        if n[list(chosen)].sum() < 11 and abs(unexplained[list(chosen)].sum(axis=0)).max() < 1e-6
    }


def test_no_arithmetic_on_the_tables_isolates_a_few_patients():
    rng, shown = np.random.default_rng(0), 0
    for _ in range(120):
        cells = random_cells(rng)
        tables = shareable_tables(cells)
        shown += len(tables)
        for table in tables:
            assert not isolated(cells, [table])
        # The table of periods hides its own small cells, so it tells something between these two.
        for periods in ([{"period"}, {"Outcome"}], [{"period", "Outcome"}]):
            assert isolated(cells, [*tables, *periods]) == isolated(cells, periods)
    assert shown > 400
