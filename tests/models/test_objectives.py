"""Each objective against values worked out by hand, and the loop that trains several seeds."""

import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_matrix, random_array
from scipy.special import expit, log_softmax

from ehrdrift.models.base import Ensemble
from ehrdrift.models.examples import Examples
from ehrdrift.registry import ALGORITHMS, load
from ehrdrift.study.models import ModelSettings
from ehrdrift.study.networks import network_params
from trainers import NO_TORCH

torch = pytest.importorskip("torch", reason=NO_TORCH)

from ehrdrift.models.neural import loop, objectives  # noqa: E402
from ehrdrift.models.neural.inputs import Inputs  # noqa: E402
from ehrdrift.models.neural.layers import SparseLinear, SparseRows  # noqa: E402
from ehrdrift.models.neural.models import Perceptron  # noqa: E402
from ehrdrift.models.neural.network import Network  # noqa: E402

ROBUST = [name for name in ALGORITHMS if name != "erm"]
RNG = np.random.default_rng(0)
LOGITS, HIDDEN = RNG.normal(size=12), RNG.normal(size=(12, 3))
LABELS = np.arange(12) % 3 % 2.0
# Environment 2 is absent, and 4 has one row.
ENVIRONMENT = np.array([0, 0, 0, 0, 0, 1, 1, 1, 3, 3, 3, 4])
MEMBERS = [each == ENVIRONMENT for each in (0, 1, 3, 4)]


def log_losses(logits, labels=LABELS):
    return -np.log(np.where(labels, expit(logits), 1 - expit(logits)))


def seen(logits=LOGITS, hidden=HIDDEN, labels=LABELS, environment=ENVIRONMENT):
    """Beside a second member, which must not matter to the first."""
    parts = (logits, hidden, labels, np.ones(len(labels)), environment)
    stacked = (torch.tensor(np.stack([part, np.roll(part, k, 0)])) for k, part in enumerate(parts))
    return objectives.Seen(*stacked, environments=5)


def penalty(name, batch):
    return (load(ALGORITHMS[name])(3.0).loss(batch) - objectives.ERM().loss(batch))[0].item() / 3


def test_erm_is_the_mean_log_loss_of_the_labelled_rows():
    batch = seen(labels=np.where(ENVIRONMENT == 3, np.nan, LABELS))
    expected = log_losses(LOGITS)[ENVIRONMENT != 3].mean()
    assert objectives.ERM().loss(batch)[0].item() == pytest.approx(expected)


def test_irm_is_the_squared_slope_of_each_loss_in_a_factor_on_the_logits():
    step = 1e-5
    slopes = (log_losses(LOGITS * (1 + step)) - log_losses(LOGITS * (1 - step))) / (2 * step)
    assert penalty("irm", seen()) == pytest.approx(sum(slopes[own].mean() ** 2 for own in MEMBERS))


def test_coral_compares_means_and_covariances_of_each_pair():
    distances = [
        np.mean((a.mean(0) - b.mean(0)) ** 2) + np.mean((np.cov(a.T) - np.cov(b.T)) ** 2)
        for a, b in combinations([HIDDEN[own] for own in MEMBERS[:3]], 2)
    ]
    assert penalty("coral", seen()) == pytest.approx(np.mean(distances))
    # Means of 1 and 3, and variances of 2 and 8.
    tiny = seen(np.zeros(4), np.c_[[0.0, 2, 1, 5]], np.zeros(4), np.array([0, 0, 1, 1]))
    assert penalty("coral", tiny) == pytest.approx(2**2 + 6**2)


def test_mmd_compares_log_risks_under_a_gaussian_kernel():
    def kernel(first, second):
        return np.mean([np.exp(-((a - b) ** 2)) for a in first for b in second])

    pairs = combinations([np.log(expit(LOGITS[own])) for own in MEMBERS], 2)
    expected = np.mean([kernel(a, a) + kernel(b, b) - 2 * kernel(a, b) for a, b in pairs])
    assert penalty("mmd", seen()) == pytest.approx(expected)


def test_group_dro_follows_its_published_updates_on_balanced_batches():
    environment, objective, weights = np.arange(12) // 4, objectives.GroupDRO(0.7), np.ones(3) / 3
    for logits in (LOGITS, -LOGITS, 2 * LOGITS):
        losses = log_losses(logits).reshape(3, 4).mean(1)
        weights = weights * np.exp(0.7 * losses) / (weights * np.exp(0.7 * losses)).sum()
        found = objective.loss(seen(logits, environment=environment))[0].item()
        assert found == pytest.approx(weights @ losses)


def test_the_adversarial_penalty_is_minus_the_loss_of_an_adversary_that_learns():
    objective, batch = objectives.Adversarial(1.0), seen()
    first = objective.penalty(batch)[0].item()
    for _ in range(200):
        objective.penalty(batch)
    values = HIDDEN
    for index in (0, 2):
        layer = objective.adversary.layers[index]
        weight = layer.parametrizations.weight.original[0].detach().numpy()
        values = values @ weight.T / np.linalg.norm(weight, 2) + layer.bias[0].detach().numpy()
        values = values if index else np.maximum(values, values / 100)
    expected = log_softmax(values, axis=1)[np.arange(12), ENVIRONMENT].mean()
    assert objective.penalty(batch)[0].item() == pytest.approx(expected, abs=1e-3)
    assert expected > first + 0.1


