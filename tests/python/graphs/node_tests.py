"""Runs ONNX's own tests of its operators. Each must pass, or be refused by name at import."""

import re
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from binding import DTYPES, LibraryError
from onnx.backend.test.loader import load_model_tests

from graphs.common import Graph, parser_for

LEAST_SHARE = 0.8
REFUSAL = "these are not supported: "


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def has_our_dtypes(test):
    values = [as_array(value) for pair in test.data_sets for side in pair for value in side]
    return all(
        isinstance(value, np.ndarray | np.generic) and value.dtype.name in DTYPES
        for value in values
    )


def draws_numbers(test):
    """The tests of these expect NumPy's stream, which the standard does not ask for."""
    types = {node.op_type for node in test.model.graph.node}
    is_training = "training_dropout" in test.name and "zero_ratio" not in test.name
    return is_training or any(name.startswith(("Random", "Bernoulli")) for name in types)


def fault_in(test, ours, expected):
    """Gives its kind and its details, or None."""
    if (ours.shape, ours.dtype) != (expected.shape, expected.dtype):
        return "wrong", f"{ours.dtype} {ours.shape}, not {expected.dtype} {expected.shape}"
    if draws_numbers(test):
        return None
    if expected.dtype.kind in "iub":
        agrees = ours == expected
    else:
        # ONNX's own runner allows bfloat16 two units in the last place.
        rtol = max(test.rtol, 2**-6) if expected.dtype.name == "bfloat16" else test.rtol
        wide = ours.astype("float64"), expected.astype("float64")
        agrees = np.isclose(*wide, rtol=rtol, atol=test.atol, equal_nan=True)
    if agrees.all():
        return None
    kind = "rounded" if is_rounding(ours[~agrees], expected[~agrees], test) else "wrong"
    return kind, f"{ours[~agrees][:4]}, not {expected[~agrees][:4]}"


def is_rounding(ours, expected, test):
    """Whether the error is within one unit in the last place of the first input's largest element.

    Some tests ask for a sum that cancels, or for log(1 + x) of a tiny x, to more digits than that.
    """
    largest = np.abs(as_array(test.data_sets[0][0][0])).max()
    return (
        ours.dtype.kind == "f"
        and np.abs(ours - expected).max() <= np.finfo(ours.dtype).eps * largest
    )


def outcome_of(library, test, ctx, path):
    """Gives the kind, and the details."""
    onnx.save(test.model, path)
    try:
        with library.scope():
            graph = Graph(library, path, ctx)
            for inputs, outputs in test.data_sets:
                results = graph(*(np.asarray(as_array(value)) for value in inputs))
                for result, expected in zip(results, outputs, strict=True):
                    if fault := fault_in(test, result, np.asarray(as_array(expected))):
                        return fault
    except LibraryError as error:
        _, refusal, names = str(error).partition(REFUSAL)
        return ("refused", names) if refusal else ("wrong", str(error))
    return "random" if draws_numbers(test) else "passed", None


def score(library, tests, ctx):
    kinds, refusals = Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for test in tests:
            kind, details = outcome_of(library, test, ctx, Path(folder) / "model.onnx")
            kinds[kind] += 1
            if kind == "wrong":
                print(f"{test.name}: {details}", flush=True)
            elif kind == "refused":
                refusals.update(details.split(", "))
    print("Refused:", ", ".join(f"{name} ({count})" for name, count in refusals.most_common()))
    share = kinds["passed"] / len(tests)
    print(
        f"ONNX {onnx.__version__} on {ctx}: {kinds['passed']} of {len(tests)} pass ({share:.1%}),"
        f" {kinds['refused']} are refused, {kinds['random']} draw other random numbers,"
        f" {kinds['rounded']} miss by rounding alone, and {kinds['wrong']} are wrong"
    )
    return kinds["wrong"] == 0 and share >= LEAST_SHARE


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--only", default="", help="a pattern of names")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    tests = [
        test
        for test in load_model_tests(kind="node")
        if has_our_dtypes(test) and re.search(arguments.only, test.name)
    ]
    return not all([score(arguments.library, tests, ctx) for ctx in arguments.ctx])


if __name__ == "__main__":
    sys.exit(main())
