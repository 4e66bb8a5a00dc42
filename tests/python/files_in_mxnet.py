"""Passes .params files to and from MXNet itself."""

import sys
import tempfile
from pathlib import Path

import mxnet as mx
import numpy as np
from binding import Library
from oracle.samples import DTYPES, ODD_SHAPES, PLAIN_SHAPES, check_loads, check_same, samples


def both_ways(library, folder, arrays):
    library.save(folder / "ours.params", arrays)
    loaded = mx.nd.load(str(folder / "ours.params"))
    check_same("MXNet", {name: array.asnumpy() for name, array in loaded.items()}, arrays)
    theirs = {name: mx.nd.array(array, dtype=array.dtype) for name, array in arrays.items()}
    mx.nd.save(str(folder / "theirs.params"), theirs)
    check_loads(library, folder / "theirs.params", arrays)


def bfloat16_both_ways(library, folder):
    """NumPy has no such dtype, so each side converts it."""
    values = np.array([[1, -2.5], [2.0**100, 0]], "float32")
    brief = mx.nd.amp_cast(mx.nd.array(values), dtype=np.dtype([("bfloat16", np.uint16)]))
    mx.nd.save(str(folder / "theirs.params"), [brief])
    handle = library.load(folder / "theirs.params")["0"]
    assert (library.download(library.invoke("cast", handle, dtype="float32")[0]) == values).all()
    library.call("save_array", None, bytes(folder / "ours.params"), handle, None)
    (back,) = mx.nd.load(str(folder / "ours.params"))
    assert back.dtype == brief.dtype
    assert (mx.nd.amp_cast(back, dtype="float32").asnumpy() == values).all()


def main():
    library = Library(sys.argv[1])
    with tempfile.TemporaryDirectory() as name, library.scope():
        both_ways(library, Path(name), samples(DTYPES, PLAIN_SHAPES))
        bfloat16_both_ways(library, Path(name))
        with mx.np_shape():
            both_ways(library, Path(name), samples(DTYPES, ODD_SHAPES))
        mx.set_np_shape(2)  # the one mode that reads both versions of a record
        both_ways(library, Path(name), samples(DTYPES, ODD_SHAPES + PLAIN_SHAPES))
    print(f"Every dtype and shape goes to MXNet {mx.__version__} and back.")


if __name__ == "__main__":
    main()
