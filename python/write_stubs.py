"""write_stubs.py EXTENSION: writes type stubs for the registry's operators into the extension's
package. It loads the extension alone, since a build has no NumPy."""

import importlib.util
import pathlib
import sys
from typing import Any

HEADING = """# Generated from the library's registry.
import builtins
from collections.abc import Sequence
from typing import Any

from .._core import Operator
from ..context import Context
from .ndarray import NDArray
"""
OPERAND = "NDArray | float"
# By NDValueType. The kinds that are left out are only for C.
TYPES = {
    1: "builtins.bool",
    2: "int",
    3: "float",
    4: "str",
    5: "int | Sequence[int | None]",
    6: "float | Sequence[float]",
    7: "Any",
    8: "Context",
    9: OPERAND,
}
FILES = {"": "_operators.pyi", "linalg": "linalg.pyi", "contrib": "contrib.pyi"}
ENDINGS = {
    "": "def operators_in(namespace: str) -> dict[str, Operator]: ...",
    "contrib": "def __getattr__(name: str) -> Operator: ...",
}


def load(path: str) -> Any:
    spec = importlib.util.spec_from_file_location("_core", path)
    if spec is None:
        raise SystemExit(f"{path} is no extension")
    return importlib.util.module_from_spec(spec)


def stub_of(core: Any, spelling: str) -> str:
    _, _, inputs, text, _, has_several_results, keywords = core.describe_operator(spelling)
    if "..." in inputs:
        parameters = ["*arrays: NDArray | Sequence[NDArray]"]
    else:
        parameters = [f"{name}: {OPERAND}" for name in inputs.split()]
    parameters += [
        f"{name}: {TYPES[kind]} | None = ..." for name, kind, *_ in keywords if kind in TYPES
    ]
    parameters += ["out: Any = ...", "**hints: Any"]
    result = "Any" if has_several_results else "NDArray"
    return f"def {spelling.rpartition('.')[2]}({', '.join(parameters)}) -> {result}:\n    {text!r}"


def main() -> None:
    core = load(sys.argv[1])
    names = [
        each for name, aliases, _ in core.list_operators() for each in (name, *aliases.split())
    ]
    for namespace, file in FILES.items():
        stubs = [stub_of(core, name) for name in names if name.rpartition(".")[0] == namespace]
        path = pathlib.Path(sys.argv[1]).parent / "ndarray" / file
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join([HEADING, *stubs, ENDINGS.get(namespace, ""), ""]))


if __name__ == "__main__":
    main()
