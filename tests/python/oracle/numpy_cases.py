"""Problems for the operators that MXNet lacks."""

import numpy as np

from oracle.draw import FLOATS, NUMBERS, WIDE_FLOATS, problem

CASES = {}


def case(names):
    def register(function):
        CASES.update(dict.fromkeys(names.split(), function))
        return function

    return register


case("erfc softrelu gelu silu")(lambda draw: problem(draw.finite(None, FLOATS)))
case("isnan isinf isfinite")(lambda draw: problem(draw.array(), variables=[]))
case("tril triu")(lambda draw: problem(draw.array(draw.shape(2)), k=draw.integer(-3, 3)))
case("copyto as_in_context")(lambda draw: problem(draw.array(), ctx="cpu:0"))


@case("floor_divide")
def floor_divide(draw):
    a = draw.finite(None, [*WIDE_FLOATS, "int32", "int8"], low=-50, high=50)
    b = draw.like(a, low=1, high=7, special=None) * draw.choice(1, -1)
    return problem(a, b, variables=[])


@case("iota")
def iota(draw):
    shape = draw.shape()
    return problem(shape=shape, axis=draw.axis(len(shape)), dtype=draw.dtype(NUMBERS))


def reduction(draw, data, **keywords):
    axis = draw.choice(None, draw.axis(data.ndim), draw.axes(data.ndim))
    return problem(data, axis=axis, keepdims=draw.flag(), **keywords)


case("any all")(lambda draw: reduction(draw, draw.array(low=0, high=1), variables=[]))
case("logsumexp")(lambda draw: reduction(draw, draw.finite(None, WIDE_FLOATS)))


@case("var std")
def variance(draw):
    return reduction(draw, draw.distinct(draw.shape(1, 3, least=2)), ddof=draw.integer(0, 1))


@case("isclose allclose")
def isclose(draw):
    a = draw.array(None, WIDE_FLOATS)
    b = a + draw.like(a, low=-0.1, high=0.1, special=None) * draw.choice(0, 1)
    return problem(a, b, rtol=0.03, atol=0.01, equal_nan=draw.flag(), variables=[])


@case("take_along_axis")
def take_along_axis(draw):
    data = draw.array()
    axis, shape = draw.axis(data.ndim), list(data.shape)
    shape[axis] = draw.integer(1, 6)
    extent = data.shape[axis]
    return problem(data, draw.indices(shape, -extent, extent - 1, ["int32"]), axis=axis)


@case("matmul")
def matmul(draw):
    batch, (rows, depth, columns) = draw.shape(1, 2), draw.shape(3, 3)
    left = draw.choice((depth,), (rows, depth), (*draw.ones_in(batch), rows, depth))
    right = draw.choice((depth,), (depth, columns), (*draw.ones_in(batch), depth, columns))
    a = draw.finite(left, WIDE_FLOATS)
    return problem(a, draw.finite(right, [a.dtype.name]))


@case("cross_entropy")
def cross_entropy(draw):
    scores = draw.finite(draw.shape(2), WIDE_FLOATS)
    axis = draw.axis(scores.ndim)
    labels = draw.indices(np.delete(scores.shape, axis), 0, scores.shape[axis] - 1, ["int32"])
    return problem(scores, labels, axis=axis)


def index_item(draw, extents, common):
    """One item, and how many axes it uses."""
    extent = extents[0]
    kind = draw.choice("at", "slice", "slice", "array", "array", "mask", "new")
    if kind == "at":
        return draw.integer(-extent, extent - 1), 1
    if kind == "slice":
        start, stop = (draw.choice(None, draw.integer(-extent - 1, extent + 1)) for _ in "ab")
        return slice(start, stop, draw.choice(None, 2, -1, -2)), 1
    if kind == "array":
        return draw.indices(draw.ones_in(common), -extent, extent - 1, ["int32", "int64"]), 1
    if kind == "mask":
        shape = extents[: draw.integer(1, len(extents))]
        places = draw.random.permutation(int(np.prod(shape)))
        count = common[-1] if len(places) >= common[-1] else 1
        return (places < count).reshape(shape), len(shape)
    return None, 0


def index_key(draw, shape):
    """Its arrays broadcast against each other."""
    common = tuple(draw.integer(1, 3) for _ in range(draw.integer(1, 2)))
    key, used = [], 0
    if draw.integer(0, 3) == 0:
        key, used = [Ellipsis], draw.integer(0, len(shape) - 1)
    while used < len(shape) and len(key) < 5:
        item, axes = index_item(draw, shape[used:], common)
        key.append(item)
        used += axes
    if used < len(shape) and key[0] is Ellipsis:
        key += [slice(None)] * (len(shape) - used)
    return tuple(key)


@case("index")
def index(draw):
    data = draw.array()
    return problem(data, key=index_key(draw, data.shape))


@case("index_update")
def index_update(draw):
    data = draw.finite()
    key = index_key(draw, data.shape)
    value = draw.finite(draw.ones_in(data[key].shape), [data.dtype.name])
    return problem(data, value, key=key, accumulate=draw.flag())
