"""Chooses a block's columns by how many of the training patients have them."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.cohorts.cohort import Index
from ehrdrift.features.block import Block


def kept_columns(block: Block, rows: Index) -> Index:
    """The columns that these rows have, less those that the group's settings prune."""
    raw, encoding = block.matrix[rows], block.encoding
    kept = np.bincount(raw.indices, minlength=len(block.columns)) > 0
    if encoding.min_patients:
        column = np.arange(len(block.columns))
        kept &= _patients_with(raw, block.patient[rows], column) >= encoding.min_patients
    if encoding.top_codes:
        # These come sorted, so names break ties.
        _, code = np.unique([column.feature for column in block.columns], return_inverse=True)
        commonest = np.argsort(-_patients_with(raw, block.patient[rows], code), kind="stable")
        kept &= np.isin(code, commonest[: encoding.top_codes])
    return np.flatnonzero(kept)


def _patients_with(raw: csr_matrix, patient: NDArray[np.uint64], item: Index) -> Index:
    """For each item, the patients who have a cell in any column whose `item` it is."""
    patients, patient_of_row = np.unique(patient, return_inverse=True)
    owner = np.repeat(patient_of_row.astype(np.int32), np.diff(raw.indptr))
    shape = (len(patients), len(item))
    has = csr_matrix((np.ones(raw.nnz, dtype=bool), (owner, item[raw.indices])), shape=shape)
    return np.bincount(has.indices, minlength=len(item))
