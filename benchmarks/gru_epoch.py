"""CPU time of one GRU epoch, in ehrdrift's loop and in a plain PyTorch one."""

import time
from statistics import median
from unittest.mock import patch

import numpy as np
import torch
from scipy.sparse import csr_matrix
from torch import nn

from ehrdrift.features.block import Block
from ehrdrift.features.entries import Column, Steps
from ehrdrift.models.examples import Examples
from ehrdrift.models.neural import deferred
from ehrdrift.models.neural.models import GRU
from ehrdrift.study.models import ModelSettings
from harness import Options, Result, figure

ROWS, STEPS, VALUES, STATIC, OBSERVED = 8192, 48, 15, 2, 0.3
WIDTH, DROPOUT, BATCH, EPOCHS = 48, 0.2, 256, 5
PARAMS = {"width": WIDTH, "dropout": DROPOUT, "batch_size": BATCH, "epochs": 1}


class PlainGRU(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(2 * VALUES, WIDTH, 2, batch_first=True, dropout=DROPOUT)
        self.dropout = nn.Dropout(DROPOUT)
        self.head = nn.Sequential(
            nn.Linear(WIDTH + STATIC, WIDTH), nn.LeakyReLU(), self.dropout, nn.Linear(WIDTH, 1)
        )

    def forward(self, sequences, static):
        last = self.dropout(self.gru(sequences)[1][-1])
        return self.head(torch.cat([last, static], dim=1)).squeeze(1)


def plain_epoch(sequences, static, labels):
    network = PlainGRU()
    optimiser = torch.optim.Adam(network.parameters())
    for batch in torch.randperm(ROWS).split(BATCH):
        optimiser.zero_grad()
        logits = network(sequences[batch], static[batch])
        nn.functional.binary_cross_entropy_with_logits(logits, labels[batch]).backward()
        optimiser.step()


def random_block(rng):
    shape = (ROWS * STEPS, VALUES)
    cells = csr_matrix(rng.normal(size=shape) * (rng.random(shape) < OBSERVED), dtype=np.float32)
    columns = [Column(str(channel), "mean", "value") for channel in range(VALUES)]
    steps = Steps(STEPS, np.arange(ROWS) * STEPS, cells)
    return Block(columns, cells[STEPS - 1 :: STEPS], np.arange(ROWS), steps=steps)


def measure(options: Options) -> Result:
    torch.set_num_threads(1)
    rng, rows = np.random.default_rng(0), np.arange(ROWS)
    block, static = random_block(rng), rng.normal(size=(ROWS, STATIC)).astype(np.float32)
    labels = (rng.random(ROWS) < 0.1).astype(np.float32)
    model = GRU(ModelSettings(type="gru", params=PARAMS), 0, "cpu")
    sequences = model.fit_encoder(block, rows).transform(block, rows)
    examples = Examples(model.join([csr_matrix(static), sequences]), labels, block.patient)
    tensors = [torch.from_numpy(array) for array in (sequences.take(rows), static, labels)]

    def encoding_each_batch():
        with patch.object(deferred, "MOST_KEPT_CELLS", 0):
            model.fit(examples, None)

    epochs = {
        "ehrdrift, on the same tensors": lambda: model.fit(examples, None),
        "ehrdrift, encoding each batch as for a large group": encoding_each_batch,
        "Plain PyTorch": lambda: plain_epoch(*tensors),
    }
    seconds = {name: [] for name in epochs}
    for _ in range(1 + (1 if options.quick else EPOCHS * options.rounds)):
        for name, epoch in epochs.items():
            started = time.process_time()
            epoch()
            seconds[name].append(time.process_time() - started)
    return Result(
        [
            {"Loop": name, "CPU seconds": figure(median(times))}
            for name, (_warm_up, *times) in seconds.items()
        ]
    )
