"""Measures how time and memory grow, and how the engine shares a machine. Prints Markdown."""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from ours import Arrays, Ours, memory_of
from turns import ratio_text, take_turns

MEBIBYTE = 1 << 20
STEPS_FOR_MEMORY = 20


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(title: str, *cells: str) -> None:
    print(f"\n{title}\n")
    print_row(*cells)
    print("|---" * len(cells) + "|")


def cost_of_each_operator(program: str, name: str, rounds: int) -> str:
    """A round is three operators. The peak does not count what a single round takes."""
    with Ours(program, name, 1) as least, Ours(program, name, rounds) as ours:
        least.seconds_for(1)
        seconds = min(ours.seconds_for(1) for _ in range(3))
        memory = memory_of(ours.process.pid, "VmHWM") - memory_of(least.process.pid, "VmHWM")
    return f"{1e6 * seconds / rounds / 3:.2f} us, {memory / rounds / 3:.0f} bytes"


def report_growth(program: str) -> None:
    print_header("A step, for each operator recorded:", "Operators", "Tape", "Row by row")
    for operators in (10_000, 100_000, 1_000_000):
        costs = (cost_of_each_operator(program, name, operators // 3) for name in ("tape", "rows"))
        print_row(f"{operators:,}", *costs)


def pytorch_peak(name: str, size: int, arrays: Arrays) -> int:
    """In a process of its own. The first optimizer imports much more, so that is not counted."""
    import torch
    from in_pytorch import InPyTorch

    weight = torch.ones(1, requires_grad=True)
    torch.optim.SGD([weight], 1).step()
    Path("/proc/self/clear_refs").write_text("5")
    imported = memory_of("self", "VmRSS")
    InPyTorch(name, size, arrays).seconds_for(STEPS_FOR_MEMORY)
    return memory_of("self", "VmHWM") - imported


def report_peaks(program: str) -> None:
    title = "Peak resident MiB in training: all of our process, and PyTorch's beyond its import."
    print_header(title, "Workload", "libndarray", "PyTorch")
    for name, size in (("lenet", 256), ("transformer", 32), ("resnet", 32)):
        with Ours(program, name, size) as ours:
            ours.seconds_for(STEPS_FOR_MEMORY)
            own = memory_of(ours.process.pid, "VmHWM")
            arrays = ours.arrays()
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            peer = pool.apply(pytorch_peak, (name, size, arrays))
        print_row(name, round(own / MEBIBYTE), round(peer / MEBIBYTE))


def threads_of(ours: Ours) -> list[Path]:
    return list(Path(f"/proc/{ours.process.pid}/task").iterdir())


def cpu_seconds(ours: Ours) -> float:
    times = ((thread / "schedstat").read_text().split()[0] for thread in threads_of(ours))
    return 1e-9 * sum(map(int, times))


def on_cores(cores: Sequence[int]) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores))]


def report_threads(program: str, cores: Sequence[int]) -> None:
    columns = ("Setting", "Threads", "Cores busy", "CPU ms in an idle second")
    print_header("Products of 1024 cubed, and then nothing:", *columns)
    settings: dict[str, tuple[list[str], dict[str, str]]] = {
        "The default": ([], {}),
        "NDARRAY_NUM_THREADS=1": ([], {"NDARRAY_NUM_THREADS": "1"}),
        "Bound to one core": (on_cores(cores[:1]), {}),
    }
    for label, (prefix, variables) in settings.items():
        with Ours(program, "gemm", 1024, prefix, **variables) as ours:
            ours.seconds_for(1)
            before = cpu_seconds(ours)
            seconds = ours.seconds_for(20)
            time.sleep(0.01)
            after = cpu_seconds(ours)
            time.sleep(1)
            idle = 1e3 * (cpu_seconds(ours) - after)
            busy = (after - before) / seconds
            print_row(label, len(threads_of(ours)), f"{busy:.2f}", f"{idle:.3f}")


def async_over_sync(program: str, name: str, size: int, prefix: Sequence[str]) -> str:
    with (
        Ours(program, name, size, prefix, NDARRAY_ENGINE="async") as queued,
        Ours(program, name, size, prefix, NDARRAY_ENGINE="sync") as at_once,
    ):
        return ratio_text(*take_turns([queued, at_once], 9))


def report_engines(program: str, cores: Sequence[int]) -> None:
    title = "The async engine's time over the synchronous one's: medians (quartiles)."
    print_header(title, "Workload", "Alone", "On one core", "Beside a busy process")
    sizes = {"tape": 100, "mlp": 256, "lenet": 256, "lstm": 32, "transformer": 32}
    for name, size in sizes.items():
        alone = async_over_sync(program, name, size, [])
        on_one_core = async_over_sync(program, name, size, on_cores(cores[:1]))
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
            try:
                crowded = async_over_sync(program, name, size, [])
            finally:
                neighbour.kill()
        print_row(name, alone, on_one_core, crowded)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built bench/suite/")
    program = parser.parse_args().program
    cores = sorted(os.sched_getaffinity(0))
    report_growth(program)
    report_peaks(program)
    report_threads(program, cores)
    report_engines(program, cores)


if __name__ == "__main__":
    main()
