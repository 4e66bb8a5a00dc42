"""Times an OpenCL device against its peers on the same inputs, and prints a Markdown table."""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass

from agreement import Contender, check_agreement
from card import find_device
from in_pytorch import InPyTorch
from in_tinygrad import InTinygrad, device_name
from ours import Arrays, Ours
from turns import ratio_text, take_turns

CLBLAST = "CLBlast"
CPU = "cpu(0)"
TINYGRAD = "tinygrad's JIT"


@dataclass
class Case:
    label: str
    name: str
    size: int
    peer: str
    goal: float | None = None


CASES = [
    Case("product, 256x256x784", "gemm_784", 256, CLBLAST, 1),
    Case("product, 1024 cubed", "gemm", 1024, CLBLAST, 1),
    Case("product, 1024 cubed", "gemm", 1024, CPU, 0.75),
    Case("SmolLM2's shapes, a token", "decode", 128, CPU, 0.5),
    Case("ResNet-18 step", "resnet", 32, CPU),
    Case("add, 16M", "add", 4096, CPU, 1 / 1.5),
    Case("sum, 16M", "sum", 4096, CPU, 1 / 1.5),
    Case("MLP step", "mlp", 256, TINYGRAD, 1.5),
    Case("LeNet step", "lenet", 256, TINYGRAD, 1.5),
]


def start_peer(
    case: Case, inputs: Arrays, arguments: argparse.Namespace, stack: contextlib.ExitStack
) -> Contender:
    if case.peer == TINYGRAD:
        return InTinygrad(case.name, inputs)
    variables = {"NDARRAY_CONTEXT": "cpu" if case.peer == CPU else arguments.ctx}
    variables["NDARRAY_PRODUCTS"] = "clblast"
    return stack.enter_context(Ours(arguments.program, case.name, case.size, (), **variables))


def measure(case: Case, arguments: argparse.Namespace) -> None:
    with contextlib.ExitStack() as stack:
        ours = stack.enter_context(
            Ours(arguments.program, case.name, case.size, NDARRAY_CONTEXT=arguments.ctx)
        )
        inputs = ours.arrays()
        peers = {case.peer: start_peer(case, inputs, arguments, stack)}
        if arguments.torch_device:
            peers["PyTorch"] = InPyTorch(case.name, case.size, inputs, arguments.torch_device)
        contenders: list[Contender] = [ours, *peers.values()]
        check_agreement(case.name, inputs, contenders)
        own, *others = take_turns(contenders, arguments.turns)
    for peer, times in zip(peers, others, strict=True):
        goal = f"{case.goal:.2f}" if peer == case.peer and case.goal else "-"
        microseconds = (f"{1e6 * statistics.median(each):.0f}" for each in (own, times))
        cells = [case.label, peer, ratio_text(times, own), goal, *microseconds]
        print(f"| {' | '.join(cells)} |", flush=True)


def choose_torch_device(description: str) -> str | None:
    if "(OpenCL GPU" not in description:
        return None
    if (device := find_device()) is None:
        print("This PyTorch cannot use the GPU, so it is not a peer. Install one that can.")
    return device


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built bench/suite/")
    parser.add_argument("ndinfo")
    parser.add_argument("--ctx", default="gpu:0")
    parser.add_argument("--only", nargs="+", default=[case.name for case in CASES])
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--torch-device", help="by default, PyTorch's GPU if the device is one")
    arguments = parser.parse_args()
    os.environ["NDARRAY_QUIET"] = "1"

    listing = subprocess.run(
        [arguments.ndinfo, "--ctx", arguments.ctx], stdout=subprocess.PIPE, text=True, check=False
    )
    if listing.returncode != 0:
        sys.exit("The OpenCL table needs a device.")
    description = next(line for line in listing.stdout.splitlines() if line.startswith("gpu("))
    arguments.torch_device = arguments.torch_device or choose_torch_device(description)
    has_tinygrad = device_name().strip() in description
    if not has_tinygrad:
        print(f"tinygrad chose {device_name()}, so its rows are left out. Set OCL_ICD_VENDORS.")
    print(f"{description}\nSpeed-ups are medians (quartiles), and times are in microseconds.\n")
    print("| Workload | Peer | Speed-up | Goal | libndarray | The peer |")
    print("|---|---|---|---|---|---|")
    for case in CASES:
        if case.name in arguments.only and (has_tinygrad or case.peer != TINYGRAD):
            measure(case, arguments)


if __name__ == "__main__":
    main()
