"""Checking that contenders compute the same, before they are timed."""

import sys
from typing import Protocol

import numpy as np
from ours import NETWORKS, Array, Arrays, is_parameter
from turns import Timed

# Relative. A step's updates are compared too, and a ReLU near 0 may fall on either side.
RESULT_TOLERANCE = 1e-4
NARROW_TOLERANCE = 1e-2
UPDATE_TOLERANCE = 2e-2


class Contender(Timed, Protocol):
    def check(self) -> Array: ...

    def arrays(self) -> Arrays: ...


def distance(actual: Array, expected: Array) -> float:
    difference = actual.astype(np.float64).ravel() - expected.ravel()
    return float(np.linalg.norm(difference) / np.linalg.norm(expected))


def updates_of(contender: Contender, before: Arrays) -> Array:
    after = contender.arrays()
    return np.concatenate([(after[k] - before[k]).ravel() for k in before if is_parameter(k)])


def check_agreement(name: str, inputs: Arrays, contenders: list[Contender]) -> None:
    results = [contender.check() for contender in contenders]
    if name == "normal":  # the streams differ, so only the moments can agree
        errors = [max(abs(r.mean()), abs(r.std() - 1)) * r.size**0.5 / 5 for r in results]
    else:
        tolerance = NARROW_TOLERANCE if name.endswith("bfloat16") else RESULT_TOLERANCE
        errors = [distance(results[0], result) / tolerance for result in results[1:]]
    if name in NETWORKS:
        ours, *peers = (updates_of(contender, inputs) for contender in contenders)
        errors += [distance(ours, peer) / UPDATE_TOLERANCE for peer in peers]
    if not all(error <= 1 for error in errors):
        sys.exit(f"{name}: the results disagree, by {errors} times the tolerance")
