"""What the peers' scripts share. Import it first: it limits the libraries to one thread."""

import json
import os
import sys
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import lightgbm
import numpy as np
import pandas as pd
from scipy import sparse
from scors import Order, scors
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

JOB = json.loads(Path(sys.argv[1]).read_text())
CELLS = {}


def read_table():
    columns = [*JOB["time"], JOB["label"]]
    columns += [name for group in JOB["groups"].values() for name in group["columns"]]
    if JOB["path"].endswith(".parquet"):
        return pd.read_parquet(JOB["path"], columns=columns)
    codes = [n for group in JOB["groups"].values() if group["coded"] for n in group["columns"]]
    text = dict.fromkeys(codes, str)
    return pd.read_csv(JOB["path"], usecols=columns, dtype=text, na_values=JOB["missing"])


def encode(table, group, training):
    """A function from row numbers to the group's features, as learnt from the training rows."""
    if group["coded"]:
        encoder = TfidfVectorizer(analyzer=lambda row: [c for c in row if isinstance(c, str)])
    else:
        encoder = make_pipeline(SimpleImputer(), StandardScaler())
    key = tuple(group["columns"])
    if key not in CELLS:
        CELLS[key] = table[group["columns"]].to_numpy()
    encoder.fit(CELLS[key][training])
    return lambda rows: sparse.csr_matrix(encoder.transform(CELLS[key][rows]), dtype=np.float32)


def fast_auroc(labels, scores, counts):
    order = np.argsort(-scores)
    labels, scores = labels[order], scores[order].astype(np.float32)
    return [
        scors.roc_auc_bool_f32(labels, scores, weights=weights, order=Order.DESCENDING)
        for weights in counts.take(order, axis=1)
    ]


def resample_counts(rows, rng):
    counts = rng.multinomial(rows, np.full(rows, 1 / rows), JOB["bootstraps"])
    return np.vstack([np.ones(rows), counts]).astype(np.float32)


def trained(training, validation, labels, params, patience):
    rows = lightgbm.Dataset(training, labels[0])
    return lightgbm.train(
        params | {"objective": "binary", "verbosity": -1, "num_threads": 1},
        rows,
        valid_sets=[rows.create_valid(validation, labels[1])],
        callbacks=[lightgbm.early_stopping(patience, verbose=False)],
    )
