"""Large sparse matrices, a run of rows at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.errors import StudyError

CELLS_AT_ONCE = 4_000_000
MOST_CELLS = 2**31 - 1  # what 32-bit indices can reach: 17 GB of features


def in_runs(rows: NDArray[np.intp], cells_a_row: float) -> Iterator[NDArray[np.intp]]:
    """Always at least one, which may be empty."""
    runs = min(int(len(rows) * cells_a_row // CELLS_AT_ONCE) + 1, max(len(rows), 1))
    yield from np.array_split(rows, runs)


def stack_rows(parts: Iterable[csr_matrix], of_rows: int = 0) -> csr_matrix:
    """Like SciPy's `vstack`, but it grows in place, and so never holds every cell twice.

    Told `of_rows`, the rows that there will be in all, it can refuse too many cells early.
    """
    values, columns, lengths = bytearray(), bytearray(), [np.zeros(1, dtype=np.int32)]
    rows = 1
    for part in parts:
        assert len(values) == part.dtype.itemsize * len(columns) // 4, "parts differ in precision"
        values += part.data.data
        columns += part.indices.astype(np.int32, copy=False).data
        lengths.append(np.diff(part.indptr))
        rows += part.shape[0]
        if len(columns) // 4 * max(of_rows / rows, 1) > MOST_CELLS:
            raise StudyError(
                f"groups: the features would fill over {MOST_CELLS:,} cells, which is the most. "
                "Predict less often, or ask for fewer codes, `windows` or `values`."
            )
    starts = np.concatenate(lengths).cumsum(dtype=np.int32)
    cells = np.frombuffer(values, part.dtype), np.frombuffer(columns, np.int32), starts
    return csr_matrix(cells, shape=(len(starts) - 1, part.shape[1]))
