"""Has llama.cpp quantise a model, and compares the llama demo's perplexity with its own.

against_llama_cpp.py quantise SOURCE FORMAT TARGET
against_llama_cpp.py perplexity PROGRAM MODEL...
"""

import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path

import llama_cpp
import numpy as np

TEXT = Path("/usr/share/games/fortunes/science").read_bytes()[:12000]
LENGTH = 256


def quantise(source, kind, target):
    llama_cpp.Llama(source, vocab_only=True, verbose=False)  # this also silences the library
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind.upper()}")
    paths = source.encode(), target.encode()
    assert llama_cpp.llama_model_quantize(*paths, ctypes.byref(settings)) == 0


def their_perplexity(path):
    model = llama_cpp.Llama(path, n_ctx=LENGTH, logits_all=True, verbose=False)
    tokens = model.tokenize(TEXT, add_bos=False)
    losses = []
    for first in range(0, len(tokens) - LENGTH, LENGTH + 1):
        model.reset()
        model.eval(tokens[first : first + LENGTH])
        scores = model.scores[:LENGTH] - model.scores[:LENGTH].max(1, keepdims=True)
        wanted = scores[np.arange(LENGTH), tokens[first + 1 : first + LENGTH + 1]]
        losses.append(np.log(np.exp(scores).sum(1)) - wanted)
    return float(np.exp(np.mean(losses, dtype=float)))


def perplexity(program, *models):
    with tempfile.NamedTemporaryFile() as text:
        text.write(TEXT)
        text.flush()
        for path in models:
            command = [program, path, "--perplexity", text.name, "--length", str(LENGTH)]
            ours = float(subprocess.run(command, capture_output=True, check=True).stdout.split()[1])
            theirs = their_perplexity(path)
            print(f"{Path(path).name}: perplexity {ours:.3f}, and {theirs:.3f} in llama.cpp.")
            assert abs(ours / theirs - 1) < 0.01


if __name__ == "__main__":
    {"quantise": quantise, "perplexity": perplexity}[sys.argv[1]](*sys.argv[2:])
