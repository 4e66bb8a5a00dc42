"""TensorBoard's own reader follows a log while it is written, and after its run is killed."""

import io
import subprocess

import numpy as np
from common import DRIVER, WORK
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

NAME = "train/größe"
FOLDER = WORK / "runs" / "first"
PICTURES = np.random.default_rng(0).integers(0, 256, (2, 3, 5, 7), "uint8")
np.save(WORK / "pictures.npy", PICTURES)


def follow(reader, first, losses):
    command = [DRIVER, "log", FOLDER, str(first), WORK / "pictures.npy"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        for step, loss in enumerate(losses, first):
            print(loss, file=run.stdin, flush=True)
            assert run.stdout.readline() == "logged\n"
            latest = reader.Reload().Scalars(NAME)[-1]
            assert (latest.step, latest.value) == (step, loss), latest
        run.kill()


FOLDER.mkdir(parents=True)
live = EventAccumulator(str(FOLDER))
follow(live, 0, [4, 3, 2, 1])
follow(live, 2, [2.5, 1.5, 0.5])
for reader in live, EventAccumulator(str(FOLDER)).Reload():
    curve = [(event.step, event.value) for event in reader.Scalars(NAME)]
    assert curve == [(0, 4), (1, 3), (2, 2.5), (3, 1.5), (4, 0.5)], curve
    grid = np.asarray(Image.open(io.BytesIO(reader.Images("samples")[-1].encoded_image_string)))
    assert np.array_equal(grid, np.concatenate(PICTURES, 2).transpose(1, 2, 0))
print("TensorBoard reads the log as it grows, and forgets the steps that were taken again.")
