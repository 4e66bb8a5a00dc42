"""`python -m libndarray script.py` runs a script whose imports say mxnet."""

import os
import runpy
import sys

from . import alias_as_mxnet

USAGE = """usage: python -m libndarray SCRIPT [ARGUMENT...]
       python -m libndarray -m MODULE [ARGUMENT...]

Runs it as Python would, but with libndarray wherever it imports mxnet."""


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in (["-h"], ["--help"]):
        print(USAGE)
        return
    is_module = arguments[:1] == ["-m"]
    sys.argv = arguments[is_module:]
    if not sys.argv or sys.argv[0].startswith("-"):
        sys.exit(USAGE)
    alias_as_mxnet()
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    elif not os.path.exists(sys.argv[0]):
        sys.exit(f"libndarray: there is no file {sys.argv[0]!r}")
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
