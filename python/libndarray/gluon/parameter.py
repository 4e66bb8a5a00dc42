"""A block's weight, with a copy on each of its contexts."""

import threading
import warnings
from collections.abc import Sequence
from typing import Any

from .. import _absent, initializer
from .. import ndarray as nd
from ..autograd import as_list, pause
from ..base import MismatchError, MXNetError
from ..context import Context, cpu, current_context
from ..kvstore import total_of
from ..ndarray.ndarray import _DTYPES, NDArray, dtype_name, request_of
from . import _changes

Contexts = Context | Sequence[Context] | None
_initializing = threading.RLock()  # several threads may make a block's first call


class DeferredInitializationError(MXNetError):
    """The parameter's shape will be known only at the first forward pass."""


def contexts_of(ctx: Contexts) -> list[Context]:
    return list(dict.fromkeys(as_list(ctx or current_context())))


class Parameter:
    """An extent of 0 is unknown. With allow_deferred_init, the first forward pass finds it."""

    var = _absent.absent("Parameter", "var", _absent.SYMBOLS)
    row_sparse_data = _absent.absent("Parameter", "row_sparse_data", _absent.SPARSE)

    def __init__(
        self,
        name: str,
        grad_req: str = "write",
        shape: int | Sequence[int] | None = None,
        dtype: Any = "float32",
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: Any = None,
        allow_deferred_init: bool = False,
        differentiable: bool = True,
        stype: str = "default",
        grad_stype: str = "default",
    ) -> None:
        _absent.check_dense(stype)
        _absent.check_dense(grad_stype)
        self.name = name
        self.lr_mult = lr_mult
        self.wd_mult = wd_mult
        self.init = init
        self._allow_deferred_init = allow_deferred_init
        self._differentiable = differentiable
        self._dtype = _DTYPES[dtype_name(dtype)]
        self._shape = None if shape is None else tuple(max(int(x), 0) for x in as_list(shape))
        self._data: list[NDArray] | None = None
        self._deferred_init: tuple[Any, list[Context]] | None = None
        self._grad_req = "null"
        self.grad_req = grad_req

    def __repr__(self) -> str:
        dtype = dtype_name(self.dtype)
        return f"{type(self).__name__} {self.name} (shape={self.shape}, dtype={dtype})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An array's copy is no leaf."""
        vars(self).update(state)
        if self._data is not None:
            self._hold(self._data)

    @property
    def grad_req(self) -> str:
        return self._grad_req

    @grad_req.setter
    def grad_req(self, request: str) -> None:
        request_of(request)
        request = request if self._differentiable else "null"
        is_changed, self._grad_req = request != self._grad_req, request
        if is_changed and self._data is not None:
            self._hold(self._data)

    @property
    def dtype(self) -> Any:
        return self._dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self.cast(dtype)

    @property
    def shape(self) -> tuple[int, ...] | None:
        return self._shape

    @shape.setter
    def shape(self, shape: Sequence[int]) -> None:
        self._shape = self._merged_shape(shape)

    def _merged_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        own = self._shape or (0,) * len(shape)
        pairs = list(zip(own, shape, strict=False))
        if len(own) != len(shape) or any(0 < old != new > 0 for old, new in pairs):
            raise MismatchError(f"{self.name} has the shape {own}, so it cannot get {tuple(shape)}")
        return tuple(max(old, int(new)) for old, new in pairs)

    def _hold(self, arrays: list[NDArray]) -> None:
        held = [each.detach() for each in arrays] if self._grad_req == "null" else arrays
        if self._grad_req != "null":
            for array in held:
                array.attach_grad(self._grad_req)
        self._data = held
        self._deferred_init = None
        _changes.note()

    def _place(self, value: NDArray, contexts: list[Context]) -> None:
        """Arrays that are where they should be stay, since a script may hold them."""
        self.shape = value.shape
        value = value.detach().astype(self.dtype, copy=False)
        if self._data is None or self.list_ctx() != contexts:
            self._hold([value.copyto(ctx) for ctx in contexts])
            return
        with pause():
            for array in self._data:
                array[:] = value

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        default_init: Any = None,
        force_reinit: bool = False,
    ) -> None:
        """It uses `init`, or else its own initializer, or else default_init."""
        if self._data is not None and not force_reinit:
            warnings.warn(f"{self.name} is initialized already; force_reinit=True", stacklevel=2)
            return
        is_known = self._shape is not None and 0 not in self._shape
        if not is_known and not self._allow_deferred_init:
            raise ValueError(f"{self.name} cannot be initialized with the shape {self._shape}")
        chosen = initializer.create(init or self.init or default_init or "uniform")
        self._deferred_init = chosen, contexts_of(ctx)
        if is_known:
            self._finish_deferred_init()

    def _finish_deferred_init(self) -> None:
        with _initializing:
            if self._deferred_init is not None:
                self._fill(*self._deferred_init)

    def _fill(self, chosen: Any, contexts: list[Context]) -> None:
        if self._shape is None or 0 in self._shape:
            raise ValueError(f"{self.name} cannot be initialized with the shape {self._shape}")
        # Drawn on the host, so that a seed gives the same weights on every device.
        with pause(), cpu():
            value = nd.zeros(self._shape, dtype=self.dtype)
            chosen._init_weight(initializer.InitDesc(self.name), value)
        self._place(value, contexts)
        self._deferred_init = None

    def list_data(self) -> list[NDArray]:
        if self._data is not None:
            return list(self._data)
        if self._deferred_init is not None:
            raise DeferredInitializationError(
                f"{self.name} gets its shape and values at the first forward pass: "
                "run a batch through the network, or give the layer the size of its input"
            )
        raise MXNetError(f"{self.name} has not been initialized: call initialize() on the network")

    def list_ctx(self) -> list[Context]:
        if self._data is None and self._deferred_init is not None:
            return list(self._deferred_init[1])
        return [array.context for array in self.list_data()]

    def data(self, ctx: Context | None = None) -> NDArray:
        """The copy on a context, which by default is the only one, or else the current one."""
        arrays = self._data or self.list_data()
        if ctx is None and len(arrays) == 1:
            return arrays[0]
        ctx = ctx or current_context()
        for array in arrays:
            if array._place == ctx._place:
                return array
        if ctx.device_type in ("cpu_pinned", "cpu_shared"):  # as a loader's batches may be
            return self.data(cpu(ctx.device_id))
        raise MXNetError(f"{self.name} is on {self.list_ctx()}, and not on {ctx}")

    def _grad_of(self, array: NDArray) -> NDArray:
        grad = array.grad
        if grad is None:
            raise MXNetError(f"{self.name} has no gradient, since its grad_req is 'null'")
        return grad

    def grad(self, ctx: Context | None = None) -> NDArray:
        return self._grad_of(self.data(ctx))

    def list_grad(self) -> list[NDArray]:
        return [self._grad_of(array) for array in self.list_data()]

    @property
    def _grad(self) -> list[NDArray] | None:
        """MXNet's private name, which scripts use all the same."""
        return None if self._data is None or self._grad_req == "null" else self.list_grad()

    def zero_grad(self) -> None:
        if self._data is not None and self._grad_req != "null":
            with pause():
                for grad in self.list_grad():
                    grad[:] = 0

    def set_data(self, data: Any) -> None:
        """Writes the value to each context."""
        value = data if isinstance(data, NDArray) else nd.array(data, cpu(), self.dtype)
        self._place(value, self.list_ctx())

    def _reduce(self) -> NDArray:
        """One value for all contexts. Moving statistics differ among them, and give their mean."""
        first, *others = (each.detach() for each in self.list_data())
        if not others or self._differentiable or isinstance(self, Constant):
            return first
        return total_of([first, *others], first) / (1 + len(others))

    def reset_ctx(self, ctx: Contexts) -> None:
        if self._data is None and self._deferred_init is not None:
            self._deferred_init = self._deferred_init[0], contexts_of(ctx)
        else:
            self._place(self._reduce(), contexts_of(ctx))

    def cast(self, dtype: Any) -> None:
        is_changed = dtype_name(dtype) != dtype_name(self._dtype)
        self._dtype = _DTYPES[dtype_name(dtype)]
        if is_changed and self._data is not None:
            self._hold([array.detach().astype(dtype) for array in self._data])

    def _check_can_load(self, value: NDArray, cast_dtype: bool) -> None:
        self._merged_shape(value.shape)
        if not cast_dtype and value.dtype != self.dtype:
            raise MismatchError(
                f"{self.name} is {dtype_name(self.dtype)}, but the file's is "
                f"{value._dtype_name}: cast_dtype=True converts it"
            )

    def _load_init(self, value: NDArray, ctx: Contexts, takes_dtype: bool = False) -> None:
        if takes_dtype:
            self.cast(value.dtype)
        has_contexts = self._data is not None or self._deferred_init is not None
        self._place(value, self.list_ctx() if ctx is None and has_contexts else contexts_of(ctx))


class Constant(Parameter):
    """A parameter that has a fixed value, and no gradient."""

    def __init__(self, name: str, value: Any) -> None:
        self.value = value if isinstance(value, NDArray) else nd.array(value, cpu())
        filler = initializer.Constant(self.value)
        super().__init__(
            name, "null", self.value.shape, self.value.dtype, init=filler, differentiable=False
        )
