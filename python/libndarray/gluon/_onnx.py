"""A block's way to the library's ONNX writer."""

import os
from typing import TYPE_CHECKING, Any

from .. import _core
from ..autograd import pause
from ..ndarray import NDArray
from ..ndarray.functions import Path
from ._structure import arrays_in, flatten, regroup

if TYPE_CHECKING:
    from .block import Block

_NO_AXIS = -(2**31)


def export_onnx(block: "Block", path: Path, examples: Any, batch_axis: int | None) -> None:
    arrays: list[NDArray] = []
    structure = flatten(examples, arrays)
    if not arrays:
        raise ValueError("export_onnx needs an example of each input")

    def run(inputs: list[NDArray]) -> list[NDArray]:
        return arrays_in(block(*regroup(structure, iter(inputs))))

    with pause():
        run(arrays)  # which ends any deferred initialization
        ctx = arrays[0].context
        named = block.collect_params().items()
        weights = {name: each.data(ctx) for name, each in named if each._data is not None}
        axis = _NO_AXIS if batch_axis is None else batch_axis
        _core.export_onnx(os.fsencode(path), run, arrays, weights, axis)
