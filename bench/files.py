"""Times loading 300 MB in each format against reading the same file into fresh memory."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from ours import Ours, memory_of
from turns import ratio_text, take_turns

ELEMENTS = 75_000_000


class PlainRead:
    """One read from the page cache. NumPy asks for huge pages, as the library does."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def seconds_for(self, calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            with open(self.path, "rb", buffering=0) as file:
                file.readinto(np.empty(self.path.stat().st_size, "uint8").data)
        return time.perf_counter() - start


def write_file(shell: Path, path: Path) -> None:
    count = 1 if path.suffix == ".npy" else 25
    arrays = f"[nd.random.normal(shape={ELEMENTS // count}) for _ in range({count})]"
    subprocess.run([shell, "-c", f"nd.save({str(path)!r}, {arrays})"], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built bench/pretrained")
    parser.add_argument("--ctx", default="cpu:0")
    parser.add_argument("--turns", type=int, default=9)
    arguments = parser.parse_args()

    print("| Format | Our time over the read's | Our ms | Peak memory over the file's size |")
    print("|---|---|---|---|")
    for extension in ".safetensors", ".params", ".npy", ".npz":
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "arrays" + extension)
            write_file(arguments.program.parent.parent / "ndrepl", path)
            variables = {"SUBJECT": str(path), "NDARRAY_CONTEXT": arguments.ctx}
            with Ours(str(arguments.program), "load", 0, (), **variables) as ours:
                ours.seconds_for(0)
                before = memory_of(ours.process.pid, "VmRSS")
                own, plain = take_turns([ours, PlainRead(path)], arguments.turns)
                share = (memory_of(ours.process.pid, "VmHWM") - before) / path.stat().st_size
        milliseconds = 1e3 * statistics.median(own)
        print(f"| {extension} | {ratio_text(own, plain)} | {milliseconds:.0f} | {share:.2f} |")


if __name__ == "__main__":
    main()
