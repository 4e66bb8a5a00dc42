"""Where arrays live."""

import functools
import threading
from typing import Any

from . import _core

_KINDS = {"cpu": 1, "gpu": 2, "cpu_pinned": 3, "cpu_shared": 5}
_PLACES_OF_A_KIND = 1 << 16


class _Enclosing(threading.local):
    def __init__(self) -> None:
        self.places: list[int] = []


_enclosing = _Enclosing()


class _ContextClass(type):
    @property
    def default_ctx(cls) -> "Context":
        return current_context()

    @default_ctx.setter
    def default_ctx(cls, ctx: "Context") -> None:
        _core.set_place(ctx._place)


class Context(metaclass=_ContextClass):
    """A device. `with ctx:` makes it this thread's default. A gpu is any OpenCL device, and all
    the other kinds are names for the one host."""

    def __init__(self, device_type: "str | Context", device_id: int = 0) -> None:
        if isinstance(device_type, Context):
            device_id = device_type.device_id
            device_type = device_type.device_type
        if device_type not in _KINDS or not 0 <= device_id < _PLACES_OF_A_KIND:
            raise ValueError(f"there is no context {device_type}({device_id})")
        self.device_type: str = device_type
        self.device_id: int = int(device_id)
        self.device_typeid = _KINDS[device_type]
        self._place = self.device_typeid * _PLACES_OF_A_KIND + self.device_id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Context) and self._place == other._place

    def __hash__(self) -> int:
        return self._place

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __enter__(self) -> "Context":
        _enclosing.places.append(_core.get_place())
        _core.set_place(self._place)
        return self

    def __exit__(self, *exception: Any) -> None:
        _core.set_place(_enclosing.places.pop())

    def describe(self) -> str:
        """One line that says what the device really is."""
        return _core.describe_place(self._place)

    def empty_cache(self) -> None:
        """Gives the device's cached buffers back to the system."""
        _core.empty_cache(self._place)


@functools.cache
def _context_at(place: int) -> Context:
    kind, number = divmod(place, _PLACES_OF_A_KIND)
    return Context(next(name for name in _KINDS if _KINDS[name] == kind), number)


def cpu(device_id: int = 0) -> Context:
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    """An OpenCL device: real GPUs come first, and then the others."""
    return Context("gpu", device_id)


def num_gpus() -> int:
    return _core.count_gpus()


def current_context() -> Context:
    """That of the innermost `with`, else of NDARRAY_CONTEXT, else cpu(0)."""
    return _context_at(_core.get_place())
