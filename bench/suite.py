"""Times libndarray, eager PyTorch and jax.jit on the same inputs, and prints a Markdown table."""

import argparse
import fnmatch
import statistics
from dataclasses import dataclass

import torch
from agreement import Contender, check_agreement
from in_jax import InJax
from in_pytorch import InPyTorch
from machine import Machine
from ours import Arrays, Ours
from torch.utils.flop_counter import FlopCounterMode
from turns import keep_freed_memory, ratio_text, take_turns


@dataclass
class Case:
    name: str
    size: int
    label: str
    goal: str  # against PyTorch, then against jax.jit


def all_cases() -> list[Case]:
    goals = {
        ("tape", 100): "12",
        ("chain", 2048): "5, 0.9",
        ("gemm", 1024): "0.95, 0.95",
        ("mlp", 256): "1.2, 1",
        ("lenet", 256): "2, 2",
        ("lstm", 32): "1.6, 1.6",
        ("transformer", 32): "1.2",
        ("resnet", 32): "1.2",
    }
    alone = "add exp sum_axis_0 sum_axis_1 softmax layer_norm transpose take take_rows sort normal"
    sides = {32: "1K", 1024: "1M", 4096: "16M"}
    return [Case(name, size, name, goal) for (name, size), goal in goals.items()] + [
        Case(name, side, f"{name} {count}", "1")
        for name in alone.split()
        for side, count in sides.items()
    ]


def neighbour_of(case: Case) -> Case:
    """A size that is a multiple of nothing in particular."""
    size = case.size * 7 // 8 - 1
    return Case(case.name, size, f"{case.name} at {size}", case.goal)


def floor_of(case: Case, pytorch: InPyTorch, inputs: Arrays, machine: Machine) -> float | None:
    with FlopCounterMode(display=False) as counter:
        result = pytorch.check()
    if flops := counter.get_total_flops():
        return float(flops / machine.flops)
    read = sum(array.nbytes for array in inputs.values()) if case.name != "normal" else 0
    touched = read + result.nbytes
    return machine.seconds_to_read(touched) if touched > 1 << 20 else None


def measure(case: Case, program: str, turns: int, machine: Machine) -> list[str]:
    with Ours(program, case.name, case.size) as ours:
        inputs = ours.arrays()
        pytorch = InPyTorch(case.name, case.size, inputs)
        contenders: list[Contender] = [ours, pytorch, InJax(case.name, case.size, inputs)]
        check_agreement(case.name, inputs, contenders)
        is_slow = case.name == "sort" and case.size > 2048
        times = take_turns(contenders, min(turns, 3) if is_slow else turns)
    floor = floor_of(case, pytorch, inputs, machine)
    return [
        case.label,
        ratio_text(times[1], times[0]),
        ratio_text(times[2], times[0]),
        case.goal,
        *(f"{1e6 * statistics.median(own):.1f}" for own in times),
        f"{1e6 * floor:.0f}" if floor else "-",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built bench/suite/")
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns, such as 'add*'")
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--neighbours", action="store_true", help="use odd sizes nearby")
    arguments = parser.parse_args()

    keep_freed_memory()
    machine = Machine(arguments.program)
    print(f"{torch.get_num_threads()} threads, {machine.flops / 1e9:.0f} GFLOP/s.", end=" ")
    print("Speed-ups are medians (quartiles), and times are in microseconds.\n")
    print("| Workload | vs PyTorch | vs jax.jit | Goal | libndarray | PyTorch | jax.jit | Floor |")
    print("|---|---|---|---|---|---|---|---|")
    for case in all_cases():
        if any(fnmatch.fnmatch(case.label, pattern) for pattern in arguments.only):
            chosen = neighbour_of(case) if arguments.neighbours else case
            cells = measure(chosen, arguments.program, arguments.turns, machine)
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
