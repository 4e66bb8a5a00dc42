"""Blocks that can be replayed and exported."""

import os
import threading
from collections.abc import Callable
from typing import Any

from .. import _core
from .. import ndarray as nd
from ..autograd import is_recording, pause
from ..ndarray import NDArray
from ..ndarray.functions import Path
from . import _changes, _tracing
from ._inference import INFERRING, Pending
from ._structure import ARRAY, arrays_in, count_arrays, flatten, is_plain, regroup
from ._tracing import TRACING, Traced
from .block import Block
from .parameter import DeferredInitializationError

_MOST_GRAPHS = 32


class _Thread(threading.local):
    is_in_hybrid = False  # only the outermost hybridized block keeps plans


_thread = _Thread()


class _Replays:
    """A hybridized block's graphs: one of nd_jit's for each structure of its arguments."""

    def __init__(self) -> None:
        self.is_active = False
        self.inputs: Any = (tuple, (ARRAY,))  # of the latest call
        self._graphs: dict[Any, object] = {}
        self._outputs: dict[tuple[Any, int], Any] = {}
        self._changes = -1

    def __reduce__(self) -> tuple[Any, ...]:
        return _Replays, (), {"is_active": self.is_active, "inputs": self.inputs}

    def call(self, block: Block, run: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        arrays: list[NDArray] = []
        inputs = flatten(args, arrays)
        if not arrays or not is_plain(inputs):
            return run(*args)
        if self._changes != _changes.count or len(self._graphs) > _MOST_GRAPHS:
            self._graphs, self._outputs = {}, {}
        # To the library, cpu(0) and cpu(1) are one context, but each has its own weights.
        key = inputs, tuple(array._place for array in arrays)
        graphs, outputs = self._graphs, self._outputs  # which another thread may replace
        if key not in graphs:
            return self._first_call(block, run, args, key)
        graph = graphs[key]
        if graph is None:
            return run(*args)

        def run_flat(given: list[NDArray]) -> list[NDArray]:
            results: list[NDArray] = []
            structure = flatten(run(*regroup(inputs, iter(given))), results)
            outputs[inputs, len(results)] = structure
            return results

        results = _core.call_graph(graph, arrays, run_flat)
        return regroup(outputs[inputs, len(results)], iter(results))

    def _first_call(self, block: Block, run: Callable[..., Any], args: Any, key: Any) -> Any:
        """It may initialize parameters, which a graph's function must not."""
        result = run(*args)
        arrays: list[NDArray] = []
        has_hooks = any(
            each._forward_hooks or each._forward_pre_hooks
            for each in block._descendants()
            if each is not block
        )
        can_replay = is_plain(flatten(result, arrays)) and arrays and not has_hooks
        if self._changes != _changes.count:
            self._graphs, self._changes = {}, _changes.count
        self._graphs[key] = _core.jit() if can_replay else None
        return result


class HybridBlock(Block):
    """Define hybrid_forward(F, x, *args, **parameters), where F stands for mx.nd."""

    def __init__(self, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix, params)
        self._replays = _Replays()

    def register_child(self, block: Block, name: str | None = None) -> None:
        if isinstance(block, Block) and not isinstance(block, HybridBlock):
            raise ValueError(f"a HybridBlock can hold only its like, and not {type(block)}")
        super().register_child(block, name)

    def hybridize(self, active: bool = True, **hints: Any) -> None:
        """Calls outside autograd.record() are then replayed, as by nd_jit, and most do not run the
        Python code. MXNet's hints, such as static_alloc, make no difference."""
        self._replays.is_active = active
        super().hybridize(active, **hints)

    def hybrid_forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define hybrid_forward")

    def infer_shape(self, *args: Any) -> None:
        """Gives deferred parameters their shapes from these inputs. Define it in a block whose
        operators cannot tell: those that can are the dense, convolving and normalizing ones."""
        with pause():
            self(*args)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        replays = self._replays
        if kwargs:
            raise TypeError(f"{type(self).__name__} takes its inputs by position")
        if _thread.is_in_hybrid:
            return self._run(*args)
        is_one = len(args) == 1 and isinstance(args[0], NDArray)
        replays.inputs = (tuple, (ARRAY,)) if is_one else flatten(args, [])
        if not replays.is_active or is_recording() or _core.is_in_graph():
            return self._run(*args)
        _thread.is_in_hybrid = True
        try:
            return replays.call(self, self._run, args)
        finally:
            _thread.is_in_hybrid = False

    def _run(self, *args: Any) -> Any:
        first = args[0] if args else None
        if not isinstance(first, NDArray | Traced):
            first = next(iter(arrays_in(args) or arrays_in(args, Traced)), None)
        if isinstance(first, Traced):
            named = self._reg_params.items()
            variables = {role: _tracing.variable(each.name, each) for role, each in named}
            return self.hybrid_forward(TRACING, *args, **variables)
        if first is None:
            raise ValueError(f"{type(self).__name__} needs an NDArray, but got {args!r:.80}")
        if first._place == _core.get_place():
            return self._run_on(first.context, args)
        with first.context as ctx:
            return self._run_on(ctx, args)

    def _run_on(self, ctx: Any, args: tuple[Any, ...]) -> Any:
        try:
            weights = {role: each.data(ctx) for role, each in self._reg_params.items()}
        except DeferredInitializationError:
            weights = None
        if weights is None:
            return self._run_deferred(ctx, args)
        return self.hybrid_forward(nd, *args, **weights)

    def _run_deferred(self, ctx: Any, args: tuple[Any, ...]) -> Any:
        if type(self).infer_shape is not HybridBlock.infer_shape:
            self.infer_shape(*args)
        weights: dict[str, Any] = {}
        for role, each in self._reg_params.items():
            if each.shape is not None and 0 not in each.shape:
                each._finish_deferred_init()
            weights[role] = Pending(each, ctx) if each._deferred_init else each.data(ctx)
        is_pending = any(isinstance(each, Pending) for each in weights.values())
        return self.hybrid_forward(INFERRING if is_pending else nd, *args, **weights)

    def export(self, path: Path, epoch: int = 0, remove_amp_cast: bool = True) -> None:
        """Writes PATH-symbol.json and PATH-EPOCH.params, which MXNet reads too. The inputs are
        as in the latest call, and are named data, or data0, data1 and so on."""
        inputs = self._replays.inputs
        count = count_arrays(inputs)
        names = ["data"] if count == 1 else [f"data{number}" for number in range(count)]
        was_in_hybrid, _thread.is_in_hybrid = _thread.is_in_hybrid, True
        try:
            result = self.forward(*regroup(inputs, map(_tracing.variable, names)))
        finally:
            _thread.is_in_hybrid = was_in_hybrid
        symbol, parameters = _tracing.symbol_of(arrays_in(result, Traced))
        weights = {name: parameter._reduce() for name, parameter in parameters.items()}
        nd.save(f"{path}-{epoch:04d}.params", weights)
        _core.replace_file(os.fsencode(f"{path}-symbol.json"), symbol.encode())
