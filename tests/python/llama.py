"""Compares the llama demo with transformers and peft, and block formats with the gguf package."""

import argparse
import subprocess
import tempfile
import warnings
from pathlib import Path

import gguf
import numpy as np
import peft
import torch
import transformers
from pretrained import AWKWARD_TEXT, run, series
from write_gguf import finish

PROMPT = "In 1972, Dennis Ritchie (デニス・リッチー) wrote C. Его язык"
MIXED_TEXT = (
    AWKWARD_TEXT + " Ελληνικά, עברית, العربية ١٢٣, हिन्दी, ไทย, 한국어<|im_end|>\u2028 Ⅷ² ﬁ\n"
)
MIXED_TEXT += "ᠬᠠᠷ  \u180eᠠ \u180e\u180e \x85 \u3000"
NEW_TOKENS = 6
STEPS = 3


def generate(program, model, *flags, work):
    greedy = "--prompt", PROMPT, "--tokens", NEW_TOKENS, "--temperature", 0
    return run(program, model, *greedy, *flags, work=work)[1]


def logit_error(model, dump):
    """It feeds the reference our own tokens."""
    tokens = np.concatenate([dump["prompt"], series(dump, "token").ravel()[:-1]])
    with torch.no_grad():
        expected = model(torch.from_numpy(tokens).long()[None]).logits[0, len(dump["prompt"]) - 1 :]
    return np.abs(series(dump, "logits")[:, 0] - expected.numpy()).max()


def check_generation(arguments, model, tokenizer, work):
    model.save_pretrained(work / "shards", max_shard_size="200MB")
    tokenizer.save_pretrained(work / "shards")
    sources = {"folder": arguments.folder, "GGUF file": f"{arguments.folder}-bf16.gguf"}
    sources["float32 shards"] = work / "shards"
    for ctx in arguments.ctx:
        for name, source in sources.items():
            dump = generate(arguments.program, source, "--ctx", ctx, work=work)
            assert dump["prompt"].tolist() == tokenizer.encode(PROMPT)
            error = logit_error(model, dump)
            print(f"llama on {ctx}, from the {name}: logits are within {error:.1e}.")
            assert error < 1e-3


def check_chat(arguments, tokenizer, work):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": " Hello!"}]
    flags = "--chat", "--system", messages[0]["content"], "--prompt", messages[1]["content"]
    dump = generate(arguments.program, arguments.folder, *flags, work=work)
    expected = tokenizer.apply_chat_template(messages, add_generation_prompt=True)
    assert dump["prompt"].tolist() == expected


def reference_losses(arguments, adapter, batches):
    model = peft.PeftModel.from_pretrained(load(arguments), adapter, is_trainable=True)
    trained = [each for each in model.parameters() if each.requires_grad]
    adamw = torch.optim.AdamW(trained, 5e-4)
    for batch in torch.from_numpy(batches).long():
        loss = model(batch, labels=batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1)
        adamw.step()
        adamw.zero_grad()
        yield loss.item()


def check_lora(arguments, tokenizer, work):
    """Adapters that were trained over the GGUF file are then trained on over the folder."""
    text = MIXED_TEXT + arguments.text.read_text()
    (work / "text").write_bytes(text.encode())
    tokens = tokenizer.encode(text, verbose=False)
    for ctx in arguments.ctx:
        (work / ctx).mkdir()
        flags = "--ctx", ctx, "--finetune", work / "text", "--steps", STEPS, "--length", 16
        source = f"{arguments.folder}-bf16.gguf"
        dump = generate(
            arguments.program, source, *flags, "--save", work / ctx / "first", work=work
        )
        assert dump["text"].tolist() == tokens
        adapted = peft.PeftModel.from_pretrained(load(arguments), work / ctx / "first")
        error = logit_error(adapted, dump)
        with adapted.disable_adapter():
            assert error < 1e-3 and logit_error(adapted, dump) > 0.1, error

        flags += "--adapter", work / ctx / "first", "--save", work / ctx / "second"
        dump = generate(arguments.program, arguments.folder, *flags, work=work)
        assert dump["text"].tolist() == tokens
        losses = list(reference_losses(arguments, work / ctx / "first", series(dump, "batch")))
        drift = np.abs(series(dump, "loss").ravel() / losses - 1).max()
        assert len(losses) == STEPS and drift < 1e-3, f"{series(dump, 'loss')} is not {losses}"
        print(
            f"llama on {ctx}: {len(tokens)} tokens are identical. With our adapters, peft's logits "
            f"are within {error:.1e}, and its {STEPS} losses within {drift:.1e}."
        )


def check_block_formats(arguments, work):
    """Random bytes reach every code and scale, subnormal ones too."""
    random = np.random.default_rng(1)
    writer = gguf.GGUFWriter(work / "blocks.gguf", "none")
    expected = {}
    for name in "Q8_0", "Q6_K", "Q5_0", "Q4_K", "Q4_0":
        kind = gguf.GGMLQuantizationType[name]
        blocks = random.integers(0, 256, (500, 2 * gguf.GGML_QUANT_SIZES[kind][1]), np.uint8)
        blocks = blocks[np.isfinite(gguf.dequantize(blocks, kind)).all(1)]
        writer.add_tensor(name, blocks, raw_dtype=kind)
        expected[name] = gguf.dequantize(blocks, kind)
    finish(writer)
    for ctx in arguments.ctx:
        script = (
            f"blocks = nd.load('blocks.gguf', ctx=mx.{ctx.replace(':', '(')}))\n"
            "nd.save('values.npz', {name: nd.dequantize(blocks[name]) for name in blocks})"
        )
        subprocess.run([arguments.build.resolve() / "ndrepl", "-c", script], cwd=work, check=True)
        with np.load(work / "values.npz") as ours:
            for name, values in expected.items():
                assert len(values) > 400 and ours[name].tobytes() == values.tobytes(), name
        print(f"On {ctx}, each block format dequantises to the bits that the gguf package gives.")


def load(arguments):
    return transformers.AutoModelForCausalLM.from_pretrained(arguments.folder).eval()


def main():
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("folder", type=Path, help="SmolLM2, with FOLDER-bf16.gguf beside it")
    parser.add_argument("--text", type=Path, default="/usr/share/games/fortunes/computers")
    parser.add_argument("--ctx", nargs="+", default=["cpu:0", "gpu:0"])
    arguments = parser.parse_args()
    arguments.program = arguments.build / "demos" / "llama"
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.folder)
    with tempfile.TemporaryDirectory() as name:
        check_block_formats(arguments, Path(name))
        check_generation(arguments, load(arguments), tokenizer, Path(name))
        check_chat(arguments, tokenizer, Path(name))
        check_lora(arguments, tokenizer, Path(name))


if __name__ == "__main__":
    main()
