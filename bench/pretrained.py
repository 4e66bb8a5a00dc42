"""Times the gpt2 and classify demos' code against transformers and timm, on the CPU."""

import argparse
import fnmatch
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import timm
import torch
import transformers
from ours import Ours
from turns import keep_freed_memory, ratio_text, take_turns

NEW_TOKENS = 32
WINDOW = 128
SOME_TOKENS = 49000

Work = Callable[[], object]


class Peer:
    def __init__(self, work: Work) -> None:
        self.work = work

    def seconds_for(self, calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            self.work()
        return time.perf_counter() - start


def load_gpt2(folder: Path) -> Any:
    """With the fused form of its GELU, which is faster than the default."""
    return transformers.GPT2LMHeadModel.from_pretrained(
        folder, activation_function="gelu_pytorch_tanh"
    )


def generate(folder: Path, size: int) -> Work:
    """A bare loop, which is faster than model.generate."""
    model = load_gpt2(folder).eval()
    prompt = torch.randint(SOME_TOKENS, (1, size))

    def work() -> None:
        tokens, cache = prompt, None
        with torch.inference_mode():
            for _ in range(NEW_TOKENS):
                result = model(tokens, cache=cache, use_cache=True, logits_to_keep=1)
                tokens, cache = result.logits.argmax(-1), result.cache
                tokens.item()

    return work


def finetune(folder: Path, size: int) -> Work:
    model = load_gpt2(folder).train()
    adamw = torch.optim.AdamW(model.parameters(), 5e-5, fused=True)
    windows = torch.randint(SOME_TOKENS, (size, WINDOW + 1))

    def work() -> None:
        logits = model(windows[:, :-1], use_cache=False).logits
        torch.nn.functional.cross_entropy(logits.flatten(0, 1), windows[:, 1:].flatten()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        adamw.step()
        adamw.zero_grad()

    return work


def classify(folder: Path, size: int) -> Work:
    config = json.loads((folder / "config.json").read_text())
    model = timm.create_model(config["architecture"]).eval()
    model.load_state_dict(safetensors.torch.load_file(folder / "model.safetensors"))
    model = model.to(memory_format=torch.channels_last)
    images = torch.randn(size, *config["pretrained_cfg"]["input_size"])
    images = images.to(memory_format=torch.channels_last)

    def work() -> None:
        with torch.inference_mode():
            model(images)

    return work


CASES = [
    (f"GPT-2, {NEW_TOKENS} tokens after a prompt of 16", generate, 16),
    (f"GPT-2, {NEW_TOKENS} tokens after a prompt of 512", generate, 512),
    (f"GPT-2, a fine-tuning step on 2 by {WINDOW} tokens", finetune, 2),
    ("ResNet-18, one picture", classify, 1),
    ("ResNet-18, 16 pictures", classify, 16),
]


def report_cache(program: str, folder: Path) -> None:
    length = 960
    config = json.loads((folder / "config.json").read_text())
    with Ours(program, "resume", length, SUBJECT=str(folder)) as ours:
        ours.seconds_for(1)
        ours.send("peak")
        extra = int(ours.answers.readline())
    keys = 4 * length * config["n_embd"]
    print(f"\nAfter {length} tokens, more take at most {extra / 1e6:.2f} MB of working arrays.")
    print(f"A copy of one layer's keys would take {keys / 1e6:.2f} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built bench/pretrained")
    parser.add_argument("gpt2", type=Path)
    parser.add_argument("resnet", type=Path)
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns, such as 'ResNet*'")
    parser.add_argument("--turns", type=int, default=9)
    arguments = parser.parse_args()
    keep_freed_memory()
    transformers.logging.disable_progress_bar()

    print(
        "| Workload | vs PyTorch: median (quartiles) | Our ms | PyTorch's ms |\n|---|---|---|---|"
    )
    for label, prepare, size in CASES:
        if not any(fnmatch.fnmatch(label, pattern) for pattern in arguments.only):
            continue
        folder = arguments.resnet if prepare is classify else arguments.gpt2
        with Ours(arguments.program, prepare.__name__, size, SUBJECT=str(folder)) as ours:
            own, theirs = take_turns([ours, Peer(prepare(folder, size))], arguments.turns)
        times = " | ".join(f"{1e3 * statistics.median(each):.1f}" for each in (own, theirs))
        print(f"| {label} | {ratio_text(theirs, own)} | {times} |", flush=True)
    report_cache(arguments.program, arguments.gpt2)


if __name__ == "__main__":
    main()
