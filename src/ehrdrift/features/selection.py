"""Chooses a block's columns by how many of the training patients have them."""

import numpy as np
from scipy.sparse import csr_matrix

from ehrdrift.cohorts.cohort import Index
from ehrdrift.features.block import Block
from ehrdrift.features.stacking import in_runs


def kept_columns(block: Block, rows: Index) -> Index:
    """The columns that these rows have, less those that the group's settings prune."""
    encoding, column = block.encoding, np.arange(len(block.columns))
    kept = np.zeros(len(column), dtype=bool)
    for run in block.runs(rows):
        kept[run.indices] = True
    if encoding.min_patients:
        kept &= _patients_with(block, rows, column) >= encoding.min_patients
    if encoding.top_codes:
        # These come sorted, so names break ties.
        _, code = np.unique([column.feature for column in block.columns], return_inverse=True)
        commonest = np.argsort(-_patients_with(block, rows, code), kind="stable")
        kept &= np.isin(code, commonest[: encoding.top_codes])
    return np.flatnonzero(kept)


def _patients_with(block: Block, rows: Index, item: Index) -> Index:
    """For each item, the patients who have a cell in any column whose `item` it is."""
    patients, patient_of_row = np.unique(block.patient[rows], return_inverse=True)
    has = csr_matrix((len(patients), len(item)), dtype=bool)
    for run in in_runs(np.arange(len(rows)), block.cells_a_row):
        raw = block.matrix[rows[run]]
        owner = np.repeat(patient_of_row[run], np.diff(raw.indptr))
        has += csr_matrix((np.ones(raw.nnz, dtype=bool), (owner, item[raw.indices])), has.shape)
    return np.bincount(has.indices, minlength=len(item))
