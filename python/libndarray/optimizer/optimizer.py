"""What all optimizers share: rates, counts of updates, and the keeping of their states."""

import pickle
from collections.abc import Callable, Mapping
from typing import Any

from .. import ndarray as nd
from .._registry import Registry
from ..context import Context, cpu
from ..ndarray import NDArray

_registry: Registry["Optimizer"] = Registry("optimizer")
register = _registry.register
create = _registry.create


def _is_narrow(weight: NDArray) -> bool:
    return weight._dtype_name in ("float16", "bfloat16")


class Optimizer:
    """Derive from it, and define create_state(index, weight) and update(index, weight, grad,
    state). A 16-bit weight always has a float32 master copy, whatever multi_precision says."""

    register = staticmethod(register)
    create_optimizer = staticmethod(create)
    opt_registry = _registry.classes
    _default_rate = 0.01
    _master_position = 0  # in the pair with the state, as MXNet's optimizers have it

    def __init__(
        self,
        rescale_grad: float = 1.0,
        param_idx2name: Mapping[Any, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: Any = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
        param_dict: Mapping[Any, Any] | None = None,
        lazy_update: bool = True,
    ) -> None:
        self.rescale_grad = rescale_grad
        self.idx2name = dict(param_idx2name or {})
        self.wd = wd
        self.clip_gradient = clip_gradient
        self.lr = self._default_rate if learning_rate is None else learning_rate
        self.lr_scheduler = lr_scheduler
        if lr_scheduler is not None and learning_rate is not None:
            lr_scheduler.base_lr = learning_rate
        self.begin_num_update = self.num_update = begin_num_update
        self._index_update_count: dict[Any, int] = {}
        self.multi_precision = multi_precision
        self.param_dict = param_dict or {}
        self.set_lr_mult({})
        self.set_wd_mult({})

    @property
    def learning_rate(self) -> float:
        return self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        if self.lr_scheduler is not None:
            raise UserWarning("the optimizer has an lr_scheduler, which sets its rate")
        self.lr = lr

    def set_lr_mult(self, args_lr_mult: Mapping[Any, float]) -> None:
        """Factors by index or by name."""
        self.lr_mult = dict(args_lr_mult)

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Likewise. Of the names in param_idx2name, only weights and gammas decay by default."""
        spared = [n for n in self.idx2name.values() if not n.endswith(("_weight", "_gamma"))]
        self.wd_mult = {**dict.fromkeys(spared, 0.0), **args_wd_mult}

    def _factor(self, index: Any, kind: str) -> float:
        if index in self.param_dict:
            return getattr(self.param_dict[index], kind)
        factors = getattr(self, kind)
        return factors.get(index, factors.get(self.idx2name.get(index), 1.0))

    def _get_lr(self, index: Any) -> float:
        return self.learning_rate * self._factor(index, "lr_mult")

    def _get_wd(self, index: Any) -> float:
        return self.wd * self._factor(index, "wd_mult")

    def _update_count(self, index: Any) -> None:
        count = self._index_update_count.get(index, self.begin_num_update) + 1
        self._index_update_count[index] = count
        self.num_update = max(self.num_update, count)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return None

    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        raise NotImplementedError

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        if not _is_narrow(weight):
            return self.create_state(index, weight)
        master = weight.detach().astype("float32")
        state = self.create_state(index, master)
        return (state, master) if self._master_position else (master, state)

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """Each argument may also be a list."""
        if isinstance(index, list | tuple):
            for each in zip(index, weight, grad, state, strict=True):
                self.update_multi_precision(*each)
        elif not _is_narrow(weight):
            self.update(index, weight, grad, state)
        else:
            master = state[self._master_position]
            # The master must not undo what has been written to the weight since the last update.
            is_same = master.astype(weight.dtype) == weight
            nd.where(is_same, master, weight.astype("float32"), out=master)
            self.update(index, master, grad.astype("float32"), state[1 - self._master_position])
            weight[:] = master

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "param_dict": {}}


def _moved(state: Any, ctx: Context) -> Any:
    if isinstance(state, list | tuple):
        return type(state)(_moved(each, ctx) for each in state)
    return state.as_in_context(ctx) if isinstance(state, NDArray) else state


class Updater:
    """Applies an optimizer, and keeps its state for each index."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Any, Any] = {}
        self._contexts: dict[Any, Context] = {}

    def __call__(self, index: Any, grad: NDArray, weight: NDArray) -> None:
        if index not in self.states:
            self.states[index] = self.optimizer.create_state_multi_precision(index, weight)
        if self._contexts.get(index) is not weight.context:
            self.states[index] = _moved(self.states[index], weight.context)
            self._contexts[index] = weight.context
        self.optimizer.update_multi_precision(index, weight, grad, self.states[index])

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """A pickle, whose arrays are on the host."""
        states = {index: _moved(state, cpu()) for index, state in self.states.items()}
        return pickle.dumps((states, self.optimizer) if dump_optimizer else states)

    def set_states(self, states: bytes) -> None:
        """A pickle can run any code, so take only your own."""
        loaded = pickle.loads(states)
        if isinstance(loaded, tuple):
            loaded[1].param_dict = self.optimizer.param_dict
            loaded, self.optimizer = loaded
        self.states = loaded
        self._contexts = {}


get_updater: Callable[[Optimizer], Updater] = Updater