@pytest.fixture(scope="module")
def examples():
    rng = np.random.default_rng(0)
    features = csr_matrix(random_array((900, 20), density=0.3, rng=0, dtype=np.float32))
    labels = (rng.random(900) < expit(features @ rng.normal(0, 2, 20))).astype(np.float32)
    environments = rng.choice(3, 900, p=[0.6, 0.3, 0.1])
    return [
        Examples(
            Inputs(features[own], []), labels[own], np.arange(900)[own], None, environments[own]
        )
        for own in (slice(600), slice(600, None))
    ]


def scores(training, validation, ensemble, **params):
    settings = ModelSettings(type="mlp", params={"width": 8, "epochs": 3} | params)
    model = Perceptron(settings, 0, "cpu").as_ensemble(ensemble)
    model.fit(training, validation)
    return model.predict(validation.features)


@pytest.mark.parametrize("name", ROBUST)
def test_a_penalty_of_zero_is_erm_and_a_large_one_is_not(examples, name):
    plain = scores(*examples, Ensemble(range(2)))
    assert scores(*examples, Ensemble(range(2), name, 0)) == pytest.approx(plain, abs=1e-5)
    assert scores(*examples, Ensemble(range(2), name, 10)) != pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize("name", ["coral", "mmd", "adversarial"])
def test_unlabelled_rows_change_nothing_at_a_penalty_of_zero(examples, name):
    training, validation = examples
    labels = np.append(training.labels, np.full(300, np.nan, dtype=np.float32))
    both = Inputs(csr_matrix(np.vstack([each.features.static.toarray() for each in examples])), [])
    adapting = replace(training, features=both, labels=labels, environments=np.isnan(labels))
    plain = scores(*examples, Ensemble(range(1)), dropout=0)
    found = scores(adapting, validation, Ensemble(range(1), name, 0), dropout=0)
    assert found == pytest.approx(plain, abs=1e-5)


@pytest.mark.parametrize("name", ["erm", "group_dro", "irm", "coral", "mmd"])
def test_seeds_trained_together_equal_those_trained_alone(examples, name):
    given = {"width": 8, "dropout": 0, "patience": 2, "learning_rate": 0.01, "epochs": 30}
    params = network_params("mlp", given)
    torch.manual_seed(0)
    together, alone = (
        Network(20, [], 2, params, 0, 3),
        [Network(20, [], 2, params, 0) for _ in "abc"],
    )
    for member, network in enumerate(alone):
        for own, shared in zip(network.parameters(), together.parameters(), strict=True):
            own.data = shared.data.view(3, -1)[member].clone().view_as(own)
    objective, epochs = load(ALGORITHMS[name]), set()
    loop.train(together, *examples, params, range(3), objective(0.1))
    for member, network in enumerate(alone):
        epochs.add(len(loop.train(network, *examples, params, [member], objective(0.1))))
        found, expected = (loop.logits(each, examples[1].features) for each in (together, network))
        torch.testing.assert_close(found[member], expected[0], atol=0.01, rtol=0)
    assert len(epochs) > 1


def test_a_model_gives_a_row_for_each_seed_however_it_groups_them(examples, monkeypatch):
    alone = scores(*examples, Ensemble(range(3)))
    assert (scores(*examples, Ensemble(range(1, 3))) == alone[1:]).all()
    monkeypatch.setattr(Perceptron, "most_together", lambda *_: 2)
    together = scores(*examples, Ensemble(range(3), "adversarial", 0))
    assert together[2] == pytest.approx(alone[2], abs=1e-5)
    assert len({tuple(row) for row in together}) == 3


@pytest.mark.parametrize("binary", [False, True])
def test_the_sparse_layer_equals_a_dense_one_forwards_and_backwards(binary):
    matrix = csr_matrix(random_array((30, 50), density=0.05, rng=0, dtype=np.float32))
    matrix = matrix.sign() if binary else matrix
    places, layer = np.random.default_rng(0).integers(30, size=(3, 20)), SparseLinear(3, 50, 7)
    rows = SparseRows.of(matrix, "cpu").take(torch.as_tensor(places.ravel()))
    dense = torch.from_numpy(matrix.toarray()[places]) @ layer.weight.view(3, 50, 7) + layer.bias
    torch.testing.assert_close(sparse := layer(rows), dense)
    torch.testing.assert_close(
        *(torch.autograd.grad(result.square().sum(), layer.weight) for result in (sparse, dense))
    )
    torch.testing.assert_close(rows.sorted_by_column(50), rows.transposed(50))


def test_the_loop_needs_only_torch_numpy_and_scipy():
    others = ["pydantic", "pandas", "duckdb", "numba", "sklearn", "yaml", "pyarrow"]
    code = f"import sys; sys.modules.update(dict.fromkeys({others})); import {loop.__name__}"
    subprocess.run([sys.executable, "-c", code], check=True)
