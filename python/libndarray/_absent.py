"""The parts of MXNet that are out of scope. Scripts often import more than they use, so importing
one works, and so does naming what it has. Only a call fails."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from .base import MismatchError, OutOfScopeError

SYMBOLS = "symbols are out of libndarray's scope: use a HybridBlock, or SymbolBlock.imports"
SPARSE = "sparse arrays are out of libndarray's scope: use dense ones"
NUMPY = "mx.np and mx.npx are out of libndarray's scope: use mx.nd"
_MODULE = "modules are out of libndarray's scope: use Gluon's Block and Trainer"
_LEFT_OUT = "libndarray does not have this part of MXNet"

MODULES = {
    **dict.fromkeys(["symbol", "sym", "executor", "visualization", "viz", "rnn"], SYMBOLS),
    **dict.fromkeys(["module", "mod", "model", "callback", "monitor"], _MODULE),
    **dict.fromkeys(["numpy", "np", "numpy_extension", "npx"], NUMPY),
    "ndarray.sparse": SPARSE,
    **dict.fromkeys(["operator", "profiler", "recordio", "runtime", "engine"], _LEFT_OUT),
    **dict.fromkeys(["contrib.text", "contrib.amp", "contrib.quantization"], _LEFT_OUT),
    **dict.fromkeys(["gluon.contrib.estimator", "gluon.contrib.data"], _LEFT_OUT),
}


class _Absent(type):
    """Its instances are classes, so that a script can test for one or derive from it."""

    _reason: str

    def __call__(cls, *arguments: Any, **keywords: Any) -> NoReturn:
        raise OutOfScopeError(f"{cls.__name__}: {cls._reason}")

    def __getattr__(cls, name: str) -> Any:
        return absent(cls.__name__, name, cls._reason)


def absent(owner: str, name: str, reason: str) -> Any:
    """Stands for a function, a class or a namespace."""
    if name.startswith("__"):
        raise AttributeError(name)
    return _Absent(f"{owner}.{name}", (), {"_reason": reason})


def _reason_for(module: str) -> str | None:
    for name, reason in MODULES.items():
        if f"{module}.".startswith(f"libndarray.{name}."):
            return reason
    return None


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if _reason_for(name) is None:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        owner = module.__name__.replace("libndarray", "mx", 1)
        reason = module.__doc__ = str(_reason_for(module.__name__))
        vars(module)["__getattr__"] = lambda name: absent(owner, name, reason)


def check_dense(stype: str | None) -> None:
    if stype in ("row_sparse", "csr"):
        raise OutOfScopeError(SPARSE)
    if stype not in (None, "default"):
        raise MismatchError(f"there is no storage type {stype!r}")


sys.meta_path.append(_Finder())
