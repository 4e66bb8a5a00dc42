"""The best rates that this machine is seen to reach, from which the workloads' floors follow."""

import time
from collections.abc import Callable

import torch
from ours import Ours

SIDE = 2048


def best_of(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(10))


class Machine:
    """Each rate is that of PyTorch or of libndarray, whichever is faster."""

    def __init__(self, program: str) -> None:
        self.program = program
        matrix, product = torch.rand(SIDE, SIDE), torch.empty(SIDE, SIDE)
        theirs = best_of(lambda: torch.mm(matrix, matrix, out=product))
        self.flops = 2 * SIDE**3 / min(theirs, self.our_best("gemm", SIDE))

    def our_best(self, name: str, side: int) -> float:
        with Ours(self.program, name, side) as ours:
            return min(ours.seconds_for(1) for _ in range(10))

    def seconds_to_read(self, byte_count: int) -> float:
        """Over that many bytes, so that it meets the same level of cache."""
        side = int((byte_count / 4) ** 0.5)
        matrix, row = torch.ones(side, side), torch.ones(side)
        theirs = min(best_of(matrix.sum), best_of(lambda: matrix @ row))
        return min(theirs, self.our_best("sum", side), self.our_best("gemv", side))
