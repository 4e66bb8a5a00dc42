"""Seeded random shapes, keywords and values."""

import zlib
from dataclasses import dataclass, field

import numpy as np

FLOATS = ["float32", "float64", "float16"]
WIDE_FLOATS = ["float32", "float64"]
INTEGERS = ["int32", "int64", "uint8", "int8"]
NUMBERS = FLOATS + INTEGERS
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 30.0, -30.0, np.inf, -np.inf, np.nan]


@dataclass
class Problem:
    inputs: list
    keywords: dict = field(default_factory=dict)
    # The positions of the inputs whose gradients are compared; None for every float input.
    variables: list = None
    # The keywords by which the last inputs are given.
    named: list = field(default_factory=list)
    # The positions of the inputs that the operator changes, which are compared afterwards.
    states: list = field(default_factory=list)
    training: bool = False

    def arguments(self, inputs, upload):
        """The positional ones and the keywords, from inputs that are uploaded already."""
        count = len(inputs) - len(self.named)
        keywords = {key: upload(value) for key, value in self.keywords.items() if value is not None}
        return inputs[:count], keywords | dict(zip(self.named, inputs[count:], strict=True))


def problem(*inputs, variables=None, **keywords):
    return Problem(list(inputs), keywords, variables)


class Draw:
    """One trial of one operator. Trials take turns at being plain, special and of other dtypes."""

    def __init__(self, name, trial):
        self.name = name
        self.random = np.random.default_rng([zlib.crc32(name.encode()), trial])
        self.is_special = trial % 3 == 1
        self.is_strided = trial % 2 == 1
        self.varies_dtype = trial >= 2

    def integer(self, low, high):
        """Both ends included."""
        return int(self.random.integers(low, high + 1))

    def number(self, low, high):
        """A multiple of 1/8, which no dtype of MXNet's keywords rounds."""
        return self.integer(int(low * 8), int(high * 8)) / 8

    def flag(self):
        return self.integer(0, 1) == 1

    def choice(self, *items):
        return items[self.integer(0, len(items) - 1)]

    def dtype(self, dtypes):
        return self.choice(*dtypes) if self.varies_dtype else dtypes[0]

    def shape(self, fewest=1, most=4, least=1):
        extents = [self.integer(least, 5) for _ in range(self.integer(fewest, most))]
        if self.integer(0, 4) == 0:
            extents[self.integer(0, len(extents) - 1)] = self.integer(17, 70)
        return tuple(extents)

    def axis(self, ndim):
        return self.integer(-ndim, ndim - 1)

    def axes(self, ndim, fewest=1):
        chosen = self.random.permutation(ndim)[: self.integer(fewest, ndim)]
        return tuple(int(axis) - ndim * self.flag() for axis in chosen)

    def ones_in(self, shape):
        return tuple(1 if self.integer(0, 2) == 0 else extent for extent in shape)

    def array(self, shape=None, dtypes=NUMBERS, low=-3, high=3, special=SPECIAL):
        shape = self.shape() if shape is None else shape
        dtype = np.dtype(self.dtype(dtypes))
        if dtype.kind != "f":
            low = max(low, 0) if dtype.kind == "u" else low
            return self.random.integers(np.ceil(low), np.floor(high) + 1, shape).astype(dtype)
        values = self.random.uniform(low, high, shape)
        if self.is_special and special:
            chosen = self.random.random(shape) < 0.3
            values = np.where(chosen, self.random.choice(special, shape), values)
        return np.asarray(values).astype(dtype)

    def like(self, array, shape=None, **keywords):
        return self.array(array.shape if shape is None else shape, [array.dtype.name], **keywords)

    def finite(self, shape=None, dtypes=NUMBERS, **keywords):
        return self.array(shape, dtypes, special=SPECIAL[:9], **keywords)

    def distinct(self, shape, dtypes=WIDE_FLOATS):
        size = int(np.prod(shape))
        return (self.random.permutation(size) - size // 2).reshape(shape).astype(self.dtype(dtypes))

    def indices(self, shape, low, high, dtypes=("float32", "int32", "int64")):
        return self.random.integers(low, high + 1, shape).astype(self.dtype(dtypes))
