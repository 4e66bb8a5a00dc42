"""Times a GPU against PyTorch on the same card, and prints rows of a Markdown table."""

import argparse
import statistics
import sys

import torch
from agreement import check_agreement
from in_pytorch import InPyTorch
from ours import Ours
from turns import ratio_text, take_turns

TURNS = 5


def report(label: str, ours: Ours, theirs: InPyTorch) -> None:
    own, other = take_turns([ours, theirs], TURNS)
    milliseconds = (f"{1e3 * statistics.median(each):.3f}" for each in (own, other))
    print(f"| {label} | {' | '.join(milliseconds)} | {ratio_text(other, own)} |", flush=True)


def measure(program: str, device: str, workload: str) -> None:
    name, size, *autocast = workload.split(":")
    with Ours(program, name, int(size)) as ours:
        inputs = ours.arrays()
        theirs = InPyTorch(name, int(size), inputs, device)
        check_agreement(name, inputs, [ours, theirs])
        report(f"{name} at {size}", ours, theirs)
        if autocast:
            ours.use_autocast()
            theirs.use_autocast()
            report(f"{name} at {size}, autocast", ours, theirs)


def find_device() -> str | None:
    """PyTorch calls an AMD card cuda too."""
    names = [name for name in ("cuda", "xpu") if getattr(torch, name).is_available()]
    return names[0] if names else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built bench/suite/, on NDARRAY_CONTEXT")
    parser.add_argument("workloads", nargs="*", help="NAME:SIZE, or NAME:SIZE:autocast for both")
    parser.add_argument("--torch-device", default=find_device())
    arguments = parser.parse_args()
    if arguments.torch_device is None:
        sys.exit("This PyTorch has no GPU.")
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    module = torch.get_device_module(arguments.torch_device)
    card = module.get_device_name() if arguments.torch_device != "cpu" else "the CPU"
    print(f"PyTorch {torch.__version__} runs on {card}, with tf32 off.\n")
    print("| Workload | Our ms | PyTorch's ms | Our speed over PyTorch's |\n|---|---|---|---|")
    for workload in arguments.workloads:
        measure(arguments.program, arguments.torch_device, workload)


if __name__ == "__main__":
    main()
