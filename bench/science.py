"""Times linear algebra, 3-D convolution, einsum, CTC and Fourier transforms against PyTorch."""

import argparse
import multiprocessing
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch
from ours import Arrays, Ours, memory_of
from torch import Tensor, linalg
from torch.nn import functional
from turns import keep_freed_memory, ratio_text, take_turns

Tensors = dict[str, Tensor]

FACTORISATIONS = "cholesky", "solve", "qr", "eigh", "svd"
# The size, a size nearby, and the goal.
CASES = {
    **{name: (1024, 897, 0.9) for name in FACTORISATIONS},
    **{f"{name}_batch": (4096, 3585, 1) for name in FACTORISATIONS},
    "process": (1000, 877, 1),
    "volumes": (32, 29, 1),
    "einsum": (256, 225, 1),
    "ctc": (400, 351, 1),
    "fft": (4096, 3600, 0.7),
    "rfft": (4096, 3600, 0.7),
}


def process(t: Tensors) -> Sequence[Tensor]:
    rate, height, noise = t["logarithms"].requires_grad_().exp()
    kernel = ((t["x"] - t["x"].T).square() * -rate).exp() * height + torch.eye(len(t["x"])) * noise
    factor = linalg.cholesky(kernel)
    white = linalg.solve_triangular(factor, t["y"], upper=False)
    loss = white.square().sum() / 2 + factor.diagonal().log().sum()
    return tuple(torch.autograd.grad(loss, t["logarithms"]))


def volumes(t: Tensors) -> Sequence[Tensor]:
    weight, x = t["weight"].requires_grad_(), t["x"].requires_grad_()
    return tuple(
        torch.autograd.grad(functional.conv3d(x, weight, padding=1).square().mean(), [weight, x])
    )


def ctc(t: Tensors) -> Sequence[Tensor]:
    scores, labels = t["scores"].requires_grad_(), t["labels"]
    steps, lengths = (torch.full([len(labels)], count) for count in (len(scores), labels.shape[1]))
    loss = functional.ctc_loss(scores.log_softmax(2), labels, steps, lengths, reduction="sum")
    return tuple(torch.autograd.grad(loss, scores))


def svd(t: Tensors) -> Sequence[Tensor]:
    u, s, vh = linalg.svd(t["general"])
    return s, u, vh


# The first result of each is the one that is compared.
WORKLOADS: dict[str, Callable[[Tensors], Sequence[Tensor]]] = {
    "cholesky": lambda t: [linalg.cholesky(t["definite"])],
    "solve": lambda t: [linalg.solve(t["definite"], t["b"])],
    "qr": lambda t: linalg.qr(t["definite"])[::-1],
    "eigh": lambda t: linalg.eigh(t["definite"]),
    "svd": svd,
    "process": process,
    "volumes": volumes,
    "einsum": lambda t: [torch.einsum("bqhd,hde,bkhe->bhqk", t["queries"], t["mixing"], t["keys"])],
    "ctc": ctc,
    "fft": lambda t: [torch.view_as_real(torch.fft.fft(torch.view_as_complex(t["complex"])))],
    "rfft": lambda t: [torch.view_as_real(torch.fft.rfft(t["real"]))],
}


class Peer:
    def __init__(self, name: str, inputs: Arrays, channels_last: bool = False) -> None:
        self.workload = WORKLOADS[name.removesuffix("_batch")]
        self.tensors = {key: torch.tensor(array) for key, array in inputs.items()}
        if channels_last:
            self.tensors = {
                key: tensor.contiguous(memory_format=torch.channels_last_3d)
                for key, tensor in self.tensors.items()
            }

    def seconds_for(self, calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            self.workload(self.tensors)
        return time.perf_counter() - start


def peak_in_pytorch(name: str, inputs: Arrays) -> int:
    """Beyond its import, in a fresh process."""
    before = memory_of("self", "VmRSS")
    Peer(name, inputs).seconds_for(3)
    return memory_of("self", "VmHWM") - before


def memory_at_start(program: str) -> int:
    """What loading the library takes, which is our counterpart of PyTorch's import."""
    with Ours(program, "tape", 1) as ours:
        ours.arrays()
        return memory_of(ours.process.pid, "VmRSS")


def memory_ratio(program: str, name: str, size: int) -> float:
    with Ours(program, name, size) as ours:
        ours.seconds_for(3)
        own = memory_of(ours.process.pid, "VmHWM") - memory_at_start(program)
        inputs = ours.arrays()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return own / fresh.submit(peak_in_pytorch, name, inputs).result()


def measure(program: str, name: str, size: int, turns: int) -> tuple[list[float], list[float]]:
    """Our times, and those of PyTorch in whichever layout suits it best."""
    with Ours(program, name, size) as ours:
        inputs = ours.arrays()
        peers = [Peer(name, inputs), *([Peer(name, inputs, True)] if name == "volumes" else [])]
        expected = peers[0].workload(peers[0].tensors)[0].numpy()
        if not np.abs(ours.check() - expected).max() <= 3e-3 * np.abs(expected).max():
            raise SystemExit(f"{name}: the results differ")
        own, *theirs = take_turns([ours, *peers], turns)
    return own, min(theirs, key=statistics.median)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built bench/suite/")
    parser.add_argument("--only", nargs="+", default=CASES)
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--neighbours", action="store_true", help="use other sizes nearby")
    parser.add_argument("--no-memory", action="store_true")
    arguments = parser.parse_args()
    keep_freed_memory()
    print("| Workload | vs PyTorch | Goal | Our ms | PyTorch's ms | Memory over PyTorch's |")
    print("|---|---|---|---|---|---|")
    for name in arguments.only:
        usual, nearby, goal = CASES[name]
        size = nearby if arguments.neighbours else usual
        own, theirs = measure(arguments.program, name, size, arguments.turns)
        times = " | ".join(f"{1e3 * statistics.median(each):.2f}" for each in (own, theirs))
        memory = (
            "-" if arguments.no_memory else f"{memory_ratio(arguments.program, name, size):.2f}"
        )
        print(f"| {name} at {size} | {ratio_text(theirs, own)} | {goal} | {times} | {memory} |")


if __name__ == "__main__":
    main()
