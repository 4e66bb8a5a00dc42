"""Trains four demos for a moment, and runs what they export in ONNX Runtime and in ndmodel."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx

from graphs.common import Runtime, check_close

TEXT = Path("/usr/share/games/fortunes/computers")


def check_demo(build, name, flags, folder, ctx):
    path = folder / f"{name}.onnx"
    command = [build / "demos" / name, "--epochs", "1", "--export", path, "--ctx", ctx, *flags]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    onnx.checker.check_model(path, full_check=True)
    model = onnx.load(path)
    assert [opset.version for opset in model.opset_import] == [17]
    assert any(tensor.name.endswith(".weight") for tensor in model.graph.initializer)
    sample = np.load(f"{path}.npz")
    for rows in 1, len(sample["input"]):
        results = Runtime(path)(sample["input"][:rows])
        check_close(f"{name} on {ctx}, {rows} rows", results, [sample["output"][:rows]])
    np.save(folder / "input.npy", sample["input"])
    command = [build / "ndmodel", "run", path, folder / "input.npy", "--ctx", ctx]
    subprocess.run([*command, "-o", folder / "output.npy"], check=True, stderr=subprocess.DEVNULL)
    check_close(f"{name} imported again", [np.load(folder / "output.npy")], [sample["output"]])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--data", required=True)
    parser.add_argument("--ctx", nargs="+", default=["cpu:0"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "text").write_bytes(TEXT.read_bytes()[:20000])
        data, text = ["--data", arguments.data], ["--text", folder / "text"]
        demos = {"mlp": data, "lenet": [*data, "--plots", folder]}
        for ctx in arguments.ctx:
            for demo, flags in (demos | {"char_lstm": text, "transformer": text}).items():
                check_demo(arguments.build, demo, flags, folder, ctx)


if __name__ == "__main__":
    main()
