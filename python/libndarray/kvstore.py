"""A store of arrays by key, which sums what the devices of one process push to it."""

import os
import pathlib
from collections.abc import Callable, Iterator
from typing import Any

from . import _core
from . import ndarray as nd
from .autograd import as_list, pause
from .base import MXNetError, OutOfScopeError
from .ndarray import NDArray
from .ndarray.functions import Path
from .optimizer import Optimizer, Updater


def total_of(arrays: list[NDArray], like: NDArray) -> NDArray:
    """Their sum, on the context of `like`."""
    moved = [each.as_in_context(like.context) for each in arrays]
    return nd.add_n(*moved) if len(moved) > 1 else moved[0]


def _by_key(key: Any, value: Any) -> Iterator[tuple[Any, list[NDArray]]]:
    pairs = zip(key, value, strict=True) if isinstance(key, list | tuple) else [(key, value)]
    return ((each, as_list(arrays)) for each, arrays in pairs)


class KVStore:
    """Each method takes a key or a list of them, and for each an array or a list of them."""

    rank = 0
    num_workers = 1

    def __init__(self, name: str) -> None:
        self.type = name
        self._arrays: dict[Any, NDArray] = {}
        self._updater: Callable[[Any, NDArray, NDArray], None] | None = None

    def _stored(self, key: Any) -> NDArray:
        if key not in self._arrays:
            raise MXNetError(f"the key {key!r} has not been initialized")
        return self._arrays[key]

    def init(self, key: Any, value: Any) -> None:
        for each, arrays in _by_key(key, value):
            if each in self._arrays:
                raise MXNetError(f"the key {each!r} is initialized already")
            self._arrays[each] = arrays[0].detach().copy()

    def push(self, key: Any, value: Any, priority: int = 0) -> None:
        """The sum replaces what is stored, or else goes to the updater as a gradient."""
        with pause():
            for each, arrays in _by_key(key, value):
                stored = self._stored(each)
                if self._updater is None:
                    total_of(arrays, stored).copyto(stored)
                else:
                    self._updater(each, total_of(arrays, stored), stored)

    def pull(self, key: Any, out: Any, priority: int = 0, ignore_sparse: bool = True) -> None:
        with pause():
            for each, targets in _by_key(key, out):
                for target in targets:
                    self._stored(each).copyto(target)

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """A key that was never initialized only passes the sum on."""
        outs = _by_key(key, value if out is None else out)
        for (each, arrays), (_, targets) in zip(_by_key(key, value), outs, strict=True):
            if each in self._arrays:
                self.push(each, arrays)
                self.pull(each, targets)
                continue
            with pause():
                total = total_of(arrays, arrays[0])
                for target in targets:
                    total.copyto(target)

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        self.init(key, value)
        self.pull(key, out)

    def set_optimizer(self, optimizer: Optimizer) -> None:
        self._updater = Updater(optimizer)

    def _set_updater(self, updater: Callable[[Any, NDArray, NDArray], None]) -> None:
        self._updater = updater

    def _own_updater(self) -> Updater:
        if not isinstance(self._updater, Updater):
            raise MXNetError("the store has no optimizer")
        return self._updater

    def save_optimizer_states(self, fname: Path, dump_optimizer: bool = False) -> None:
        _core.replace_file(os.fsencode(fname), self._own_updater().get_states(dump_optimizer))

    def load_optimizer_states(self, fname: Path) -> None:
        self._own_updater().set_states(pathlib.Path(fname).read_bytes())


def create(name: str = "local") -> KVStore:
    if name.startswith(("dist", "horovod", "byteps")):
        raise OutOfScopeError("in Python, libndarray trains in one process: use 'local'")
    if name not in ("local", "device", "nccl"):
        raise ValueError(f"there is no kvstore {name!r}: use 'local' or 'device'")
    return KVStore(name)
