"""Times steps that are made of fused layers, against the faster of eager and compiled PyTorch."""

import argparse
import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor

import torch
from agreement import Contender, check_agreement
from in_pytorch import InPyTorch
from machine import Machine
from ours import Arrays, Ours, memory_of
from turns import keep_freed_memory, ratio_text, take_turns

LONG_CONTEXT = 16384

# The size, the goal, and the arithmetic of the products and convolutions for one unit of that size.
# Backward takes twice that of forward, less the gradient of an input that needs none.
CASES = {
    "attention": (2048, 1.25, 6 * 8 * 64 * 2048),
    "block": (4, 1.2, 6 * 512 * (12 * 384 * 384 + 512 * 384)),
    "separable": (32, 1.3, 32 * 32 * 64 * (4 * 64 + 6 * 9)),
    "lenet": (256, 3, 4 * 784 * 150 + 6 * (100 * 2400 + 48000 + 10080 + 840)),
}


def measure(program: str, name: str, size: int, turns: int) -> list[list[float]]:
    with Ours(program, name, size) as ours:
        inputs = ours.arrays()
        compiled = InPyTorch(name, size, inputs)
        compiled.loss = torch.compile(compiled.loss)
        contenders: list[Contender] = [ours, InPyTorch(name, size, inputs), compiled]
        check_agreement(name, inputs, contenders)
        return take_turns(contenders, turns)


def peak_in_pytorch() -> int:
    """Beyond its import, in a fresh process."""
    before = memory_of("self", "VmRSS")
    inputs: Arrays = {}
    pytorch = InPyTorch("add", LONG_CONTEXT, inputs)
    for name in "query", "key", "value":
        pytorch.t[name] = torch.rand(1, 8, LONG_CONTEXT, 64, requires_grad=True)
    torch.autograd.backward(pytorch.attention())
    return memory_of("self", "VmHWM") - before


def report_memory(program: str) -> None:
    with Ours(program, "attention", LONG_CONTEXT) as ours:
        ours.seconds_for(1)
        own = memory_of(ours.process.pid, "VmHWM")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        theirs = process.submit(peak_in_pytorch).result()
    print(f"\nA step of attention on {LONG_CONTEXT} tokens takes {own / 1e6:.0f} MB", end=" ")
    print(f"at its peak, which is {own / theirs:.2f} of PyTorch's.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built bench/suite/")
    parser.add_argument("--only", nargs="+", default=[*CASES, "memory"])
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--neighbours", action="store_true", help="use odd sizes nearby")
    arguments = parser.parse_args()
    keep_freed_memory()
    machine = Machine(arguments.program)
    print(f"{torch.get_num_threads()} threads, {machine.flops / 1e9:.0f} GFLOP/s.\n")
    print("| Workload | vs the faster | Goal | Our ms | Eager ms | Compiled ms | Floor |")
    print("|---|---|---|---|---|---|---|")
    for name, (usual, goal, arithmetic) in CASES.items():
        if name in arguments.only:
            size = usual * 7 // 8 | 1 if arguments.neighbours else usual
            own, *peers = measure(arguments.program, name, size, arguments.turns)
            ratio = ratio_text(min(peers, key=statistics.median), own)
            times = " | ".join(f"{1e3 * statistics.median(each):.1f}" for each in (own, *peers))
            floor = (
                "-" if arguments.neighbours else f"{1e3 * size * arithmetic / machine.flops:.1f}"
            )
            print(f"| {name} at {size} | {ratio} | {goal} | {times} | {floor} |", flush=True)
    if "memory" in arguments.only:
        report_memory(arguments.program)


if __name__ == "__main__":
    main()
