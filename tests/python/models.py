"""Trains models in PyTorch and in ndrepl from the same weights and batches, and compares losses."""

import argparse
import ctypes as c
import gzip
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from binding import Handle, Library
from torch import nn, optim

STEPS = 20
BATCH = 32
LENGTH = 16
TOLERANCE = 1e-3


def mlp():
    return nn.Sequential(nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))


def lenet():
    return nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
    )


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(1, 16, 3, stride=2, padding=1)
        self.block = nn.Sequential(
            *(nn.Conv2d(16, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16), nn.ReLU()),
            *(nn.Conv2d(16, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16)),
        )
        self.output = nn.Linear(64, 10)

    def forward(self, x):
        x = self.stem(x).relu()
        return self.output(nn.functional.avg_pool2d((x + self.block(x)).relu(), 7).flatten(1))


class Lstm(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(128, 16)
        self.lstm = nn.LSTM(16, 48, num_layers=2, batch_first=True)
        self.output = nn.Linear(48, 128)

    def forward(self, tokens):
        return self.output(self.lstm(self.embedding(tokens))[0])


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(0.1 * torch.randn(128, 32), freeze=False)
        self.positions = nn.Parameter(0.1 * torch.randn(LENGTH, 32))
        settings = dict(dropout=0, activation="gelu", batch_first=True, norm_first=True)
        self.blocks = nn.ModuleList(nn.TransformerEncoderLayer(32, 4, 64, **settings) for _ in "12")
        self.output = nn.Linear(32, 128, bias=False)
        self.output.weight = self.embedding.weight

    def forward(self, tokens):
        x = self.embedding(tokens) + self.positions
        for block in self.blocks:
            x = block(x, torch.ones(LENGTH, LENGTH, dtype=torch.bool).triu(1))
        return self.output(x)


# The model, the optimizer with its rate and keywords, and the norm to clip at.
RUNS = [
    (mlp, optim.SGD, 0.1, {"momentum": 0.9, "nesterov": True}, math.inf),
    (mlp, optim.RMSprop, 3e-4, {"centered": True, "momentum": 0.5, "weight_decay": 0.1}, math.inf),
    (lenet, optim.Adam, 1e-3, {}, math.inf),
    (Residual, optim.SGD, 0.02, {"momentum": 0.9, "weight_decay": 0.01}, math.inf),
    (Lstm, optim.RMSprop, 3e-3, {}, 0.25),
    (Transformer, optim.AdamW, 3e-3, {"weight_decay": 0.5}, 1),
]


def images(folder):
    def read(name, header, count):
        with gzip.open(folder / f"train-{name}-ubyte.gz") as file:
            return torch.tensor(np.frombuffer(file.read(header + count), np.uint8, offset=header))

    count = STEPS * BATCH
    pixels = read("images-idx3", 16, count * 784).reshape(count, 1, 28, 28)
    return pixels / 255, read("labels-idx1", 8, count).long()


def text():
    """Python's own source for argparse is ASCII, long enough, and always at hand."""
    letters = Path(argparse.__file__).read_bytes()[: STEPS * BATCH * (LENGTH + 1)]
    windows = torch.tensor(list(letters)).reshape(-1, LENGTH + 1)
    return windows[:, :-1], windows[:, 1:]


def their_losses(model, optimizer, inputs, labels, max_norm):
    def loss_of(x, y):
        return nn.functional.cross_entropy(model(x).flatten(0, -2), y.flatten())

    schedule = optim.lr_scheduler.CosineAnnealingLR(optimizer, 40)
    for x, y in zip(inputs.split(BATCH), labels.split(BATCH), strict=True):
        optimizer.zero_grad()
        loss = loss_of(x, y)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), max_norm)
        optimizer.step()
        schedule.step()
        yield loss.item()
    model.eval()
    yield loss_of(inputs[:BATCH], labels[:BATCH]).item()


def save(library, path, tensors):
    with library.scope():
        arrays = library.call("dict", Handle, None)
        for name, tensor in tensors.items():
            if not name.endswith("num_batches_tracked"):
                array = library.upload(tensor.numpy())
                library.call("dict_set", c.c_int, arrays, name.encode(), array, None)
        library.call("save", c.c_int, path.encode(), arrays, None)


def our_losses(arguments, context, call):
    script = Path(__file__).with_name("models_in_ndrepl.py").read_text()
    command = [arguments.ndrepl, "--ctx", context, "-c", script + call]
    return [float(word) for word in subprocess.check_output(command).split()]


def compare(arguments, path, create, kind, rate, keywords, max_norm):
    """Yields whether each context agrees."""
    torch.manual_seed(1)
    model, name, rule = create(), create.__name__.lower(), kind.__name__.lower()
    inputs, labels = text() if create in (Lstm, Transformer) else images(arguments.data)
    save(arguments.library, path, model.state_dict() | {"inputs": inputs, "labels": labels})
    # In float64, so that only our side rounds: one ReLU that rounds the other way grows to 5e-4.
    inputs = inputs.double() if inputs.is_floating_point() else inputs
    optimizer = kind(model.double().parameters(), rate, **keywords)
    theirs = np.array(list(their_losses(model, optimizer, inputs, labels, max_norm)))
    maker = f"lambda model: train.{rule}(model, {rate}, **{keywords})"
    call = f"run({path!r}, {name}, {maker}, {BATCH}, float('{max_norm}'))"
    for context in arguments.ctx:
        gap = np.abs(np.array(our_losses(arguments, context, call)) / theirs - 1).max()
        fall = f"{theirs[0]:.3f} to {theirs[-2]:.3f}"
        print(f"{name} with {rule} on {context}: loss {fall}, apart by {gap:.1e}")
        yield gap <= TOLERANCE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Library)
    parser.add_argument("ndrepl")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--ctx", nargs="+", default=["cpu:0", "gpu:0"])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        agreements = [a for run in RUNS for a in compare(arguments, f"{folder}/run.params", *run)]
    print(
        f"PyTorch {torch.__version__}: {len(agreements)} runs, {agreements.count(False)} mismatches"
    )
    return not all(agreements)


if __name__ == "__main__":
    sys.exit(main())
