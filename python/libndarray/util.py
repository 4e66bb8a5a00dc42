"""MXNet's switches for NumPy's semantics. Arrays with no axes or no elements always work here, so
those for shapes have nothing to do."""

import contextlib
import functools
from typing import Any

from . import _absent

set_np = _absent.absent("mx.util", "set_np", _absent.NUMPY)
np_array = _absent.absent("mx.util", "np_array", _absent.NUMPY)


def is_np_array() -> bool:
    return False


def is_np_shape() -> bool:
    return False


def set_np_shape(active: bool) -> bool:
    return False


def np_shape(active: bool = True) -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


def use_np(function: Any) -> Any:
    """Decorating works, as importing does. Calling the result says that mx.np is out of scope."""

    @functools.wraps(function, updated=())
    def refuse(*arguments: Any, **keywords: Any) -> None:
        set_np()

    return refuse
