"""Timing several contenders turn and turn about, so that they meet the same noise."""

import ctypes
import math
import statistics
import time
from collections.abc import Sequence
from typing import Protocol

TURN_SECONDS = 0.1
# Long enough for the last contender's threads to stop spinning.
PAUSE_SECONDS = 0.03


class Timed(Protocol):
    def seconds_for(self, calls: int) -> float: ...


def keep_freed_memory() -> None:
    """By default glibc unmaps large blocks, so the peers would fault on each new array's pages."""
    trim_threshold, most_mappings, most_arenas = -1, -4, -8
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, -1)
    libc.mallopt(most_mappings, 0)
    libc.mallopt(most_arenas, 1)  # the others are trimmed regardless


def calls_for_a_turn(contender: Timed) -> int:
    """It also warms the contender up."""
    contender.seconds_for(1)
    calls = 1
    while (seconds := contender.seconds_for(calls)) < TURN_SECONDS / 4:
        calls *= 4
    return math.ceil(calls * TURN_SECONDS / seconds)


def take_turns(contenders: Sequence[Timed], turns: int) -> list[list[float]]:
    """For each contender, the seconds that a call took in each turn."""
    counts = [calls_for_a_turn(contender) for contender in contenders]
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(turns):
        for contender, calls, own in zip(contenders, counts, times, strict=True):
            time.sleep(PAUSE_SECONDS)
            own.append(contender.seconds_for(calls) / calls)
    return times


def ratio_text(numerators: Sequence[float], denominators: Sequence[float]) -> str:
    """The median of the turns' ratios, then their lower and upper quartile."""
    ratios = [above / below for above, below in zip(numerators, denominators, strict=True)]
    lower, median, upper = statistics.quantiles(ratios, method="inclusive")
    return f"{median:.2f} ({lower:.2f}-{upper:.2f})"
