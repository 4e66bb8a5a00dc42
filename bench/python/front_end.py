"""Times the Python package: small operators and its import against PyTorch, and Gluon's LeNet
against MXNet 1.9.1."""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import time
import timeit
from pathlib import Path
from typing import Any

import libndarray as mx
import torch
from turns import ratio_text, take_turns

# Each writes or reads its result, since libndarray never computes one that nobody wants.
OPERATORS = [
    ("x += y", "x += y"),
    ("x *= 1.0", "x *= 1.0"),
    ("nd.tanh(x, out=z)", "torch.tanh(x, out=z)"),
    ("nd.dot(x, y)", "torch.mm(x, y)"),
    ("x.sum(axis=1)", "x.sum(dim=1)"),
    ("x[1]", "x[1]"),
    ("(x + y).wait_to_read()", "x + y"),
]


class Statement:
    def __init__(self, text: str, ones: Any) -> None:
        names = {"nd": mx.nd, "torch": torch, "ones": ones}
        self.timer = timeit.Timer(text, "x, y, z = (ones((4, 4)) for _ in 'xyz')", globals=names)

    def seconds_for(self, calls: int) -> float:
        return self.timer.timeit(calls) + timeit.timeit(mx.nd.waitall, number=1)


def print_row(what: str, ours: list[float], theirs: list[float], unit: str) -> None:
    scale = {"µs": 1e6, "ms": 1e3}[unit]
    times = " | ".join(
        f"{statistics.median(each) * scale:.{2 if unit == 'µs' else 0}f} {unit}"
        for each in (ours, theirs)
    )
    print(f"| {what} | {ratio_text(theirs, ours)} | {times} |", flush=True)


def time_import(module: str) -> float:
    script = (
        f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    )
    with_bytecode = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    return float(subprocess.check_output([sys.executable, "-c", script], env=with_bytecode))


def time_epoch(run: "subprocess.Popen[str]") -> float:
    assert run.stdin and run.stdout
    time.sleep(0.2)  # until the last contender's threads have stopped spinning
    print(file=run.stdin, flush=True)
    return float(run.stdout.readline())


def compare_lenet(mxnet_python: str, workers: int, turns: int) -> None:
    """MXNet gets the faster of its two forms. By itself it would use only half of the cores."""
    script = str(Path(__file__).with_name("lenet.py"))
    commands = [[sys.executable, "-m", "libndarray", script, "plain"]]
    commands += [[mxnet_python, script, form] for form in ("plain", "hybridized")]
    settings = os.environ | {"OMP_NUM_THREADS": str(len(os.sched_getaffinity(0)))}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with contextlib.ExitStack() as stack:
        runs = [
            stack.enter_context(subprocess.Popen([*command, str(workers)], env=settings, **pipes))
            for command in commands
        ]
        rounds = [[time_epoch(run) for run in runs] for _ in range(1 + turns)]
    ours, *theirs = map(list, zip(*rounds[1:], strict=True))
    source = "batches in memory" if workers < 0 else f"a loader with {workers} workers"
    print_row(f"LeNet, {source}", ours, min(theirs, key=statistics.median), "ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mxnet_python", help="a Python that has MXNet")
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()
    print("| Work | vs the peer | Ours | Its |\n|---|---|---|---|")
    for own, other in OPERATORS:
        contenders = [Statement(own, mx.nd.ones), Statement(other, torch.ones)]
        ours, theirs = take_turns(contenders, 2 * arguments.turns)
        print_row(f"`{own}`", ours, theirs, "µs")
    pairs = [(time_import("libndarray"), time_import("torch")) for _ in range(1 + arguments.turns)][
        1:
    ]
    print_row("`import`", [pair[0] for pair in pairs], [pair[1] for pair in pairs], "ms")
    for workers in -1, 0, 4:
        compare_lenet(arguments.mxnet_python, workers, arguments.turns)


if __name__ == "__main__":
    main()
