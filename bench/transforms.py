"""Times nd_jit and the transforms against jax.jit, and prints a Markdown table."""

import argparse
import fnmatch
import statistics

import jax
from agreement import check_agreement
from in_jax import InJax
from ours import Ours
from turns import keep_freed_memory, ratio_text, take_turns

GOALS = {
    ("tape", 100): 1,
    ("lstm", 32): 2.2,
    ("mlp", 256): 1.15,
    ("per_sample", 256): 1,
    ("hessian", 200): 1,
}
FIRST_CALLS = 4


def time_steps(program: str, name: str, size: int, turns: int) -> str:
    with Ours(program, name, size) as eager, Ours(program, name, size) as replayed:
        replayed.use_jit()
        inputs = replayed.arrays()
        peer = InJax(name, size, inputs)
        check_agreement(name, inputs, [replayed, peer])
        times = take_turns([eager, replayed, peer], turns)
    ratios = [ratio_text(times[2], own) for own in times[:2]]
    return " | ".join([*ratios, *(f"{1e6 * statistics.median(own):.1f}" for own in times)])


def time_first_calls(program: str, name: str, size: int) -> tuple[float, float]:
    """JAX has been imported and has compiled before, and only forgets this function."""
    with Ours(program, name, size) as ours:
        ours.use_jit()
        peer = InJax(name, size, ours.arrays())
        jax.clear_caches()  # type: ignore[no-untyped-call,unused-ignore]
        return ours.seconds_for(FIRST_CALLS), peer.seconds_for(FIRST_CALLS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built bench/suite/")
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns, such as 'l*'")
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--neighbours", action="store_true", help="use odd sizes nearby")
    arguments = parser.parse_args()

    keep_freed_memory()
    cases = [
        (name, size * 7 // 8 - 1 if arguments.neighbours else size, goal)
        for (name, size), goal in GOALS.items()
        if any(fnmatch.fnmatch(name, pattern) for pattern in arguments.only)
    ]
    print("Speed-ups over jax.jit are medians (quartiles), and times are in microseconds.\n")
    print("| Workload | Goal | Eager | Replayed | Eager's time | Replay's time | JAX's time |")
    print("|---|---|---|---|---|---|---|")
    for name, size, goal in cases:
        cells = time_steps(arguments.program, name, size, arguments.turns)
        print(f"| {name} {size} | {goal} | {cells} |", flush=True)
    print(
        "\n| To the fourth result | Our time over JAX's | Ours, in ms | JAX's |\n|---|---|---|---|"
    )
    for name, size, _ in cases[:2]:
        ours, theirs = zip(
            *(time_first_calls(arguments.program, name, size) for _ in range(5)), strict=True
        )
        medians = " | ".join(f"{1e3 * statistics.median(own):.1f}" for own in (ours, theirs))
        print(f"| {name} {size} | {ratio_text(ours, theirs)} | {medians} |", flush=True)


if __name__ == "__main__":
    main()
