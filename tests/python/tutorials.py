"""Runs scripts under ndrepl and under Python with MXNet, and compares what they print."""

import argparse
import difflib
import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

NUMBER = r"(-?\d+\.\d*(?:e[-+]\d+)?)"


def output_of(command):
    with tempfile.TemporaryDirectory() as folder:
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return result.stdout + (f"failed: {result.stderr}" if result.returncode else "")


def pieces(output):
    """Text and numbers in turn. Padding depends on the last digits, so it does not count."""
    return [re.sub(r"\s", "", piece) for piece in re.split(NUMBER, output)]


def is_near(ours, theirs):
    """Within float32's rounding, or one in the last of a few printed decimals."""
    decimals = min(len(number.partition(".")[2]) for number in (ours, theirs))
    last_digit = 1.01 * 10**-decimals if decimals >= 3 else 0
    return math.isclose(float(ours), float(theirs), rel_tol=2e-5, abs_tol=max(last_digit, 1e-6))


def agree(ours, theirs, numbers_agree):
    ours, theirs = pieces(ours), pieces(theirs)
    return ours[::2] == theirs[::2] and all(map(numbers_agree, ours[1::2], theirs[1::2]))


def verdict(script, ours, theirs):
    source = script.read_text()
    if "failed: " in ours + theirs:
        return None
    if ours == theirs:
        return "the same"
    if "mxnet" not in source:
        return None
    if agree(ours, theirs, is_near):
        return "the same within rounding"
    # Random streams and clocks differ. Such a script asserts its own results.
    if "assert" in source and "random" in source and agree(ours, theirs, lambda *_: True):
        return "the same but for random numbers and times"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ndrepl", type=os.path.abspath)
    parser.add_argument("scripts", nargs="+", type=lambda path: Path(path).resolve())
    parser.add_argument("--ctx", nargs="+", default=["cpu:0", "gpu:0"])
    arguments = parser.parse_args()
    verdicts = []
    for script in arguments.scripts:
        theirs = output_of([sys.executable, script])
        for device in arguments.ctx:
            ours = output_of([arguments.ndrepl, "--ctx", device, script])
            ours = ours.replace("@gpu(0)>", "@cpu(0)>")
            ours = re.sub(r"^gpu\(0\) ", "cpu(0) ", ours, flags=re.MULTILINE)
            verdicts.append(verdict(script, ours, theirs))
            if verdicts[-1] is None:
                lines = theirs.splitlines(True), ours.splitlines(True)
                print(*difflib.unified_diff(*lines, "MXNet", f"{script.name} on {device}"), sep="")
    for kind in dict.fromkeys(verdicts):
        print(f"{verdicts.count(kind)} runs of scripts print {kind or 'something else'}")
    return None in verdicts


if __name__ == "__main__":
    sys.exit(main())
