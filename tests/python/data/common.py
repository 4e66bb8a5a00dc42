"""Running tests/programs/data_driver.c, whose path is the first argument of each check."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

DRIVER = sys.argv[1]
_folder = tempfile.TemporaryDirectory()
WORK = Path(_folder.name)


def drive(job, *words):
    subprocess.run([DRIVER, job, WORK / "out.npz", *map(str, words)], check=True)
    return dict(np.load(WORK / "out.npz"))


def distance(ours, theirs):
    assert ours.shape == theirs.shape, (ours.shape, theirs.shape)
    return np.abs(ours.astype(float) - theirs).max()
