"""MXNet's own unit tests, as a judge of the Python package:

    mxnet_suite.py CHECKOUT RESULTS_OF_MXNET [FILE[:TEST]...]

CHECKOUT is MXNet 1.9.1's source. A test counts if it passes on real MXNet, whose results are kept
in the second file, and does not end in our OutOfScopeError. Both sides run with one seed, without
OpenCL and without a network. It fails below 90%, or if the manual does not name a test that fails.
"""

import ast
import faulthandler
import importlib
import importlib.util
import json
import os
import socket
import subprocess
import sys
import tempfile
import traceback
import unittest
from pathlib import Path

import scipy.stats

FILES = """ndarray autograd higher_order_grad gluon gluon_rnn gluon_trainer gluon_data loss
optimizer metric random""".split()
MANUAL = Path(__file__).parents[3] / "docs" / "python.md"
SECONDS_FOR_A_TEST = 240  # MXNet's own loaders can hang
MARK = "RESULT "


def lend_test_utils(checkout):
    """The tests take their tolerances and helpers from MXNet's own test_utils. That and they import
    a few private names, which the tests in scope do not depend on."""
    import libndarray as mx

    mx.alias_as_mxnet()
    mx.nd.ndarray._STORAGE_TYPE_STR_TO_ID = {"default": 0, "row_sparse": 1, "csr": 2}
    mx.nd.ndarray.py_slice = slice
    mx.util.getenv, mx.util.setenv = os.environ.get, lambda name, value: None
    mx.runtime.Features = type("Features", (), {"is_enabled": lambda self, name: False})
    path = checkout / "python" / "mxnet" / "test_utils.py"
    spec = importlib.util.spec_from_file_location("mxnet.test_utils", path)
    module = mx.test_utils = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def outcome_of(test):
    try:
        test()
    except unittest.SkipTest:
        return "skipped", ""
    except Exception as error:
        causes = "".join(traceback.format_exception(error))
        return "out of scope" if "OutOfScopeError" in causes else "failed", causes[-1500:]
    return "passed", ""


def refuse_network(*arguments, **keywords):
    raise OSError("the tests run without a network")


def chi_square(f_obs, f_exp):
    """SciPy has since come to refuse expected counts whose sum was rounded, as these tests' are."""
    statistic = ((f_obs - f_exp) ** 2 / f_exp).sum()
    return statistic, scipy.stats.chi2.sf(statistic, len(f_obs) - 1)


def work(side, checkout, file, tests):
    scipy.stats.chisquare = chi_square
    socket.getaddrinfo = refuse_network
    if side == "ours":
        lend_test_utils(checkout)
    importlib.import_module("mxnet")  # before the tests put the checkout's own on the path
    sys.path.insert(0, str(checkout / "tests" / "python" / "unittest"))
    module = importlib.import_module(f"test_{file}")
    for name in tests:
        faulthandler.dump_traceback_later(SECONDS_FOR_A_TEST, exit=True)
        print(f"\n{MARK}{json.dumps([name, *outcome_of(getattr(module, name))])}", flush=True)


def run(side, checkout, file, tests):
    """A test that ends its process has failed, and the rest get a new one."""
    results = {}
    while left := [name for name in tests if name not in results]:
        with tempfile.TemporaryDirectory() as folder:
            settings = {"MXNET_TEST_SEED": "1", "OCL_ICD_VENDORS": folder, "HOME": folder}
            command = [sys.executable, __file__, "--work", side, checkout, file, *left]
            done = subprocess.run(
                command, cwd=folder, env=os.environ | settings, capture_output=True, text=True
            )
        lines = [line for line in done.stdout.splitlines() if line.startswith(MARK)]
        results |= {name: rest for name, *rest in (json.loads(line[len(MARK) :]) for line in lines)}
        if len(lines) < len(left):
            results[left[len(lines)]] = ["failed", f"it ended its process: {done.stderr[-1500:]}"]
    return {f"{file}:{name}": result for name, result in results.items()}


def tests_in(checkout, file):
    tree = ast.parse((checkout / "tests" / "python" / "unittest" / f"test_{file}.py").read_text())
    names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    return list(dict.fromkeys(name for name in names if name.startswith("test_")))


def judge(checkout, kept, choice):
    """Gives our result for each test that counts."""
    file, _, only = choice.partition(":")
    ours = run("ours", checkout, file, [only] if only else tests_in(checkout, file))
    in_scope = [name for name in ours if ours[name][0] not in ("out of scope", "skipped")]
    theirs = json.loads(kept.read_text()) if kept.exists() else {}
    unknown = [name.partition(":")[2] for name in in_scope if name not in theirs]
    theirs |= run("theirs", checkout, file, unknown)
    kept.write_text(json.dumps(theirs))
    counted = {name: ours[name] for name in in_scope if theirs[name][0] == "passed"}
    passed = sum(outcome == "passed" for outcome, _ in counted.values())
    print(
        f"{file}: {passed} of {len(counted)} pass; {len(ours) - len(in_scope)} are out of scope or "
        f"skipped, and {len(in_scope) - len(counted)} fail on MXNet too.",
        flush=True,
    )
    return counted


def main(checkout, kept, *choices):
    counted = {}
    for choice in choices or FILES:
        counted |= judge(Path(checkout).resolve(), Path(kept), choice)
    failed = {name: cause for name, (outcome, cause) in counted.items() if outcome != "passed"}
    manual = MANUAL.read_text()
    unlisted = [name for name in failed if f"`{name.partition(':')[2]}`" not in manual]
    for name in unlisted:
        print(f"{name} fails, and is not in the manual's table:\n{failed[name]}")
    passed = len(counted) - len(failed)
    print(f"{passed} of {len(counted)} pass: {passed / len(counted):.1%}.")
    sys.exit(bool(unlisted) or passed < 0.9 * len(counted))


if sys.argv[1] == "--work":
    work(sys.argv[2], Path(sys.argv[3]), sys.argv[4], sys.argv[5:])
else:
    main(*sys.argv[1:])
