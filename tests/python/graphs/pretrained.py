"""Compares real models with ONNX Runtime, also once they are exported again, and the fine-tuning
of an imported ResNet with PyTorch's."""

import ctypes as c
import tempfile
from pathlib import Path

import numpy as np
from binding import Handle

from graphs.common import Graph, Runtime, check_close, export, parser_for

CALLS = 6  # the last is a replay
random = np.random.default_rng(1)


def sentences(batch, length):
    """All but the first are padded."""
    tokens = random.integers(1000, 30000, (batch, length))
    lengths = np.append(length, random.integers(1, length + 1, batch - 1))
    mask = (np.arange(length) < lengths[:, None]).astype("int64")
    return [tokens * mask, mask, np.zeros_like(tokens)]


def check_exported_again(library, graph, name, examples, others, expected):
    with tempfile.TemporaryDirectory() as folder, library.context(graph.ctx):
        path = Path(folder) / "again.onnx"
        export(library, path, graph.call, examples)
        check_close(f"{name} exported again", Runtime(path)(*others), expected)


def check_sentences(library, path, ctx):
    graph, runtime = Graph(library, path, ctx), Runtime(path)
    for batch, length in (1, 1), (1, 9), (3, 40), (16, 17), (2, 300):
        for call in range(CALLS if batch == 3 else 1):
            inputs = sentences(batch, length)
            what = f"MiniLM on {ctx}, {batch} by {length}, call {call + 1}"
            check_close(what, graph(*inputs), runtime(*inputs))
    inputs = sentences(5, 20)
    check_exported_again(library, graph, "MiniLM", sentences(1, 20), inputs, runtime(*inputs))


def check_pictures(library, path, ctx):
    graph, runtime = Graph(library, path, ctx), Runtime(path)
    x = random.standard_normal((3, *runtime.session.get_inputs()[0].shape[1:]), "float32")
    expected = runtime(x)
    check_close(f"{path.stem} on {ctx}", graph(x), expected)
    if ctx.startswith("cpu"):
        check_exported_again(library, graph, path.stem, [x[:1]], [x], expected)


def check_fine_tuning(library, folder, ctx):
    sample = np.load(folder / "tuning.npz")
    graph = Graph(library, folder / "tuning.onnx", ctx)
    parameters = library.call("graph_parameters", Handle, graph.handle, None)
    sgd = library.call("sgd", Handle, parameters, c.c_double(sample["rate"]), None)
    losses = []
    for _ in sample["losses"]:
        with library.scope(), library.context(graph.ctx):
            with library.recording():
                (scores,) = graph.call([library.upload(sample["x"])])
                each = library.invoke("cross_entropy", scores, library.upload(sample["labels"]))
                (loss,) = library.invoke("mean", *each)
            library.call("backward", c.c_int, loss, None)
            library.call("optimizer_step", c.c_int, sgd, None)
            losses.append(library.download(loss).item())
    print("Losses:", np.round(losses, 5), "and PyTorch's:", sample["losses"].round(5))
    check_close(f"Fine-tuning on {ctx}", [np.array(losses)], [sample["losses"]])


def main():
    parser = parser_for(__doc__)
    parser.add_argument("minilm", type=Path)
    parser.add_argument("--exported", type=Path, help="a folder that write_pytorch.py has filled")
    arguments = parser.parse_args()
    library, folder = arguments.library, arguments.exported
    checks = [(check_sentences, arguments.minilm)]
    if folder:
        paths = sorted(path for path in folder.glob("*.onnx") if path.stem != "tuning")
        checks += [(check_pictures, path) for path in paths] + [(check_fine_tuning, folder)]
    for ctx in arguments.ctx:
        for check, path in checks:
            with library.scope():
                check(library, path, ctx)


if __name__ == "__main__":
    main()
