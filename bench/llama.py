"""Times the llama demo's code on SmolLM2, against transformers with peft, and against llama.cpp."""

import argparse
import fnmatch
import multiprocessing
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
import peft
import torch
import transformers
from machine import Machine
from ours import Ours, memory_of
from pretrained import NEW_TOKENS, SOME_TOKENS, Peer, Work
from turns import keep_freed_memory, ratio_text, take_turns

PROMPT = 2048
WINDOW = 1024
CONTEXT = 16  # before the tokens that are decoded
LAYERS = "q_proj k_proj v_proj o_proj gate_proj up_proj down_proj".split()


def load(folder: Path) -> Any:
    transformers.logging.disable_progress_bar()
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def prompt(folder: Path) -> Work:
    model = load(folder).eval()
    tokens = torch.randint(SOME_TOKENS, (1, PROMPT))

    def work() -> None:
        with torch.inference_mode():
            model(tokens, use_cache=True, logits_to_keep=1)

    return work


def lora(folder: Path) -> Work:
    config = peft.LoraConfig(r=8, lora_alpha=16, target_modules=LAYERS)
    model = peft.get_peft_model(load(folder), config).train()
    adapters = [each for each in model.parameters() if each.requires_grad]
    adamw = torch.optim.AdamW(adapters, 5e-4, fused=True)
    tokens = torch.randint(SOME_TOKENS, (1, WINDOW + 1))

    def work() -> None:
        logits = model(tokens[:, :-1], use_cache=False).logits
        torch.nn.functional.cross_entropy(logits[0], tokens[0, 1:]).backward()
        torch.nn.utils.clip_grad_norm_(adapters, 1)
        adamw.step()
        adamw.zero_grad()

    return work


def peak_of_lora(folder: Path) -> int:
    """Beyond the imports. It needs a fresh process, which gives freed memory back."""
    before = memory_of("self", "VmRSS")
    Peer(lora(folder)).seconds_for(2)
    return memory_of("self", "VmHWM") - before


def decode(path: Path) -> Work:
    """A bare loop over llama.cpp's C functions, with one token in each batch."""
    threads = torch.get_num_threads()
    model = llama_cpp.Llama(
        str(path), n_ctx=256, n_threads=threads, n_threads_batch=threads, verbose=False
    )
    model.eval(list(range(100, 100 + CONTEXT)))
    token, size = (llama_cpp.llama_token * 1)(100), model.n_vocab()

    def work() -> None:
        llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(model.ctx), 0, CONTEXT, -1)
        for _ in range(NEW_TOKENS):
            assert llama_cpp.llama_decode(model.ctx, llama_cpp.llama_batch_get_one(token, 1)) == 0
            logits = llama_cpp.llama_get_logits_ith(model.ctx, -1)
            token[0] = int(np.ctypeslib.as_array(logits, (size,)).argmax())

    return work


def arithmetic(folder: Path, length: int, trains: bool) -> int:
    """Of the products. Training adds the inputs' gradients, and twice attention's again."""
    config = transformers.AutoConfig.from_pretrained(folder)
    width, shared = config.hidden_size, config.num_key_value_heads * config.head_dim
    weights = 2 * width * (width + shared) + 3 * width * config.intermediate_size
    dense = 2 * length * weights * config.num_hidden_layers
    attention = 2 * length * length * width * config.num_hidden_layers
    scores = 2 * length * width * config.vocab_size
    return int(2 * (dense + scores) + 3 * attention if trains else dense + attention)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built bench/pretrained")
    parser.add_argument("suite", help="the built bench/suite/")
    parser.add_argument("folder", type=Path, help="SmolLM2, with FOLDER-FORMAT.gguf beside it")
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns, such as 'decode*'")
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()
    folder = arguments.folder
    keep_freed_memory()
    machine = Machine(arguments.suite)

    def is_chosen(label: str) -> bool:
        return any(fnmatch.fnmatch(label, pattern) for pattern in arguments.only)

    def compare(peer: Callable[[Path], Work], path: Path, size: int, floor: float) -> int:
        """Prints the rest of a row, and gives our peak memory."""
        with Ours(arguments.program, peer.__name__, size, SUBJECT=str(path)) as ours:
            own, theirs = take_turns([ours, Peer(peer(path))], arguments.turns)
            peak = memory_of(ours.process.pid, "VmHWM")
        seconds = statistics.median(own), statistics.median(theirs), floor
        scale = 1e3 / NEW_TOKENS if peer is decode else 1e3
        times = " | ".join(f"{scale * each:.2f}" for each in seconds)
        print(f" {ratio_text(theirs, own)} | {times} |", flush=True)
        return peak

    print("| Workload | Our speed over the peer's | Our ms | The peer's ms | Floor |")
    print("|---|---|---|---|---|")
    for name in "f32", "bf16", "q8_0", "q4_0":
        if is_chosen(f"decode {name}"):
            path = Path(f"{folder}-{name}.gguf")
            print(f"| decode {name}, a token, against llama.cpp |", end="")
            floor = NEW_TOKENS * machine.seconds_to_read(path.stat().st_size)
            compare(decode, path, CONTEXT, floor)
    if is_chosen("prompt"):
        print(f"| a prompt of {PROMPT}, against PyTorch |", end="")
        compare(prompt, folder, PROMPT, arithmetic(folder, PROMPT, False) / machine.flops)
    if is_chosen("lora"):
        print(f"| a LoRA step on {WINDOW} tokens, against PyTorch |", end="")
        own = compare(lora, folder, WINDOW, arithmetic(folder, WINDOW, True) / machine.flops)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            theirs = process.submit(peak_of_lora, folder).result()
        print(f"\nThat step's peak memory is {own / 1e6:.0f} MB, {own / theirs:.2f} of PyTorch's.")


if __name__ == "__main__":
    main()
