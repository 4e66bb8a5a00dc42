"""Times imported models against ONNX Runtime, on the CPU. tests/python/graphs compares results."""

import argparse
import os
import statistics
import time
from pathlib import Path

import numpy as np
import onnxruntime
from ours import Ours
from turns import keep_freed_memory, ratio_text, take_turns

WINDOW = 128
WARM_CALLS = 4
GOALS = {"resnet18": 1, "resnet50": 1, "mobilenet": 0.8, "minilm": 1}


class Runtime:
    """With all its optimisations, and a thread for each core."""

    def __init__(self, path: Path, size: int) -> None:
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = len(os.sched_getaffinity(0))
        self.session = onnxruntime.InferenceSession(path, settings)
        random = np.random.default_rng(0)
        self.inputs = {
            port.name: np.ones((size, WINDOW), "int64")
            if "int64" in port.type
            else random.standard_normal((size, *port.shape[1:]), "float32")
            for port in self.session.get_inputs()
        }

    def seconds_for(self, calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            self.session.run(None, self.inputs)
        seconds = time.perf_counter() - start
        time.sleep(0.2)  # its threads go on spinning for longer than others do
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built bench/pretrained")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--only", nargs="+", default=GOALS)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 16])
    parser.add_argument("--turns", type=int, default=9)
    arguments = parser.parse_args()
    keep_freed_memory()
    print("| Model | Batch | vs ONNX Runtime | Goal | Our ms | Its ms |")
    print("|---|---|---|---|---|---|")
    for path in (path for path in arguments.models if path.stem in arguments.only):
        for size in arguments.batches:
            with Ours(arguments.program, "imported", size, SUBJECT=str(path)) as ours:
                ours.seconds_for(WARM_CALLS)
                own, theirs = take_turns([ours, Runtime(path, size)], arguments.turns)
            times = " | ".join(f"{1e3 * statistics.median(each):.1f}" for each in (own, theirs))
            goal = GOALS.get(path.stem, "-")
            print(f"| {path.stem} | {size} | {ratio_text(theirs, own)} | {goal} | {times} |")


if __name__ == "__main__":
    main()
