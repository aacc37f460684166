import numpy as np
import pytest

from studies import drifting_table, run_study, table_study


def decay_metrics(folder, table, kind, kept):
    study = table_study(folder, table, models={"m": {"type": kind}}, analyses=["decay"])
    study["tasks"]["outcome"]["keep_negatives"] = kept
    return run_study(folder, **study).table("decay/metrics").set_index(["period", "metric"])


@pytest.mark.parametrize(
    "kind", ["logistic", "lightgbm", "sklearn.linear_model.LogisticRegression"]
)
def test_thinning_changes_the_fit_but_no_tested_row_and_no_calibration(tmp_path, kind):
    table = drifting_table(8000, years=(2015, 2016))
    whole, thinned = (decay_metrics(tmp_path, table, kind, kept) for kept in (1, 0.2))
    assert thinned[["n", "positives"]].equals(whole[["n", "positives"]])
    assert not np.allclose(thinned.estimate, whole.estimate, atol=1e-5)
    # Uncorrected, a fifth of the negatives would bring O:E to about a half.
    assert thinned.estimate["2016", "oe"] == pytest.approx(1, abs=0.1)
    assert thinned.estimate["2016", "auroc"] > whole.estimate["2016", "auroc"] - 0.025
