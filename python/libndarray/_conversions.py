"""What the extension calls for the arguments that it cannot read by itself."""

import difflib
import numbers
import operator
import os
from typing import Any, NoReturn

import numpy as np

from . import _core, base
from ._absent import check_dense
from ._signatures import describe, help_of, signature_of
from .context import Context, cpu
from .ndarray.ndarray import NDArray, array, dtype_name

__all__ = ["dtype_name", "help_of", "signature_of"]

_EXCEPTIONS = {
    "ND_ERROR_ARGUMENT": base.MXNetValueError,
    "ND_ERROR_SHAPE": base.MXNetValueError,
    "ND_ERROR_INDEX": base.MXNetValueError,
    "ND_ERROR_DTYPE": base.MXNetTypeError,
    "ND_ERROR_MEMORY": base.MXNetMemoryError,
    "ND_ERROR_FILE": base.MXNetFileError,
}

# These steer MXNet's kernels or name its symbols, and change no result.
_HINTS = {"name", "cudnn_off", "cudnn_tune", "workspace", "num_args", "infer_range"}

# The library's advice is for C.
_SPELLINGS = {
    "nd_detach": "detach()",
    "nd_attach_grad": "attach_grad()",
    "(nd_cast, or astype)": "with astype()",
    "nd_cast": "cast",
    "under nd_jit": "in a hybridized block",
    "comes from C": "comes from Python",
    " (or name its bytes with .user_data_size)": ", or set it as an attribute of a block",
    "nd_as_in_context": "as_in_context()",
    "the function that was given to nd_jit": "a hybridized block",
    "ND_RECORD": "autograd.record()",
    "ND_PAUSE": "autograd.pause()",
    ".retain_graph = true": "retain_graph=True",
}


def exception_of(status: str, where: bytes, message: bytes) -> base.MXNetError:
    function, colon, text = os.fsdecode(message).partition(": ")
    for in_c, in_python in _SPELLINGS.items():
        text = text.replace(in_c, in_python)
    kind = _EXCEPTIONS.get(status, base.MXNetError)
    # A kernel's IndexError would quietly end any loop over a sequence that happened to read it.
    if status == "ND_ERROR_INDEX" and function in ("nd_index", "nd_assign_at"):
        kind = base.MXNetIndexError
    line = f"{os.fsdecode(where)}: " if where else ""
    return kind(line + function.removeprefix("nd_") + colon + text)


def place_of(ctx: Any) -> int:
    if not isinstance(ctx, Context):
        raise TypeError(f"ctx must be a Context, such as mx.gpu(0), but got {ctx!r}")
    return ctx._place


def number_of(value: Any) -> int | float | None:
    """NumPy would take over for an array of its own, and so leave the tape and the device."""
    if isinstance(value, numbers.Integral | np.bool_):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, np.ndarray | list | tuple):
        raise TypeError(f"convert the {type(value).__name__} to an NDArray first, with nd.array")
    return None


def index_of(item: Any, indexed: NDArray) -> int | NDArray:
    if isinstance(item, numbers.Integral) and not isinstance(item, bool):
        return operator.index(item)
    positions = np.asarray(item)
    if positions.ndim == 0 or positions.dtype.kind not in "biuf":
        raise IndexError(f"an array cannot be indexed by {item!r}")
    dtype = {"b": "bool", "f": "float64"}.get(positions.dtype.kind, "int64")
    return array(positions, indexed.context, dtype)


def assigned_value(value: Any, target: NDArray) -> NDArray:
    """As in NumPy, it may have more axes than its target, if they are of extent 1."""
    source = array(value, cpu(), target.dtype)
    while source.ndim > 1 and source.shape[0] == 1:
        source = source[0]
    return source


def check_is_hint(function: _core.Operator, name: str, value: Any) -> None:
    if name in ("stype", "forward_stype", "sparse_grad"):
        check_dense("row_sparse" if value is True else value or None)
    elif name == "layout" and not str(value or "NC").startswith("NC"):
        raise base.MXNetValueError(f"{function.__name__}: the channels must come first")
    elif name != "layout" and name not in _HINTS:
        known = describe(function.__name__)
        near = difflib.get_close_matches(name, known.inputs + [each[0] for each in known.keywords])
        hint = f"; did you mean '{near[0]}'?" if near else ""
        raise base.MXNetTypeError(f"{function.__name__}: there is no keyword '{name}'{hint}")


def refuse_argument(function: _core.Operator, position: int, value: Any) -> NoReturn:
    known = describe(function.__name__)
    names = known.argument_names
    name = names[position] if names else "an argument"
    if value is None:
        raise base.MXNetTypeError(f"{function.__name__}: {name} is missing")
    raise base.MXNetTypeError(f"{function.__name__}: {name} cannot be {value!r:.80}")


def apply_to_numbers(function: _core.Operator, arguments: tuple[Any, ...], keywords: Any) -> float:
    """As in MXNet, nd.power(2, 3) and the like give a Python number."""
    if len(describe(function.__name__).inputs) != 2 or len(arguments) != 2 or keywords:
        raise base.MXNetTypeError(f"{function.__name__}: it needs an NDArray, not only numbers")
    return float(function(array([arguments[0]], cpu(), "float64"), arguments[1]))
