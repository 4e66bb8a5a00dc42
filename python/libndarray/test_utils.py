"""The few helpers from MXNet's tests that tutorials use."""

import os
from typing import Any

import numpy as np

from .context import current_context, num_gpus
from .gluon import utils
from .gluon.data.vision import MNIST
from .ndarray.ndarray import HostArray

default_context = current_context


def download(url: str, fname: str | None = None, dirname: str = "", overwrite: bool = False) -> str:
    return utils.download(url, os.path.join(dirname, fname or url.rpartition("/")[2]), overwrite)


def list_gpus() -> range:
    return range(num_gpus())


def assert_almost_equal(a: Any, b: Any, rtol: float = 1e-4, atol: float = 1e-6) -> None:
    np.testing.assert_allclose(np.asarray(a), np.asarray(b), rtol, atol, equal_nan=False)


def get_mnist() -> dict[str, HostArray]:
    """The pictures are (count, 1, 28, 28), from 0 to 1."""
    arrays = {}
    for part in "train", "test":
        pictures, labels = MNIST(train=part == "train")[:]
        arrays[f"{part}_data"] = (pictures.reshape(0, 1, 28, 28).astype("float32") / 255).asnumpy()
        arrays[f"{part}_label"] = labels
    return arrays
