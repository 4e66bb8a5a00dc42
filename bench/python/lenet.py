"""lenet.py FORM WORKERS: trains the LeNet of Gluon's crash course on whichever mxnet it imports.
For each line that it reads it trains on 12,800 pictures, and prints the seconds that took."""

import gzip
import sys
import time
from typing import Any

import numpy as np
from mxnet import autograd, cpu, gluon, init, nd
from mxnet.gluon import nn
from mxnet.gluon.data.vision import transforms

BATCH_SIZE = 256
DATA = "/usr/share/datasets/fashion-mnist"


def read_bytes(name: str, heading: int) -> Any:
    """MXNet's FashionMNIST would download over Debian's files, whose compression differs."""
    with gzip.open(f"{DATA}/{name}-ubyte.gz") as file:
        return np.frombuffer(file.read(), "uint8", offset=heading)


def make_batches(workers: int) -> Any:
    """With fewer than no workers, the batches are made once and kept."""
    count = 50 * BATCH_SIZE
    images = read_bytes("train-images-idx3", 16).reshape(-1, 28, 28, 1)[:count]
    labels = read_bytes("train-labels-idx1", 8)[:count].astype("int32")
    pictures = gluon.data.ArrayDataset(nd.array(images, dtype="uint8"), labels)
    transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.13, 0.31)])
    dataset = pictures.transform_first(transform)
    loader = gluon.data.DataLoader(dataset, BATCH_SIZE, shuffle=True, num_workers=max(workers, 0))
    return loader if workers >= 0 else list(loader)


def main(form: str, workers: str) -> None:
    batches = make_batches(int(workers))
    net = nn.HybridSequential()
    net.add(nn.Conv2D(6, 5, activation="relu"), nn.MaxPool2D(2, 2))
    net.add(nn.Conv2D(16, 3, activation="relu"), nn.MaxPool2D(2, 2), nn.Flatten())
    net.add(nn.Dense(120, "relu"), nn.Dense(84, "relu"), nn.Dense(10))
    net.initialize(init.Xavier())
    net.hybridize(form == "hybridized", static_alloc=True, static_shape=True)
    cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1})
    for _ in sys.stdin:
        start = time.perf_counter()
        for x, y in batches:
            with autograd.record():
                loss = cross_entropy(net(x.as_in_context(cpu())), y)
            loss.backward()
            trainer.step(BATCH_SIZE)
            loss.mean().asscalar()
        nd.waitall()
        print(time.perf_counter() - start, flush=True)


main(*sys.argv[1:])
