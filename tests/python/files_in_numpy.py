"""Passes files to and from NumPy and the safetensors package, and memory by DLPack."""

import ctypes as c
import gc
import sys
import tempfile
import weakref
from pathlib import Path

import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16)
import numpy as np
import safetensors.numpy
from binding import Handle, Library
from oracle.samples import (
    DTYPES,
    ODD_SHAPES,
    PLAIN_SHAPES,
    WIDENED,
    check_loads,
    check_same,
    sample,
    samples,
)

SHAPES = PLAIN_SHAPES + ODD_SHAPES


def check_npy(library, folder):
    path = folder / "one.npy"
    for array in samples(DTYPES, SHAPES).values():
        library.save(path, {"0": array})
        check_same("np.load", {"0": np.load(path)}, {"0": array})
    for array in samples([*DTYPES, *WIDENED], SHAPES).values():
        for version in (1, 0), (2, 0), (3, 0):
            for stored in array, array.T, array.astype(array.dtype.newbyteorder(">")):
                with open(path, "wb") as file:
                    np.lib.format.write_array(file, stored, version)
                check_loads(library, path, {"0": stored})


def check_npz(library, folder):
    path = folder / "several.npz"
    for compress, save in (False, np.savez), (True, np.savez_compressed):
        arrays = samples(DTYPES, SHAPES)
        library.save(path, arrays, compress)
        check_same("np.load", dict(np.load(path)), arrays)
        arrays = samples([*DTYPES, *WIDENED], SHAPES)
        save(path, **arrays)
        check_loads(library, path, arrays)


def check_zip64(library, folder):
    """More members than the old end record can count."""
    path = folder / "many.npz"
    np.savez(path, **{str(number): np.int32(number) for number in range(1 << 16)})
    loaded = library.call("load", Handle, bytes(path), None)
    library.call("save", c.c_int, bytes(path), loaded, None)
    with np.load(path) as back:
        assert len(back) == 1 << 16 and back["65535"] == 65535


def check_safetensors(library, folder):
    path = folder / "model.safetensors"
    metadata = {"format": "np", "note": 'größe "1"\n'}
    arrays = samples([*DTYPES, "bfloat16"], SHAPES)
    library.save(path, arrays, metadata=metadata)
    with safetensors.safe_open(path, "np") as file:
        check_same("safetensors", {name: file.get_tensor(name) for name in file.keys()}, arrays)  # noqa: SIM118
        assert file.metadata() == metadata
    zeros = {"key\0": "a\0b\x010"}
    safetensors.numpy.save_file(arrays, path, zeros)
    loaded = library.call("load", Handle, bytes(path), None)
    library.call("save", c.c_int, bytes(path), loaded, None)
    with safetensors.safe_open(path, "np") as file:
        assert file.metadata() == zeros
    arrays |= samples(WIDENED, SHAPES)
    safetensors.numpy.save_file(arrays, path, metadata)
    check_loads(library, path, arrays)
    loaded = library.call("load", Handle, bytes(path), None)
    assert (
        library.call("dict_metadata", c.c_char_p, loaded, b"note", None)
        == metadata["note"].encode()
    )


def check_tables(library, folder):
    path = folder / "table.csv"
    table = sample("float32", (40, 3)) * np.float32([1e-9, 1, 1e20])
    library.save(path, {"0": table})
    assert (np.loadtxt(path, "float32", delimiter=",") == table).all()
    for delimiter in ",", " ", "\t":
        np.savetxt(path, table, delimiter=delimiter, header=delimiter.join("abc"))
        check_loads(library, path, dict(zip("abc", table.T, strict=True)))


class Exported:
    """What np.from_dlpack takes."""

    def __init__(self, library, handle, suffix):
        self.name = f"dltensor{suffix}".encode()
        self.tensor = library.call(f"to_dlpack{suffix}", Handle, handle, None)

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **_):
        c.pythonapi.PyCapsule_New.restype = c.py_object
        return c.pythonapi.PyCapsule_New(self.tensor, self.name, None)


USED_NAMES = {"": b"used_dltensor", "_versioned": b"used_dltensor_versioned"}


def imported(library, array, suffix):
    capsule = c.py_object(array.__dlpack__(max_version=(1, 0) if suffix else None))
    c.pythonapi.PyCapsule_GetPointer.restype = c.c_void_p
    tensor = Handle(c.pythonapi.PyCapsule_GetPointer(capsule, f"dltensor{suffix}".encode()))
    handle = library.call(f"from_dlpack{suffix}", Handle, tensor, None)
    c.pythonapi.PyCapsule_SetName(capsule, USED_NAMES[suffix])
    return handle


def check_dlpack_trip(library, array, suffix):
    with library.scope():
        handle = imported(library, array, suffix)
        check_same("from DLPack", {"0": library.download(handle)}, {"0": array})
        back = np.from_dlpack(Exported(library, handle, suffix))
    check_same("to DLPack", {"0": back}, {"0": array})
    assert np.shares_memory(back, array) or array.size == 0
    return back


def check_dlpack(library, _):
    for suffix in USED_NAMES:
        for array in samples(DTYPES, SHAPES).values():
            check_dlpack_trip(library, array, suffix)
        array = sample("float32", (4, 6))
        watcher = weakref.ref(array)
        back = check_dlpack_trip(library, array.T[::-2, 1:], suffix)
        del array
        assert watcher() is not None
        del back
        gc.collect()
        assert watcher() is None
    assert not check_dlpack_trip(library, np.broadcast_to(1.0, 3), "_versioned").flags.writeable
    ours = library.upload(np.zeros(3, "float32"))
    np.from_dlpack(Exported(library, ours, "_versioned"))[1] = 5
    assert library.download(ours).tolist() == [0, 5, 0]


def main():
    library = Library(sys.argv[1])
    for check in check_npy, check_npz, check_zip64, check_safetensors, check_tables, check_dlpack:
        with tempfile.TemporaryDirectory() as name, library.scope():
            check(library, Path(name))
    print(
        f"Every dtype and shape goes to NumPy {np.__version__} and safetensors "
        f"{safetensors.__version__} and back."
    )


if __name__ == "__main__":
    main()
