"""The array."""

import functools
import os
import struct
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _absent, _core
from ..base import MXNetTypeError, MXNetValueError, OutOfScopeError
from ..context import Context, _context_at, cpu, current_context

HostArray = np.ndarray[Any, Any]
GRAD_REQS = ("write", "add", "null")

_DTYPES: dict[str, Any] = {
    name: np.dtype(name).type
    for name in ("float32", "float64", "float16", "int8", "uint8", "int32", "int64", "bool")
}
_DTYPES["bfloat16"] = "bfloat16"  # NumPy has none
_DLPACK_CPU, _DLPACK_OPENCL = 1, 4

_assign, _cast, _copyto, _reshape, _transpose = map(
    _core.Operator, ("assign", "cast", "copyto", "reshape", "transpose")
)
_identity, _flatten, _squeeze, _expand_dims = map(
    _core.Operator, ("identity", "flatten", "squeeze", "expand_dims")
)


@functools.cache
def dtype_name(dtype: Any) -> str:
    name = "bfloat16" if isinstance(dtype, str) and dtype == "bfloat16" else np.dtype(dtype).name
    if name not in _DTYPES:
        raise MXNetTypeError(f"an array cannot be {name}: the dtypes are {', '.join(_DTYPES)}")
    return name


def request_of(grad_req: str) -> int:
    if grad_req not in GRAD_REQS:
        raise ValueError(f"grad_req must be one of {GRAD_REQS}, but got {grad_req!r}")
    return GRAD_REQS.index(grad_req)


