"""Times decoding and augmenting a folder of JPEG files, against torchvision's loader."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision import datasets
from torchvision.transforms import v2
from turns import ratio_text


def write_folder(folder: Path, count: int) -> None:
    """They have ImageNet's usual size, and detail at every scale."""
    random = np.random.default_rng(0)
    for number in range(count):
        size = (500, 375) if number % 4 else (375, 500)
        layers = [
            Image.fromarray(random.integers(0, 256, (side, side, 3), "uint8")).resize(size)
            for side in (4, 16, 64, 400)
        ]
        path = folder / str(number % 10) / f"{number}.jpg"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(np.mean(layers, 0).astype("uint8")).save(path, quality=95)


def their_loader(folder: Path, workers: int, jitters: bool) -> Any:
    steps = [v2.Resize(256), v2.CenterCrop(256), v2.RandomCrop(224), v2.RandomHorizontalFlip()]
    steps += [v2.ColorJitter(0.4, 0.4, 0.4)] * jitters
    steps += [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    steps += [v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
    pictures = datasets.ImageFolder(folder, v2.Compose(steps))
    return torch.utils.data.DataLoader(
        pictures, 32, shuffle=True, num_workers=workers, persistent_workers=True
    )


def compare(program: str, folder: Path, workers: int, jitters: bool, turns: int) -> str:
    """With fewer workers than cores, our augmentations get only so many threads too."""
    loader = their_loader(folder, workers, jitters)
    command = [program, str(folder), str(workers), *["jitter"] * jitters]
    settings = os.environ | {"NDARRAY_NUM_THREADS": str(workers)}
    ours, theirs = [], []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=settings
    ) as run:
        assert run.stdin and run.stdout
        for _ in range(1 + turns):
            print(file=run.stdin, flush=True)
            ours.append(float(run.stdout.readline()))
            start = time.perf_counter()
            count = sum(len(labels) for _, labels in loader)
            theirs.append(time.perf_counter() - start)
        run.terminate()  # the peer's workers keep its input open
    rates = " | ".join(f"{count / statistics.median(each[1:]):.0f}" for each in (ours, theirs))
    return f"{ratio_text(theirs[1:], ours[1:])} | {rates}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built bench/pictures")
    parser.add_argument("--pictures", type=int, default=640)
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()
    print("| Workers | Colour jitter | vs torchvision | Our pictures a second | Its |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        write_folder(Path(folder), arguments.pictures)
        for workers in sorted({1, len(os.sched_getaffinity(0))}):
            for jitters in (False, True):
                row = compare(arguments.program, Path(folder), workers, jitters, arguments.turns)
                print(f"| {workers} | {'yes' if jitters else 'no'} | {row} |")


if __name__ == "__main__":
    main()
