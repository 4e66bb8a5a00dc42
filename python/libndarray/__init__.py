"""MXNet's imperative Python API, on libndarray: `import libndarray as mx`."""

import importlib
from typing import TYPE_CHECKING, Any

from . import _absent, _core, autograd, base, context, ndarray, random
from . import ndarray as nd
from ._alias import alias_as_mxnet
from .base import MXNetError
from .context import Context, cpu, cpu_pinned, current_context, gpu

if TYPE_CHECKING:
    from . import (
        contrib,
        gluon,
        image,
        initializer,
        io,
        kvstore,
        lr_scheduler,
        metric,
        name,
        onnx,
        optimizer,
        test_utils,
        util,
    )
    from . import image as img
    from . import initializer as init
    from . import kvstore as kv

__version__ = _core.version
__all__ = [
    "Context",
    "MXNetError",
    "alias_as_mxnet",
    "autograd",
    "base",
    "context",
    "contrib",
    "cpu",
    "cpu_pinned",
    "current_context",
    "gluon",
    "gpu",
    "image",
    "img",
    "init",
    "initializer",
    "io",
    "kv",
    "kvstore",
    "lr_scheduler",
    "metric",
    "name",
    "nd",
    "ndarray",
    "onnx",
    "optimizer",
    "random",
    "test_utils",
    "util",
]
_SHORT_NAMES = {"init": "initializer", "img": "image", "kv": "kvstore"}


def __getattr__(wanted: str) -> Any:
    """Imports the rest as it is first used, so that starting is quick."""
    if wanted in ("np_shape", "is_np_shape", "set_np_shape"):
        return getattr(importlib.import_module(".util", __name__), wanted)
    if wanted not in __all__ and wanted not in _absent.MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {wanted!r}")
    globals()[wanted] = importlib.import_module("." + _SHORT_NAMES.get(wanted, wanted), __name__)
    return globals()[wanted]