class NDArray(_core.Array):
    """An array on a context. Each operator whose first argument is an array is a method too."""

    __slots__ = ("_gradients_used", "__weakref__")
    _gradients_used: int
    __array_priority__ = 1000.0
    stype = "default"

    if TYPE_CHECKING:

        def __getattr__(self, operator: str) -> Callable[..., "NDArray"]: ...

    def __new__(cls, handle: None) -> "NDArray":
        """Only for MXNet's pickles, which then call __setstate__. Use nd.array and the like."""
        if handle is not None:
            raise TypeError("make an array with nd.array, nd.zeros or the like")
        return array((), cpu())

    def __setstate__(self, state: dict[str, Any]) -> None:
        """MXNet pickles an array as it would stand in a .params file."""
        from .functions import load_frombuffer

        heading, no_names = struct.pack("<3Q", 0x112, 0, 1), bytes(8)
        with cpu():
            _core.exchange(self, load_frombuffer(heading + state["handle"] + no_names)[0])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> Any:
        """NumPy's type, such as np.float32, or else the string "bfloat16"."""
        return _DTYPES.get(self._dtype_name, self._dtype_name)

    @property
    def context(self) -> Context:
        return _context_at(self._place)

    ctx = context

    @property
    def T(self) -> "NDArray":
        return self if self.ndim < 2 else _transpose(self)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["NDArray"]:
        return (self[row] for row in range(len(self)))

    def __bool__(self) -> bool:
        if self.size > 1:
            raise ValueError("the truth of an array of several elements is ambiguous")
        return self.size == 1 and bool(self.asscalar())

    def __float__(self) -> float:
        return float(self.asscalar())

    def __int__(self) -> int:
        return int(self.asscalar())

    def __repr__(self) -> str:
        label = f"<NDArray {'x'.join(map(str, self.shape))} @{self.context}>"
        # A hybridized block may print its arrays, but may not read them.
        return label if _core.is_in_graph() else f"\n{self.asnumpy()}\n{label}"

    def __reduce__(self) -> tuple[Any, ...]:
        return array, (self.asnumpy(), self.context, self._dtype_name)

    def __deepcopy__(self, memo: dict[int, Any]) -> "NDArray":
        return self.detach().copy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("this takes a copy: np.from_dlpack shares the memory")
        return self.asnumpy() if dtype is None else self.asnumpy().astype(dtype, copy=False)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        source = self
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if copy is False or dl_device[0] != _DLPACK_CPU:
                raise BufferError(f"an array on {self.context} cannot be shared with {dl_device}")
            source = self.detach().copyto(cpu())
        elif copy:
            source = self.detach().copy()
        return _core.to_dlpack(source, max_version is not None and max_version[0] >= 1)

    def __dlpack_device__(self) -> tuple[int, int]:
        ctx = self.context
        return (_DLPACK_OPENCL, ctx.device_id) if ctx.device_type == "gpu" else (_DLPACK_CPU, 0)

    def to_dlpack_for_read(self) -> Any:
        """A DLPack capsule that shares the memory."""
        return self.__dlpack__()

    to_dlpack_for_write = to_dlpack_for_read

    def wait_to_read(self) -> None:
        """Waits until the values exist, and raises the error of any kernel behind them."""
        _core.wait(self)

    def asnumpy(self) -> HostArray:
        """Waits, and gives a copy. bfloat16 and the quantised formats become float32."""
        name = self._dtype_name
        if name == "bfloat16":
            return self.detach().astype("float32").asnumpy()
        if name not in _DTYPES:
            return self.dequantize().asnumpy()
        result = np.empty(self.shape, name)
        _core.to_host(self, result.ctypes.data, result.nbytes)
        return result

    def asscalar(self) -> Any:
        """Waits, and gives the only element."""
        if self.size != 1:
            raise ValueError(f"an array of shape {self.shape} is not a scalar")
        return self.asnumpy().flat[0]

    def astype(self, dtype: Any, copy: bool = True) -> "NDArray":
        return self if not copy and dtype_name(dtype) == self._dtype_name else _cast(self, dtype)

    def copy(self) -> "NDArray":
        return _identity(self)

    def copyto(self, other: "NDArray | Context") -> "NDArray":
        """Writes into an array of the same shape, or makes a copy on a context."""
        if not isinstance(other, NDArray):
            return _copyto(self, other)
        if other.shape != self.shape:
            raise ValueError(f"cannot copy an array of shape {self.shape} to one of {other.shape}")
        return _assign(self, out=other)

    def as_in_context(self, context: Context) -> "NDArray":
        """The array itself if it is there already, and otherwise a copy."""
        return self if self.context == context else self.copyto(context)

    as_in_ctx = as_in_context

    def as_nd_ndarray(self) -> "NDArray":
        return self

    def as_np_ndarray(self) -> Any:
        raise OutOfScopeError(_absent.NUMPY)

    def tostype(self, stype: str) -> "NDArray":
        _absent.check_dense(stype)
        return self.copy()

    def reshape(self, *extents: Any, shape: Any = None, **keywords: bool) -> "NDArray":
        """A view, where the strides allow one. The extents may be MXNet's codes, such as -1."""
        if extents:
            shape = extents[0] if len(extents) == 1 else extents
        return _reshape(self, shape, **keywords)

    def flatten(self, inplace: bool = False) -> "NDArray":
        return self._view_if(inplace, _flatten(self))

    def squeeze(self, axis: Any = None, inplace: bool = False) -> "NDArray":
        return self._view_if(inplace, _squeeze(self, axis))

    def expand_dims(self, axis: int, inplace: bool = False) -> "NDArray":
        return self._view_if(inplace, _expand_dims(self, axis))

    def _view_if(self, inplace: bool, copy: "NDArray") -> "NDArray":
        return self.reshape(copy.shape) if inplace else copy

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Makes this a leaf with a gradient of zeros, and cuts it from its history."""
        _absent.check_dense(stype)
        _core.attach_grad(self, request_of(grad_req))
        self._gradients_used = 0

    @property
    def grad(self) -> "NDArray | None":
        return _core.grad_of(self)

    @property
    def _fresh_grad(self) -> bool:
        """Whether a backward pass has reached this leaf since an optimizer last did."""
        return _core.grad_count(self) > getattr(self, "_gradients_used", 0)

    @_fresh_grad.setter
    def _fresh_grad(self, is_fresh: bool) -> None:
        self._gradients_used = _core.grad_count(self) - is_fresh

    def detach(self) -> "NDArray":
        """A view that has no history. If a backward pass has released that history, this array
        forgets it too."""
        # Many scripts write `state.detach()` and drop the result, since MXNet takes a released tape
        # for a constant. Here that is an error, so that a detach which is missing gets noticed.
        if not _core.get_mode()[0] and _core.tape_is_released(self):
            _core.exchange(self, _core.detach(self))
        return _core.detach(self)

    def backward(
        self, out_grad: "NDArray | None" = None, retain_graph: bool = False, train_mode: bool = True
    ) -> None:
        _core.backward((self,), (out_grad,), retain_graph, train_mode)


def _check_fits(values: HostArray, dtype: str) -> None:
    """NumPy would wrap them around."""
    if values.dtype != dtype and values.dtype.kind in "iu" and values.size > 0:
        for extreme in int(values.min()), int(values.max()):
            if not np.iinfo(dtype).min <= extreme <= np.iinfo(dtype).max:
                raise MXNetValueError(f"{extreme} does not fit in {dtype}")


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """A copy of an array, or of nested lists. By default it is float32, but an NDArray's copy keeps
    its dtype."""
    ctx = ctx or current_context()
    if isinstance(source_array, NDArray):
        return source_array.astype(dtype or source_array.dtype).as_in_context(ctx)
    name = dtype_name(np.float32 if dtype is None else dtype)
    if name == "bfloat16":
        return array(source_array, ctx).astype(name)
    if not isinstance(ctx, Context):
        raise TypeError(f"ctx must be a Context, such as mx.gpu(0), but got {ctx!r}")
    if source_array is None:
        raise TypeError("None is no array")
    if "int" in name:
        _check_fits(np.asarray(source_array), name)
    host = np.asarray(source_array, name, "C")
    return _core.from_host(host.ctypes.data, host.nbytes, host.shape, name, ctx._place)


def _add_methods() -> None:
    for name, aliases, inputs in _core.list_operators():
        # pandas would take `index` for its own.
        if inputs and "..." not in inputs and name != "index":
            for spelling in (name, *aliases.split()):
                if (
                    spelling.isidentifier()
                    and spelling.islower()
                    and not hasattr(NDArray, spelling)
                ):
                    setattr(NDArray, spelling, _core.Operator(spelling))


_add_methods()
_core.start(NDArray, os.path.dirname(os.path.dirname(__file__)) + os.sep)
