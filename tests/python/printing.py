"""Compares nd_print with NumPy's str() and repr() on seeded arrays. Usage: printing.py LIBRARY"""

import sys

import numpy as np
from binding import Library

SHAPES = [
    (),
    (1,),
    (7,),
    (40,),
    (3, 4),
    (2, 30),
    (2, 3, 2),
    (1200,),
    (40, 40),
    (11, 10, 11),
    (0, 2),
]
DTYPES = ["float32", "float64", "float16", "int8", "uint8", "int32", "int64", "bool"]


def random_array(random):
    shape = SHAPES[random.integers(len(SHAPES))]
    dtype = np.dtype(random.choice(DTYPES))
    values = np.array(random.normal(size=shape) * 10.0 ** random.integers(-6, 10))
    if random.random() < 0.6:
        values = np.array(values.round(random.integers(0, 4)))
    if dtype.kind == "f" and values.size and random.random() < 0.3:
        values.flat[random.integers(values.size)] = random.choice([np.nan, np.inf, -np.inf, -0.0])
    with np.errstate(over="ignore"):
        return (values if dtype.kind == "f" else values.astype("int64")).astype(dtype)


def main():
    library = Library(sys.argv[1])
    random = np.random.default_rng(0)
    # Later, NumPy's repr() shows a long array's shape, and exponents depend on the dtype.
    np.set_printoptions(legacy="2.1")
    failed, count = 0, 6000
    for trial in range(count):
        array = random_array(random)
        style, expected = (1, str(array)) if trial % 2 else (2, repr(array))
        with library.scope():
            printed = library.printed(library.upload(array), style)
        if printed != expected + "\n":
            failed += 1
            print(f"{array.dtype}: NumPy prints\n{expected}\nbut we print\n{printed}")
    print(f"{count - failed} passed, {failed} failed")
    return failed != 0


if __name__ == "__main__":
    sys.exit(main())
