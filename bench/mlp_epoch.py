"""Times an epoch of the MLP demo against the same recipe in PyTorch, turn and turn about.

PyTorch gets its best ordinary settings: the data in one tensor, fused Adam, denormals flushed, and
no wait for the loss inside an epoch. On both sides, each turn's first epoch is warm-up.
"""

import argparse
import gzip
import re
import statistics
import subprocess
import time
from pathlib import Path

import torch

BATCH = 256


def read_idx(path: Path, header_bytes: int) -> torch.Tensor:
    content = bytearray(gzip.decompress(path.read_bytes()))
    return torch.frombuffer(content, dtype=torch.uint8, offset=header_bytes)


def load_part(folder: Path, part: str, device: str) -> tuple[torch.Tensor, torch.Tensor]:
    images = read_idx(folder / f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 784)
    labels = read_idx(folder / f"{part}-labels-idx1-ubyte.gz", 8)
    return images.to(device).float() / 255, labels.to(device).long()


def run_pytorch(device: str, folder: Path, epochs: int, seed: int) -> tuple[list[float], float]:
    """Returns each epoch's seconds, and the test accuracy."""
    images, labels = load_part(folder, "train", device)
    torch.manual_seed(seed)
    model = torch.nn.Sequential(
        torch.nn.Linear(784, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10)
    ).to(device)
    adam = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
    seconds = []
    for _ in range(epochs):
        start = time.perf_counter()
        for rows in torch.split(torch.randperm(len(images), device=device), BATCH):
            scores = model(images.index_select(0, rows))
            loss = torch.nn.functional.cross_entropy(scores, labels.index_select(0, rows))
            adam.zero_grad()
            torch.autograd.backward(loss)
            adam.step()
        loss.item()
        seconds.append(time.perf_counter() - start)
    images, labels = load_part(folder, "t10k", device)
    return seconds, (model(images).argmax(1) == labels).float().mean().item()


def run_demo(
    demo: str, ctx: str, folder: Path, epochs: int, seed: int
) -> tuple[list[float], float]:
    flags = ["--ctx", ctx, "--epochs", str(epochs), "--seed", str(seed), "--data", str(folder)]
    output = subprocess.run([demo, *flags], check=True, capture_output=True, text=True).stdout
    seconds = [float(text) for text in re.findall(r"([\d.]+) s$", output, re.MULTILINE)]
    return seconds, float(output.split()[-1])


def report(name: str, turns: list[tuple[list[float], float]]) -> float:
    seconds = [epoch for epochs, _ in turns for epoch in epochs[1:]]
    accuracies = [accuracy for _, accuracy in turns]
    median = statistics.median(seconds)
    print(
        f"{name:24} {median:.3f} s an epoch ({min(seconds):.3f} to {max(seconds):.3f}), "
        f"test accuracy {min(accuracies):.4f} to {max(accuracies):.4f}"
    )
    return median


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demo", help="the built mlp demo")
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--ctx", default="cpu:0", help="with gpu:0, PyTorch runs on CUDA")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=10)
    arguments = parser.parse_args()

    torch.set_flush_denormal(True)
    device = "cuda" if arguments.ctx.startswith("gpu") else "cpu"
    ours, theirs = [], []
    for seed in range(1, arguments.turns + 1):
        ours.append(run_demo(arguments.demo, arguments.ctx, arguments.data, arguments.epochs, seed))
        theirs.append(run_pytorch(device, arguments.data, arguments.epochs, seed))
    our_median = report("libndarray", ours)
    their_median = report(f"PyTorch {torch.__version__}", theirs)
    place = (
        torch.cuda.get_device_name() if device == "cuda" else f"{torch.get_num_threads()} threads"
    )
    print(f"libndarray is {their_median / our_median:.2f}x as fast, on {place}")


if __name__ == "__main__":
    main()
