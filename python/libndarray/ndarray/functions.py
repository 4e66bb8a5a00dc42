"""The functions of mx.nd that are not operators of the registry."""

import os
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from .. import _core
from .._core import Operator
from ..context import cpu
from .ndarray import HostArray, NDArray, array

__all__ = [
    "Reshape",
    "choose_element_0index",
    "concatenate",
    "from_dlpack",
    "from_numpy",
    "load",
    "load_frombuffer",
    "onehot_encode",
    "reset_arrays",
    "reshape",
    "save",
    "to_dlpack_for_read",
    "to_dlpack_for_write",
    "waitall",
]
Path = str | os.PathLike[str]

_concat, _one_hot, _reshape = map(Operator, ("concat", "one_hot", "reshape"))
choose_element_0index = Operator("pick")
to_dlpack_for_read = to_dlpack_for_write = NDArray.to_dlpack_for_read
_shared: weakref.WeakValueDictionary[int, HostArray] = weakref.WeakValueDictionary()


def waitall() -> None:
    """Waits for all queued work, and raises the first error of a kernel since the last call."""
    _core.wait_all()


def reshape(data: NDArray, shape: Any, reverse: bool = False, **keywords: Any) -> NDArray:
    """A copy in another shape, where the method gives a view."""
    return _reshape(data.copy(), shape, reverse, **keywords)


Reshape = reshape


def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> NDArray:
    return _concat(arrays, dim=axis) if always_copy or len(arrays) != 1 else arrays[0]


def reset_arrays(*arrays: NDArray, num_arrays: int | None = None) -> None:
    for each in arrays:
        each[...] = 0


def onehot_encode(indices: NDArray, out: NDArray) -> NDArray:
    return _one_hot(indices, out.shape[1], dtype=out.dtype, out=out)


def save(fname: Path, data: NDArray | Sequence[NDArray] | Mapping[str, NDArray]) -> None:
    """Replaces the file atomically. It has MXNet's format, unless its name ends in .npy, .npz,
    .safetensors, .idx, .csv or .tsv."""
    if isinstance(data, NDArray):
        data = [data]
    if not isinstance(data, Mapping):
        data = {str(position): each for position, each in enumerate(data)}
    _core.save(os.fsencode(fname), dict(data))


def load(fname: Path) -> Any:
    """A dict of the file's arrays on the default context, or a list if they have no names."""
    arrays = _core.load(os.fsencode(fname), _core.get_place())
    is_list = all(name == str(position) for position, name in enumerate(arrays))
    return list(arrays.values()) if is_list else arrays


def load_frombuffer(buf: bytes) -> Any:
    """The same from the content of such a file."""
    with tempfile.NamedTemporaryFile(prefix="buffer-") as file:
        file.write(buf)
        file.flush()
        return load(file.name)


def from_dlpack(dlpack: Any) -> NDArray:
    """Shares the memory of a NumPy array, a PyTorch tensor or a DLPack capsule."""
    if hasattr(dlpack, "__dlpack__"):
        try:
            dlpack = dlpack.__dlpack__(max_version=(1, 0))
        except TypeError:  # how DLPack says that the producer is older than 1.0
            dlpack = dlpack.__dlpack__()
    return _core.from_dlpack(dlpack)


def from_numpy(ndarray: HostArray, zero_copy: bool = True) -> NDArray:
    """Keeps the dtype. As in MXNet, a NumPy array that is shared becomes read-only."""
    if not ndarray.flags.c_contiguous:
        raise ValueError("the array must be C-contiguous: from_dlpack takes any strides")
    if not zero_copy or not (ndarray.flags.writeable or _shared.get(id(ndarray)) is ndarray):
        return array(ndarray, cpu(), ndarray.dtype)
    ndarray.flags.writeable = True
    try:
        return from_dlpack(_shared.setdefault(id(ndarray), ndarray))
    finally:
        ndarray.flags.writeable = False
