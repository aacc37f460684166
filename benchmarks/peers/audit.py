"""AUROC and average precision by year in NannyML, with the first year as its reference."""

import json
import os
import sys
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"

import nannyml
import pandas as pd

table = pd.read_parquet(json.loads(Path(sys.argv[1]).read_text())["path"])
first_year = table.time.dt.year == table.time.dt.year.min()
calculator = nannyml.PerformanceCalculator(
    metrics=["roc_auc", "average_precision"],
    y_true="label",
    y_pred_proba="score",
    problem_type="classification_binary",
    timestamp_column_name="time",
    chunk_period="Y",
)
result = calculator.fit(table[first_year]).calculate(table[~first_year])
years = result.filter(period="analysis").to_df()
print(json.dumps(dict(zip(years["chunk", "key"], years["roc_auc", "value"], strict=True))))
