"""Arrays, and each operator of the library as a function."""

import importlib
from typing import Any

from .._core import Operator
from . import contrib as contrib
from . import image as image
from . import linalg as linalg
from . import random as random
from ._operators import *
from .functions import *
from .ndarray import NDArray as NDArray
from .ndarray import array as array  # type: ignore[assignment, unused-ignore]


def __getattr__(name: str) -> Any:
    if name in ("sparse", "cast_storage", "CSRNDArray", "RowSparseNDArray"):
        sparse = importlib.import_module(".sparse", __name__)
        return sparse if name == "sparse" else getattr(sparse, name)
    return Operator(name)
