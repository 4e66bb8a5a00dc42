"""Arrays of every dtype and kind of shape, for the comparisons of file formats."""

import numpy as np

PLAIN_SHAPES = [(1,), (5,), (3, 4), (2, 3, 1, 2)]
ODD_SHAPES = [(), (0,), (2, 0, 3)]
DTYPES = "float32 float64 float16 int8 uint8 int32 int64 bool".split()
WIDENED = {"int16": "int32", "uint16": "int32", "uint32": "int64", "uint64": "int64"}

random = np.random.default_rng(1)


def sample(dtype, shape):
    """Integers span their whole range, as far as int64 holds it."""
    if "int" in dtype:
        limits = np.iinfo(dtype)
        return np.array(random.integers(limits.min, min(limits.max, 2**63 - 1), shape), dtype)
    values = random.normal(size=shape)
    return np.array(values > 0 if dtype == "bool" else values).astype(dtype)


def samples(dtypes, shapes):
    return {f"{dtype} {shape} é": sample(dtype, shape) for dtype in dtypes for shape in shapes}


def check_same(what, actual, expected):
    assert actual.keys() == expected.keys(), f"{what}: the names differ"
    for name, array in expected.items():
        dtype = WIDENED.get(array.dtype.name, array.dtype.name)
        found = actual[name]
        assert (found.dtype.name, found.shape) == (dtype, array.shape), f"{what}: {name}: {found!r}"
        assert found.tobytes() == array.astype(dtype).tobytes(), f"{what}: {name}: {found}"


def check_loads(library, path, expected):
    with library.scope():
        loaded = {name: library.download(handle) for name, handle in library.load(path).items()}
    check_same(f"loading {path.name}", loaded, expected)
