"""MXNet's older names for ONNX and autograd."""

import importlib
from typing import Any

from .. import _absent, autograd
from . import ndarray, onnx

nd = ndarray
__all__ = ["autograd", "nd", "ndarray", "onnx"]


def __getattr__(name: str) -> Any:
    if f"contrib.{name}" not in _absent.MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module("." + name, __name__)
