"""Times LeNet on single-threaded ranks: ours, and PyTorch's DistributedDataParallel."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time

import torch
import torch.distributed
from torch import nn
from turns import keep_freed_memory, ratio_text

BATCH = 256
IMAGES = 60000
WARM_UP_STEPS = 20
SPEED = re.compile(r"(\d+) images/s")


def lenet() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
    ).to(memory_format=torch.channels_last)


def be_pytorch_rank(meeting_file: str) -> None:
    """An epoch of random images from memory, with no DataLoader to slow it."""
    rank, size = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
    keep_freed_memory()
    torch.set_flush_denormal(True)
    torch.distributed.init_process_group(
        "gloo", f"file://{meeting_file}", world_size=size, rank=rank
    )
    model = nn.parallel.DistributedDataParallel(lenet(), gradient_as_bucket_view=True)
    sgd = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9, fused=True)
    images, labels = torch.rand(IMAGES, 1, 28, 28), torch.randint(10, (IMAGES,))
    batches = [rows.chunk(size)[rank] for rows in torch.randperm(IMAGES).split(BATCH)]
    for chosen in batches[:WARM_UP_STEPS], batches:
        start = time.perf_counter()
        for rows in chosen:
            batch = images[rows].to(memory_format=torch.channels_last)
            nn.functional.cross_entropy(model(batch), labels[rows]).backward()
            sgd.step()
            sgd.zero_grad()
    if rank == 0:
        print(f"{IMAGES / (time.perf_counter() - start):.0f} images/s")
    torch.distributed.destroy_process_group()


def speed_of(ranks: int, command: list[str]) -> float:
    """Of the last epoch, with each rank bound to a core."""
    variables = {"OMP_NUM_THREADS": "1", "TERM": "dumb", "GLOO_SOCKET_IFNAME": "lo"}
    variables |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    launcher = ["mpirun", "--use-hwthread-cpus", "--bind-to", "hwthread", "-np", str(ranks)]
    output = subprocess.check_output(launcher + command, env=os.environ | variables, text=True)
    return float(SPEED.findall(output)[-1])


def pytorch_speed(ranks: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return speed_of(ranks, [sys.executable, __file__, "--meet-at", f"{folder}/meeting"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demo", nargs="?", help="the built demos/data_parallel")
    parser.add_argument("--data", default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--meet-at", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.meet_at:
        be_pytorch_rank(arguments.meet_at)
        return
    ours = [arguments.demo, "--data", arguments.data, "--epochs", "2"]
    turns = [
        (speed_of(2, ours), speed_of(1, ours), pytorch_speed(2)) for _ in range(arguments.turns)
    ]
    two, one, theirs = zip(*turns, strict=True)
    print(f"Two ranks train {statistics.median(two):.0f} images a second.\n")
    print("| Peer | Their speed over the peer's: median (quartiles) | The peer's images a second |")
    print("|---|---|---|")
    for name, speeds in ("One rank", one), ("Two of DistributedDataParallel", theirs):
        print(f"| {name} | {ratio_text(two, speeds)} | {statistics.median(speeds):.0f} |")


if __name__ == "__main__":
    main()
