"""Exports each of the oracle's problems. ONNX Runtime, and our own import of the file, must then
give what the operator gives, also at another batch size if the file leaves that free."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from binding import LibraryError
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel
from oracle import all_cases, numpy_cases
from oracle.draw import Draw
from oracle.harness import difference

from graphs.common import Graph, Runtime, export, parser_for

CASES = all_cases.FOR_MXNET | all_cases.FOR_TORCH | numpy_cases.CASES
SLACK = 2e-4


class NoForm(Exception):
    pass


@contextlib.contextmanager
def no_notices():
    kept = os.dup(2)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def at_another_size(inputs, path):
    """None if the file fixes the size."""
    ports = onnx.load(path).graph.input
    is_free = [any(dim.dim_param for dim in port.type.tensor_type.shape.dim) for port in ports]
    if not any(is_free):
        return None
    rows = np.arange(len(inputs[0]) + 13) % len(inputs[0])
    return [array[rows] if free else array for array, free in zip(inputs, is_free, strict=True)]


def faults_of(library, name, problem, is_strided, path):
    def upload(value):
        return library.upload(value) if isinstance(value, np.ndarray) else value

    def function(handles):
        if is_strided:
            key = (slice(None, None, -1), Ellipsis)
            handles = [
                view_of(handle, key, array) for handle, array in zip(handles, inputs, strict=True)
            ]
        positional, keywords = problem.arguments(handles, upload)
        return library.invoke(name, *positional, **keywords)

    def view_of(handle, key, array):
        return library.invoke("index", handle, key=key)[0] if array.ndim else handle

    inputs = [array[::-1] if is_strided and array.ndim else array for array in problem.inputs]
    try:
        with no_notices():
            export(library, path, function, inputs)
    except LibraryError as error:
        if "ONNX form" in str(error) or "cannot be read" in str(error):
            raise NoForm from None
        raise
    onnx.checker.check_model(path, full_check=True)
    runners = {"our import": Graph(library, path)}
    with contextlib.suppress(*[NoKernel] * any_float64(path)):
        runners["ONNX Runtime"] = Runtime(path)
    for arrays in filter(lambda each: each is not None, [inputs, at_another_size(inputs, path)]):
        expected = [library.download(each) for each in function([upload(each) for each in arrays])]
        for runner, run in runners.items():
            for got, wanted in zip(run(*arrays), expected, strict=True):
                if found := difference(np.asarray(got), wanted, SLACK, is_plain(wanted)):
                    yield f"{runner} gives {found}"


def is_plain(expected):
    """At a pole, or outside a function's domain, ONNX's own rules hold."""
    return np.isfinite(expected)


def any_float64(path):
    """ONNX Runtime lacks many kernels for it."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    values = [*graph.input, *graph.value_info]
    return any(each.type.tensor_type.elem_type == onnx.TensorProto.DOUBLE for each in values)


def problems_of(name, trials):
    for trial in range(trials):
        draw = Draw(name, trial)
        draw.is_special = False
        problem = CASES[name](draw)
        if not problem.states:
            yield trial, problem, draw.is_strided


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--only", nargs="+", default=CASES)
    parser.add_argument("--trials", type=int, default=4)
    arguments = parser.parse_args()
    library, exported, formless, failures = arguments.library, 0, set(), 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        for name in arguments.only:
            for trial, problem, is_strided in problems_of(name, arguments.trials):
                try:
                    with library.scope():
                        faults = list(faults_of(library, name, problem, is_strided, path))
                    exported += 1
                except NoForm:
                    formless.add(name)
                    continue
                except Exception as error:
                    faults = [repr(error)]
                failures += bool(faults)
                for fault in faults[:1]:
                    inputs = [f"{array.dtype}{array.shape}" for array in problem.inputs]
                    print(f"{name} trial {trial}, {inputs} {problem.keywords}: {fault}")
    print("With no form:", " ".join(sorted(formless)))
    print(f"{exported} problems exported, {failures} mismatches")
    return failures > 0 or not exported


if __name__ == "__main__":
    sys.exit(main())
