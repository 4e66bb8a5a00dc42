"""Times single operators against PyTorch's, turn and turn about, and prints the ratios."""

import argparse
import os
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable

import torch

Workload = Callable[[], object]


def pytorch_workloads(device: str, side: int) -> dict[str, Workload]:
    def uniform(*shape: int) -> torch.Tensor:
        return torch.rand(shape, device=device) * 2 - 1

    a, b, out, row = uniform(side, side), uniform(side, side), uniform(side, side), uniform(side)
    images, weight, hidden = uniform(256, 784), uniform(256, 784), uniform(256, 256)
    tiny, labels = torch.zeros(16, device=device), torch.arange(256, device=device)
    maps, out_maps = uniform(32, 64, 56, 56), uniform(32, 64, 56, 56)
    filters, channels = uniform(64, 64, 3, 3), uniform(64)
    leaves = [maps.clone().requires_grad_(), filters.clone().requires_grad_()]
    functional = torch.nn.functional
    return {
        "add_tiny": lambda: tiny.add_(tiny),
        "add": lambda: torch.add(a, b, out=out),
        "add_row": lambda: torch.add(a, row, out=out),
        "chain": lambda: torch.mul(torch.sigmoid(a * b + a), torch.tanh(b), out=out),
        "transpose": lambda: out.copy_(a.T),
        "sum": a.sum,
        "sum_rows": lambda: a.sum(1),
        "sum_columns": lambda: a.sum(0),
        "softmax": lambda: torch.softmax(a, -1, out=out),
        "cross_entropy": lambda: functional.cross_entropy(hidden, labels, reduction="none"),
        "dense": lambda: functional.linear(images, weight),
        "dense_gradient": lambda: hidden.T @ images,
        "dot": lambda: torch.mm(a, b, out=out),
        "convolution": lambda: functional.conv2d(maps, filters, padding=1),
        "convolution_step": lambda: torch.autograd.grad(
            functional.conv2d(leaves[0], leaves[1], padding=1), leaves, out_maps
        ),
        "max_pool": lambda: functional.max_pool2d(maps, 2),
        "batch_norm": lambda: functional.batch_norm(
            maps, channels.clone(), channels.clone(), channels, channels, training=True
        ),
    }


def seconds_for(workload: Workload, device: str, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        workload()
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def microseconds_of(workload: Workload, device: str) -> float:
    """The same procedure as in kernels.c."""
    seconds_for(workload, device, 1)
    calls = 1
    while seconds_for(workload, device, calls) < 0.1:
        calls *= 2
    return 1e6 * seconds_for(workload, device, calls) / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built kernels.c")
    parser.add_argument("--ctx", default="cpu:0", help="with gpu:0, PyTorch runs on CUDA")
    parser.add_argument("--side", type=int, default=2048, help="of the large square arrays")
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()

    torch.set_flush_denormal(True)
    device = "cuda" if arguments.ctx.startswith("gpu") else "cpu"
    workloads = pytorch_workloads(device, arguments.side)
    ours, theirs = defaultdict(list), defaultdict(list)
    for _ in range(arguments.turns):
        command = [arguments.program, str(arguments.side)]
        environment = os.environ | {"NDARRAY_CONTEXT": arguments.ctx}
        for line in subprocess.check_output(command, env=environment, text=True).splitlines():
            name, microseconds = line.split()
            ours[name].append(float(microseconds))
        for name, workload in workloads.items():
            theirs[name].append(microseconds_of(workload, device))

    print(f"{'median microseconds':20}{'libndarray':>12}{'PyTorch':>12}{'speed':>8}")
    for name in workloads:
        our_time, their_time = statistics.median(ours[name]), statistics.median(theirs[name])
        print(f"{name:20}{our_time:12.1f}{their_time:12.1f}{their_time / our_time:7.2f}x")


if __name__ == "__main__":
    main()
