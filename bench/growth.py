"""Compares time and peak memory with PyTorch's where they could outgrow the problem."""

import argparse
import multiprocessing
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from ours import memory_of
from torch.nn import functional

RUNS = 3
Work = Callable[[], object]


def long_filter(size: int) -> Work:
    samples, taps = torch.rand(1, 1, size), torch.rand(1, 1, 1001)
    return lambda: functional.conv1d(samples, taps)


def large_image(size: int) -> Work:
    image, weights = torch.rand(1, 32, size, size), torch.rand(32, 32, 7, 7)
    return lambda: functional.conv2d(image, weights)


def matmul(size: int) -> Work:
    operands = [torch.rand(shape, requires_grad=True) for shape in ((1024, 1024), (size, 1024, 1))]
    return lambda: torch.autograd.grad(torch.matmul(*operands).sum(), operands)


def lookups(size: int) -> Work:
    table, steps = torch.rand(size, 64, requires_grad=True), torch.randint(size, (35, 32))
    return lambda: torch.autograd.grad(
        sum(functional.embedding(step, table).sum() for step in steps), table
    )


def copy_dict(size: int) -> Work:
    arrays = {f"p{item}": torch.rand(4) for item in range(size)}
    return lambda: {name: value.clone() for name, value in arrays.items()}


def copy_model(size: int) -> Work:
    model = {f"p{item}": torch.rand(4, requires_grad=True) for item in range(size)}
    return lambda: {name: value.detach().clone().requires_grad_() for name, value in model.items()}


def adam(size: int) -> Work:
    parameters = [torch.rand(4, requires_grad=True) for _ in range(size)]
    for parameter in parameters:
        parameter.grad = torch.ones(4)
    optimizer = torch.optim.Adam(parameters, 1e-3, fused=True)
    return lambda: optimizer.step()


def batches(size: int) -> Work:
    rows, weight = torch.rand(size, 256), torch.rand(1024, 256, requires_grad=True)

    def work() -> None:
        for step in range(40):
            batch = rows[: size * (step * 17 % 40 + 1) // 40]
            torch.autograd.grad(functional.linear(batch, weight).tanh().mean(), weight)

    return work


def square(size: int) -> Work:
    x = torch.rand(size)
    return lambda: x**2


def topk(size: int) -> Work:
    scores = torch.rand(320, size)
    return lambda: scores.topk(50)


# The name in growth.c, its sizes, and PyTorch's side. Without one, the sizes show the growth.
CASES: list[tuple[str, list[int], Callable[[int], Work] | None]] = [
    ("filter", [1_000_000], long_filter),
    ("image", [1024], large_image),
    ("matmul", [512], matmul),
    ("lookups", [1_000_000], lookups),
    ("batches", [8192], batches),
    ("square", [4_000_000], square),
    ("topk", [50_000], topk),
    ("dict", [10_000, 100_000], copy_dict),
    ("model", [10_000, 100_000], copy_model),
    ("adam", [10_000, 100_000], adam),
    ("load", [10_000, 100_000], None),
    ("cholesky", [250, 500, 1000], None),
]


def in_pytorch(prepare: Callable[[int], Work], size: int) -> tuple[float, float]:
    """The first optimizer imports much more, so that is not counted."""
    torch.optim.SGD([torch.ones(1, requires_grad=True)], 1).step()
    Path("/proc/self/clear_refs").write_text("5")
    at_start = memory_of("self", "VmRSS")
    work = prepare(size)
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times), memory_of("self", "VmHWM") - at_start


def in_libndarray(program: Path, name: str, size: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.check_output([program.resolve(), name, str(size)], cwd=folder)
    seconds, peak = map(float, output.split())
    return seconds, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built bench/growth")
    parser.add_argument("--only", nargs="+", help="names of workloads")
    arguments = parser.parse_args()

    print("| Workload | Size | Our ms | Our MB | Time over PyTorch's | Memory over PyTorch's |")
    print("|---|---|---|---|---|---|")
    fresh = multiprocessing.get_context("spawn")
    for name, sizes, peer in CASES:
        for size in sizes if name in (arguments.only or [name]) else []:
            seconds, peak = in_libndarray(arguments.program, name, size)
            ratios = "- | -"
            if peer is not None:
                with ProcessPoolExecutor(1, fresh) as process:
                    theirs = process.submit(in_pytorch, peer, size).result()
                ratios = f"{seconds / theirs[0]:.2f} | {peak / theirs[1]:.2f}"
            print(f"| {name} | {size:,} | {1e3 * seconds:.1f} | {peak / 1e6:.0f} | {ratios} |")


if __name__ == "__main__":
    main()
