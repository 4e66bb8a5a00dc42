"""Makes `import mxnet` give this package."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType


def _own_name(name: str) -> str:
    return "libndarray" + name.removeprefix("mxnet")


class _Aliases:
    """Both names must give one module, or there would be two of each class."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != "mxnet" or not importlib.util.find_spec(_own_name(name)):
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_own_name(module.__name__))


_ALIASES = _Aliases()


def alias_as_mxnet() -> None:
    """From now on, `import mxnet` and its submodules give libndarray's. Notebooks need this."""
    if sys.modules.get("mxnet", sys.modules["libndarray"]) is not sys.modules["libndarray"]:
        raise ImportError("MXNet itself has been imported already")
    if _ALIASES not in sys.meta_path:
        sys.meta_path.insert(0, _ALIASES)
