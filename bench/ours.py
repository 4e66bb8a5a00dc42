"""libndarray's side of the benchmark: a process of the built bench/suite/."""

import os
import subprocess
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

Array = np.ndarray[Any, Any]
Arrays = dict[str, Array]

LEARNING_RATE = 1 / 128
NETWORKS = "tape mlp lenet lstm transformer gpt2 resnet attention block separable".split()


def is_parameter(name: str) -> bool:
    return name not in ("x", "labels") and not name.endswith((".mean", ".variance"))


def memory_of(process: int | str, field: str) -> int:
    """VmRSS or VmHWM, in bytes."""
    with open(f"/proc/{process}/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith(field))


class Ours:
    def __init__(
        self, program: str, name: str, size: int, prefix: Sequence[str] = (), **variables: str
    ) -> None:
        self.process = subprocess.Popen(
            [*prefix, program, name, str(size)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | variables,
        )
        assert self.process.stdin and self.process.stdout
        self.commands, self.answers = self.process.stdin, self.process.stdout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.communicate()

    def send(self, command: str) -> None:
        self.commands.write(f"{command}\n".encode())
        self.commands.flush()

    def receive_arrays(self) -> Arrays:
        arrays = {}
        while words := self.answers.readline().decode().split():
            name, dtype, *extents = words
            array = np.empty([int(extent) for extent in extents], dtype)
            array.reshape(-1)[:] = np.frombuffer(self.answers.read(array.nbytes), dtype)
            arrays[name] = array
        return arrays

    def arrays(self) -> Arrays:
        self.send("arrays")
        return self.receive_arrays()

    def check(self) -> Array:
        self.send("check")
        return self.receive_arrays()["result"]

    def use_autocast(self) -> None:
        self.send("autocast")
        self.answers.readline()

    def use_jit(self) -> None:
        self.send("jit")
        self.answers.readline()

    def seconds_for(self, calls: int) -> float:
        self.send(f"time {calls}")
        return float(self.answers.readline())
