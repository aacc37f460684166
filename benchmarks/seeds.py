"""Twenty seeds at the domain adaptation paper's shape, beside a plain PyTorch loop over seeds.

It needs only torch, NumPy and SciPy: ehrdrift's training loop is read from this checkout. Both
take the same number of steps, from the same kind of start, with dropout and Adam alike.
"""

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
from harness import Options, Result, figure, medians, require_close
from timing import Timing

ROWS, HELD_OUT, COLUMNS, FILLED = 25_000, 4_000, 30_000, 0.015
WIDTH, BATCH, DROPOUT, RATE = 128, 256, 0.5, 1e-4
LOSS_AGREEMENT = 0.01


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


def ours(matrix, labels, steps, device):
    params = SimpleNamespace(
        **{"width": WIDTH, "dropout": DROPOUT, "learning_rate": RATE, "rate_decay": 1.0},
        **{"batch_size": BATCH, "batches_per_epoch": steps, "epochs": 1, "patience": 0},
    )
    training = Examples(Inputs(matrix[:ROWS], []), labels[:ROWS], np.arange(ROWS))
    held_out = Inputs(matrix[ROWS:], [])

    def run(seeds):
        torch.manual_seed(seeds[0])
        with torch.device(device):
            network = Network(COLUMNS, [], 2, params, log_odds(labels), len(seeds))
        loop.train(network, training, None, params, seeds, ERM())
        return lambda: loop.logits(network, held_out)

    return run


def plain(matrix, labels, steps, device, fused=None):
    """The whole matrix is made dense once, on the device, which is its quickest form."""
    dense = torch.from_numpy(matrix.toarray()).to(device)
    targets = torch.from_numpy(labels).to(device)

    def run(seeds):
        torch.manual_seed(seeds[0])
        with torch.device(device):
            network = nn.Sequential(
                *(nn.Linear(COLUMNS, WIDTH), nn.LeakyReLU(), nn.Dropout(DROPOUT)),
                *(nn.Linear(WIDTH, WIDTH), nn.LeakyReLU(), nn.Dropout(DROPOUT)),
                nn.Linear(WIDTH, 1),
            )
            order = torch.cat([torch.randperm(ROWS) for _ in range(steps * BATCH // ROWS + 1)])
        nn.init.constant_(network[-1].bias, log_odds(labels))
        optimiser = torch.optim.Adam(network.parameters(), RATE, fused=fused)
        for batch in order.split(BATCH)[:steps]:
            optimiser.zero_grad()
            logits = network(dense[batch]).squeeze(1)
            nn.functional.binary_cross_entropy_with_logits(logits, targets[batch]).backward()
            optimiser.step()
        return lambda: network.eval()(dense[ROWS:]).detach().T

    return run


def log_odds(labels):
    return float(np.log(labels[:ROWS].mean() / (1 - labels[:ROWS].mean())))


def timed(prepare, groups, truth):
    """The time of training every group of seeds, and each seed's held-out loss."""
    run, seconds, cpu_seconds, losses = prepare(), 0.0, 0.0, []
    run(groups[0])  # the first call imports modules and loads kernels
    for seeds in groups:
        started, cpu_started = time.perf_counter(), time.process_time()
        predict = run(seeds)
        if truth.is_cuda:
            torch.cuda.synchronize()
        seconds += time.perf_counter() - started
        cpu_seconds += time.process_time() - cpu_started
        log_loss = nn.functional.binary_cross_entropy_with_logits
        losses += [log_loss(own, truth).item() for own in predict()]
    return Timing(seconds, cpu_seconds), np.array(losses)


def measure(options: Options) -> Result:
    torch.set_num_threads(1)  # as a fit's job has
    seeds, steps = (2, 10) if options.quick else (20, 200)
    matrix, labels = simulated(np.random.default_rng(0))
    truth = torch.from_numpy(labels[ROWS:]).to(options.device)
    one_by_one = [[seed] for seed in range(seeds)]
    contestants = {
        "ehrdrift": (ours, [list(range(seeds))] if truth.is_cuda else one_by_one),
        # A loop over seeds costs the same for each, so three give its rate.
        "Plain PyTorch, dense batches": (plain, one_by_one[:3]),
        "The same with fused Adam": (partial(plain, fused=True), one_by_one[:3]),
    }
    runs = medians(
        options,
        *(
            partial(timed, partial(prepare, matrix, labels, steps, options.device), groups, truth)
            for prepare, groups in contestants.values()
        ),
    )
    rows, (own, own_losses) = [], runs[0]
    for name, (timing, losses) in zip(contestants, runs, strict=True):
        require_close("Validation loss", abs(losses.mean() - own_losses.mean()), LOSS_AGREEMENT)
        a_seed = timing.seconds / len(losses)
        rows.append(
            {
                "Loop": name,
                "Seeds": str(len(losses)),
                "ms a step and seed": figure(1000 * a_seed / steps),
                "Times ehrdrift's": "" if timing is own else figure(a_seed * seeds / own.seconds),
                "Validation loss (SD over seeds)": f"{losses.mean():.3f} ({losses.std():.3f})",
            }
        )
    constant = nn.functional.binary_cross_entropy(truth.mean().expand_as(truth), truth)
    device = torch.cuda.get_device_name() if truth.is_cuda else "one core"
    note = f"On {device}, with torch {torch.__version__}. A constant's loss is {constant:.3f}."
    return Result(rows, note=note)
