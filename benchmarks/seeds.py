"""Twenty seeds at the domain adaptation paper's shape, beside a plain PyTorch loop over seeds.

    python benchmarks/seeds.py [--device cuda]

It needs only torch, NumPy and SciPy: ehrdrift's training loop is read from this checkout. Both
take the same number of steps, from the same kind of start, with dropout and Adam alike.
"""

import argparse
import sys
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from scipy.sparse import csr_matrix
from torch import nn

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

from ehrdrift.models.examples import Examples
from ehrdrift.models.neural import loop
from ehrdrift.models.neural.inputs import Inputs
from ehrdrift.models.neural.network import Network
from ehrdrift.models.neural.objectives import ERM

ROWS, HELD_OUT, COLUMNS, FILLED = 25_000, 4_000, 30_000, 0.015
WIDTH, BATCH, DROPOUT, RATE = 128, 256, 0.5, 1e-4


def simulated(rng):
    """Binary columns from rare to common, of which the common ones carry the label."""
    shares = 1 / (np.arange(COLUMNS) + 100)
    rows, cells = ROWS + HELD_OUT, round(1.06 * FILLED * COLUMNS)
    columns = rng.choice(COLUMNS, (rows, cells), p=shares / shares.sum()).astype(np.int32)
    starts = np.arange(rows + 1, dtype=np.int32) * cells
    matrix = csr_matrix(
        (np.ones(columns.size, np.float32), columns.ravel(), starts), (rows, COLUMNS)
    )
    matrix.sum_duplicates()
    matrix.data[:] = 1
    signal = matrix[:, :300] @ rng.normal(size=300)
    labels = 2 * (signal - signal.mean()) / signal.std() + rng.logistic(size=rows) > 2.5
    return matrix, labels.astype(np.float32)


def ours(matrix, labels, options):
    params = SimpleNamespace(
        **{"width": WIDTH, "dropout": DROPOUT, "learning_rate": RATE, "rate_decay": 1.0},
        **{"batch_size": BATCH, "batches_per_epoch": options.steps, "epochs": 1, "patience": 0},
    )
    training = Examples(Inputs(matrix[:ROWS], []), labels[:ROWS], np.arange(ROWS))
    held_out = Inputs(matrix[ROWS:], [])

    def run(seeds):
        torch.manual_seed(seeds[0])
        with torch.device(options.device):
            network = Network(COLUMNS, [], 2, params, log_odds(labels), len(seeds))
        loop.train(network, training, None, params, seeds, ERM())
        return lambda: loop.logits(network, held_out)

    return run


def plain(matrix, labels, options, fused=None):
    """The whole matrix is made dense once, on the device, which is its quickest form."""
    dense = torch.from_numpy(matrix.toarray()).to(options.device)
    targets = torch.from_numpy(labels).to(options.device)

    def run(seeds):
        torch.manual_seed(seeds[0])
        with torch.device(options.device):
            network = nn.Sequential(
                *(nn.Linear(COLUMNS, WIDTH), nn.LeakyReLU(), nn.Dropout(DROPOUT)),
                *(nn.Linear(WIDTH, WIDTH), nn.LeakyReLU(), nn.Dropout(DROPOUT)),
                nn.Linear(WIDTH, 1),
            )
            order = torch.cat(
                [torch.randperm(ROWS) for _ in range(options.steps * BATCH // ROWS + 1)]
            )
        nn.init.constant_(network[-1].bias, log_odds(labels))
        optimiser = torch.optim.Adam(network.parameters(), RATE, fused=fused)
        for batch in order.split(BATCH)[: options.steps]:
            optimiser.zero_grad()
            logits = network(dense[batch]).squeeze(1)
            nn.functional.binary_cross_entropy_with_logits(logits, targets[batch]).backward()
            optimiser.step()
        return lambda: network.eval()(dense[ROWS:]).detach().T

    return run


def log_odds(labels):
    return float(np.log(labels[:ROWS].mean() / (1 - labels[:ROWS].mean())))


def timed(run, seeds, truth):
    started = time.perf_counter()
    predict = run(seeds)
    if truth.is_cuda:
        torch.cuda.synchronize()
    seconds, scores = time.perf_counter() - started, predict()
    log_loss = nn.functional.binary_cross_entropy_with_logits
    return seconds, [log_loss(own, truth).item() for own in scores]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--threads", type=int, default=1, help="a fit's job has one")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    matrix, labels = simulated(np.random.default_rng(0))
    truth = torch.from_numpy(labels[ROWS:]).to(options.device)
    one_by_one = [[seed] for seed in range(options.seeds)]
    together = [list(range(options.seeds))] if truth.is_cuda else one_by_one
    contestants = {
        "ehrdrift": (ours, together),
        "plain PyTorch": (plain, one_by_one),
        "the same with fused Adam, 3 seeds": (partial(plain, fused=True), one_by_one[:3]),
    }
    constant = nn.functional.binary_cross_entropy(truth.mean().expand_as(truth), truth)
    print(f"{matrix.nnz / np.prod(matrix.shape):.1%} filled; a constant's loss is {constant:.4f}\n")
    print("| Loop | ms a step and seed | Times ours | Validation loss (SD) |\n|---|--:|--:|--:|")
    fastest = None
    for name, (prepare, groups) in contestants.items():
        run = prepare(matrix, labels, options)
        timed(run, groups[0], truth)  # the first call imports modules and loads kernels
        seconds, losses = zip(*(timed(run, seeds, truth) for seeds in groups), strict=True)
        step, losses = (
            1000 * sum(seconds) / options.steps / sum(map(len, groups)),
            np.concatenate(losses),
        )
        fastest = fastest or step
        loss = f"{losses.mean():.4f} ({losses.std():.4f})"
        print(f"| {name} | {step:.2f} | {step / fastest:.1f} | {loss} |")


if __name__ == "__main__":
    main()
