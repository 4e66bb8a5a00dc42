"""Runs MXNet's exported models with ndmodel, and again in ONNX Runtime once it has converted them.
Each NAME-symbol.json in the folders has a NAME-io.npz with MXNet's own input and output."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx

from graphs.common import Runtime, check_close


def check_model(ndmodel, symbol, contexts, folder):
    name = symbol.name.removesuffix("-symbol.json")
    sample = np.load(symbol.with_name(f"{name}-io.npz"))
    np.save(folder / "input.npy", sample["input"])
    for ctx in contexts:
        command = [ndmodel, "run", symbol, folder / "input.npy", "-o", folder / "output.npy"]
        subprocess.run([*command, "--ctx", ctx], check=True, stderr=subprocess.DEVNULL)
        check_close(f"{name} on {ctx}", [np.load(folder / "output.npy")], [sample["output"]])
    shape = ",".join(map(str, sample["input"][:1].shape))
    converted = folder / "model.onnx"
    subprocess.run([ndmodel, "convert", symbol, converted, "--shape", shape], check=True)
    onnx.checker.check_model(converted, full_check=True)
    check_close(f"{name} converted", Runtime(converted)(sample["input"]), [sample["output"]])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ndmodel")
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--ctx", nargs="+", default=["cpu:0"])
    arguments = parser.parse_args()
    for source in arguments.folders:
        symbols = sorted(source.glob("*-symbol.json"))
        assert symbols, f"{source} has no model"
        for symbol in symbols:
            with tempfile.TemporaryDirectory() as folder:
                check_model(arguments.ndmodel, symbol, arguments.ctx, Path(folder))


if __name__ == "__main__":
    main()
