"""Compares the gpt2 and classify demos with transformers and timm."""

import argparse
import json
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import safetensors.torch
import timm
import torch
import transformers
from PIL import Image, PngImagePlugin

PROMPT = "The C programming language, which is Ritchie's, was designed to"
NEW_TOKENS = 12
STEPS = 5
LEARNING_RATE = 5e-5
AWKWARD_TEXT = (
    "I'm sure they've   SAID'S it's 12,345.67!!\r\n\tGröße, 日本語 and 🙂👍🏽 e\u0301 x\u00a0y"
    "<|endoftext|> trailing  \n\n\n<|endoftext|><|endoftext|>aaaaaaaaaaa ٣½ __init__   "
)


def run(program, *arguments, work):
    dump = work / "dump.npz"
    command = [program, *map(str, arguments), "--dump", dump]
    outcome = subprocess.run(command, input=b"", capture_output=True, check=False)
    assert outcome.returncode == 0, outcome.stderr.decode()
    with np.load(dump) as arrays:
        return outcome.stdout.decode(), dict(arrays)


def series(dump, name):
    count = sum(key.startswith(f"{name}.") for key in dump)
    return np.stack([dump[f"{name}.{item}"] for item in range(count)])


def check_generation(folder, printed, dump):
    """Gives the largest difference of a logit."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model, report = transformers.GPT2LMHeadModel.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    prompt = tokenizer.encode(PROMPT)
    assert dump["prompt"].tolist() == prompt
    result = model.generate(
        torch.tensor([prompt]),
        attention_mask=torch.ones(1, len(prompt)),
        max_new_tokens=NEW_TOKENS,
        do_sample=False,
        output_logits=True,
        return_dict_in_generate=True,
        pad_token_id=tokenizer.eos_token_id,
    )
    tokens = result.sequences[0].tolist()
    assert series(dump, "token").ravel().tolist() == tokens[len(prompt) :]
    words = tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    assert printed == words + "\n", printed
    difference = np.abs(series(dump, "logits") - torch.stack(result.logits).numpy()).max()
    assert difference < 1e-3, f"a logit differs by {difference}"
    return difference


def reference_losses(folder, batches):
    model = transformers.GPT2LMHeadModel.from_pretrained(folder).eval()
    groups = [
        {
            "params": [each for each in model.parameters() if each.ndim == rank],
            "weight_decay": decay,
        }
        for rank, decay in ((1, 0), (2, 0.01))
    ]
    adamw = torch.optim.AdamW(groups, LEARNING_RATE)
    for batch in torch.from_numpy(batches).long():
        loss = model(batch, labels=batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        adamw.step()
        adamw.zero_grad()
        yield loss.item()


def check_gpt2(arguments, work):
    program, folder = arguments.demos / "gpt2", arguments.gpt2
    text = AWKWARD_TEXT + arguments.text.read_text()
    (work / "text").write_bytes(text.encode())
    tokens = transformers.AutoTokenizer.from_pretrained(folder).encode(text, verbose=False)
    losses = None
    for ctx in arguments.ctx:
        flags = ["--ctx", ctx, "--prompt", PROMPT, "--tokens", NEW_TOKENS, "--temperature", 0]
        worst = check_generation(folder, *run(program, folder, *flags, work=work))

        flags += ["--finetune", work / "text", "--save", work / "tuned", "--steps", STEPS]
        printed, dump = run(program, folder, *flags, "--length", 16, "--dropout", 0, work=work)
        assert dump["text"].tolist() == tokens
        # The seed gives every context the same batches.
        losses = losses or list(reference_losses(folder, series(dump, "batch")))
        drift = np.abs(series(dump, "loss").ravel() / losses - 1).max()
        assert len(losses) == STEPS and drift < 1e-3, f"{series(dump, 'loss')} is not {losses}"
        worst = max(worst, check_generation(work / "tuned", printed, dump))
        print(
            f"gpt2 on {ctx}: {len(tokens)} tokens and both continuations are identical; logits are "
            f"within {worst:.1e}, and {STEPS} losses within {drift:.1e}."
        )


def draw_pictures(work):
    """Smooth patches and noise, in sizes that shrink and grow, and several pixel formats."""
    random = np.random.default_rng(1)
    kinds = {"a.jpg": ("RGB", 641, 427), "b.png": ("RGBA", 150, 233), "c.jpeg": ("L", 300, 300)}
    kinds["d.png"] = ("P", 240, 240)
    linear = PngImagePlugin.PngInfo()
    linear.add(b"gAMA", (100000).to_bytes(4, "big"))
    for name, (mode, width, height) in kinds.items():
        patches = Image.fromarray(random.integers(0, 256, (7, 9, 4), "uint8")).resize(
            (width, height)
        )
        pixels = np.asarray(patches) + random.normal(0, 20, (height, width, 4))
        Image.fromarray(pixels.clip(0, 255).astype("uint8")).convert(mode).save(
            work / name, pnginfo=linear
        )
        yield work / name


def check_classify(arguments, work):
    folder = arguments.resnet
    config = json.loads((folder / "config.json").read_text())
    model = timm.create_model(config["architecture"]).eval()
    model.load_state_dict(safetensors.torch.load_file(folder / "model.safetensors"))
    prepare = timm.data.create_transform(**timm.data.resolve_data_config(config["pretrained_cfg"]))
    pictures = list(draw_pictures(work))
    with torch.no_grad():
        logits = model(torch.stack([prepare(Image.open(each).convert("RGB")) for each in pictures]))
    labels = json.loads((folder / "labels.json").read_text())["id2label"]
    likeliest = [[str(each), labels[str(each)]] for each in logits.topk(5)[1].ravel().tolist()]
    for ctx in arguments.ctx:
        printed, dump = run(
            arguments.demos / "classify", folder, *pictures, "--ctx", ctx, work=work
        )
        difference = np.abs(series(dump, "logits") - logits.numpy()).max()
        assert difference < 1e-3, f"a logit differs by {difference}"
        assert [
            line.split(None, 2)[1:] for line in printed.splitlines() if "%" in line
        ] == likeliest
        print(f"classify on {ctx}: the top five are the same, and logits within {difference:.1e}.")


def main():
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "demos", "gpt2", "resnet":
        parser.add_argument(name, type=Path)
    parser.add_argument("--text", type=Path, default="/usr/share/games/fortunes/computers")
    parser.add_argument("--ctx", nargs="+", default=["cpu:0", "gpu:0"])
    arguments = parser.parse_args()
    for check in check_classify, check_gpt2:
        with tempfile.TemporaryDirectory() as name:
            check(arguments, Path(name))


if __name__ == "__main__":
    main()
