"""Times ndrepl's start against importing PyTorch, and a long loop of small operations in both."""

import argparse
import os
import pty
import statistics
import subprocess
import sys
import time

LOOP = "for i in range({rounds}): x = x * 0.5 + 1\nprint(float(x.sum()))"


def run(command: list[str]) -> tuple[float, int]:
    """Gives the seconds, and the peak memory in kilobytes."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss


def seconds_to_prompt(ndrepl: str) -> float:
    """This includes the banner, which has every OpenCL driver loaded."""
    terminal, own_end = pty.openpty()
    start = time.perf_counter()
    environment = os.environ | {"NDREPL_HISTORY": ""}
    with subprocess.Popen([ndrepl], stdin=own_end, stdout=own_end, env=environment):
        screen = b""
        while b">>> " not in screen:
            screen += os.read(terminal, 4096)
        seconds = time.perf_counter() - start
        os.write(terminal, b"\x04")
    os.close(terminal)
    os.close(own_end)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ndrepl")
    ndrepl = parser.parse_args().ndrepl

    import_torch = [sys.executable, "-c", "import torch"]
    turns = [
        (run(import_torch)[0], run([ndrepl, "-c", "1"])[0], seconds_to_prompt(ndrepl))
        for _ in range(7)
    ]
    torch, script, prompt = (statistics.median(times) for times in zip(*turns, strict=True))
    print(f"import torch        {torch:7.3f} s")
    print(f"ndrepl -c 1         {script:7.3f} s, {script / torch:.3f} of that")
    print(f"ndrepl's prompt     {prompt:7.3f} s, {prompt / torch:.3f} of that")

    loop = LOOP.format(rounds=500_000)
    theirs = run([sys.executable, "-c", f"import torch\nx = torch.zeros(4)\n{loop}"])[0] - torch
    ours, peak = run([ndrepl, "-c", f"x = nd.zeros(4)\n{loop}"])
    _, short_peak = run([ndrepl, "-c", f"x = nd.zeros(4)\n{LOOP.format(rounds=500)}"])
    print(f"a million operations {ours:6.3f} s, {theirs / ours:.2f}x as fast as in PyTorch")
    print(f"peak memory {peak} kB, against {short_peak} kB for a thousand")


if __name__ == "__main__":
    main()
