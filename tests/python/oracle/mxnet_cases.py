"""A problem for each of MXNet's names. Each keeps clear of the differences in docs/mxnet.md."""

import numpy as np

from oracle.draw import FLOATS, NUMBERS, SPECIAL, WIDE_FLOATS, problem

CASES = {}
WIDE = ["float32", "float64", "int32", "int64"]
NO_INFINITY = [value for value in SPECIAL if not np.isinf(value)]


def case(names):
    def register(function):
        CASES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def unary(names, dtypes=FLOATS, low=-3, high=3, special=SPECIAL):
    case(names)(lambda draw: problem(draw.array(None, dtypes, low, high, special)))


unary("negative abs sign square relu floor ceil trunc fix round rint logical_not", NUMBERS)
unary("identity stop_gradient BlockGrad flatten Flatten", NUMBERS)
unary("exp expm1 sin cos arctan sinh cosh tanh arcsinh degrees radians sigmoid erf cbrt")
unary("softsign", special=NO_INFINITY)
unary("reciprocal sqrt rsqrt rcbrt log log2 log10 log1p", low=0.2, high=4)
unary("gamma gammaln", low=0.2, high=4, special=NO_INFINITY)
unary("tan arcsin arccos arctanh erfinv", low=-0.9, high=0.9)
unary("arccosh", low=1.2, high=5)


@case("shape_array size_array zeros_like ones_like")
def extents(draw):
    return problem(draw.array(), variables=[])


def binary(names, same_names="", dtypes=NUMBERS, left=(-3, 3), right=(-3, 3)):
    def operands(draw, broadcasts):
        shape = draw.shape()
        shapes = [shape, shape]
        if broadcasts:
            shapes = [draw.ones_in(shape), draw.ones_in(shape)]
            shorter = draw.integer(0, 1)
            shapes[shorter] = shapes[shorter][draw.integer(0, len(shape) - 1) :]
        first = draw.array(shapes[0], dtypes, *left)
        return problem(first, draw.like(first, shapes[1], low=right[0], high=right[1]))

    case(names)(lambda draw: operands(draw, True))
    case(same_names)(lambda draw: operands(draw, False))


binary("add broadcast_add broadcast_plus", "elemwise_add")
binary("subtract broadcast_sub broadcast_minus", "elemwise_sub")
binary("multiply broadcast_mul", "elemwise_mul")
binary("divide true_divide broadcast_div", "elemwise_div", right=(1, 3))
binary("modulo broadcast_mod")
binary("power broadcast_power", left=(0.5, 3), right=(0, 3))
binary("broadcast_hypot", dtypes=FLOATS)
for stem in "maximum minimum equal not_equal greater greater_equal lesser lesser_equal".split():
    binary(f"{stem} broadcast_{stem}")
for stem in ("logical_and", "logical_or", "logical_xor"):
    binary(f"{stem} broadcast_{stem}")


@case("add_n ElementWiseSum")
def add_n(draw):
    first = draw.array()
    return problem(first, *[draw.like(first) for _ in range(draw.integer(0, 4))])


@case("where")
def where(draw):
    x = draw.array()
    condition = draw.indices(draw.choice(x.shape, x.shape[:1]), 0, 1)
    return problem(condition, x, draw.like(x), variables=[1, 2])


@case("clip")
def clip(draw):
    return problem(draw.array(), a_min=draw.choice(0.0, 1.0), a_max=draw.choice(1.0, 2.0))


@case("cast Cast")
def cast(draw):
    dtype = draw.choice(*NUMBERS)
    data = draw.finite(low=0, high=100)
    return problem(np.abs(data), dtype=dtype, variables=[0] if dtype in FLOATS else [])


@case("hard_sigmoid")
def hard_sigmoid(draw):
    return problem(
        draw.array(None, WIDE_FLOATS), alpha=draw.number(0.125, 1), beta=draw.number(0, 1)
    )


@case("Activation")
def activation(draw):
    kind = draw.choice("relu", "sigmoid", "tanh", "softrelu", "softsign")
    special = NO_INFINITY if kind == "softsign" else SPECIAL
    return problem(draw.array(None, FLOATS, special=special), act_type=kind)


@case("LeakyReLU")
def leaky_relu(draw):
    kind = draw.choice("leaky", "elu", "selu", "gelu", "prelu", "rrelu")
    data = draw.array(draw.shape(2), FLOATS, special=NO_INFINITY if kind == "gelu" else SPECIAL)
    if kind == "prelu":
        return problem(data, gamma=draw.like(data, data.shape[1:2], special=None), act_type=kind)
    if kind == "rrelu":
        bounds = {"lower_bound": 0.25, "upper_bound": draw.number(0.25, 1)}
        return problem(data, act_type=kind, variables=[], **bounds)
    if kind == "selu":
        return problem(data, act_type=kind, variables=[])
    return problem(data, act_type=kind, slope=draw.choice(None, draw.number(0.125, 1)))


@case("log_softmax softmin")
def log_softmax(draw):
    masked = np.inf if draw.name == "softmin" else -np.inf
    data = draw.array(None, FLOATS, special=[*NO_INFINITY, masked])
    temperature = draw.choice(None, draw.number(0.5, 3))
    return problem(data, axis=draw.choice(None, draw.axis(data.ndim)), temperature=temperature)


@case("softmax")
def softmax(draw):
    if draw.is_special or draw.flag():
        return log_softmax(draw)
    data = draw.array(draw.shape(2), FLOATS)
    length = draw.indices(data.shape[:-1], 1, data.shape[-1], ["int32"])
    return problem(data, length=length, use_length=True)


def reduction(draw, data):
    axis = draw.choice(None, draw.axis(data.ndim), draw.axes(data.ndim), ())
    return problem(data, axis=axis, keepdims=draw.flag(), exclude=draw.flag())


case("sum max min")(lambda draw: reduction(draw, draw.array()))
case("nansum")(lambda draw: reduction(draw, draw.array(special=NO_INFINITY)))
case("mean")(lambda draw: reduction(draw, draw.array()))
case("prod nanprod")(lambda draw: reduction(draw, draw.array(None, WIDE_FLOATS, 0.8, 1.25)))


@case("norm")
def norm(draw):
    data = draw.array(None, FLOATS, special=NO_INFINITY)
    axis = draw.choice(None, draw.axis(data.ndim), draw.axes(data.ndim)[:2])
    return problem(data, ord=draw.choice(1, 2), axis=axis, keepdims=draw.flag())


@case("moments")
def moments(draw):
    data = draw.array(None, WIDE_FLOATS, special=NO_INFINITY)
    return problem(data, axes=draw.axes(data.ndim), keepdims=draw.flag())


@case("cumsum")
def cumsum(draw):
    data = draw.array(None, WIDE)
    return problem(data, axis=draw.choice(None, draw.integer(0, data.ndim - 1)))


@case("argmax argmin")
def argmax(draw):
    data = draw.array(None, WIDE)
    return problem(data, axis=draw.choice(None, draw.axis(data.ndim)), keepdims=draw.flag())


@case("histogram")
def histogram(draw):
    data = draw.finite(None, WIDE_FLOATS)
    return problem(data, bins=draw.choice(1, 2, 4, 8), range=(-2.0, 2.0), variables=[])


def ordering(draw, **keywords):
    data = draw.distinct(draw.shape(), WIDE)
    return problem(data, axis=draw.axis(data.ndim), is_ascend=draw.flag(), **keywords)


case("sort")(ordering)


@case("argsort")
def argsort(draw):
    dtype = draw.choice(None, "int32", "int64")
    return ordering(draw, dtype=dtype, variables=[] if dtype else [0])


@case("topk")
def topk(draw):
    result = ordering(draw, ret_typ=draw.choice(None, "indices", "value", "mask", "both"))
    result.keywords["k"] = draw.integer(0, result.inputs[0].shape[result.keywords["axis"]])
    return result


@case("reshape Reshape")
def reshape(draw):
    a, b, c, d = shape = (2 * draw.integer(1, 3), *draw.shape(3, 3))
    forward = [(-1,), (0, -1), (-3, -3), (0, -2), (-4, 2, -1, -2), (a * b, 1, c * d), (0, 0, -3)]
    backward = [(-1, 0), (-1, 0, 0), (-2, -3), (-3, 0, 0), (-2, d, 1, -4)]
    reverse = draw.flag()
    codes = draw.choice(*(backward if reverse else forward))
    return problem(draw.array(shape), shape=codes, reverse=reverse)


@case("reshape_like")
def reshape_like(draw):
    a, b, c = shape = draw.shape(3, 3)
    data = draw.array(shape)
    if draw.flag():
        return problem(data, draw.like(data, (c, a * b)))
    ranges = {"lhs_begin": 1, "lhs_end": 3, "rhs_begin": 0, "rhs_end": -1}
    return problem(data, draw.like(data, (c, 1, b, 7)), **ranges)


@case("expand_dims")
def expand_dims(draw):
    data = draw.array()
    return problem(data, axis=draw.axis(data.ndim + 1))


@case("squeeze")
def squeeze(draw):
    return problem(draw.array((1, *draw.shape(), 1)), axis=draw.choice(None, 0, -1, (0, -1)))


@case("transpose")
def transpose(draw):
    data = draw.array()
    order = tuple(int(axis) for axis in draw.random.permutation(data.ndim))
    return problem(data, axes=draw.choice(None, order))


@case("swapaxes SwapAxis")
def swapaxes(draw):
    data = draw.array()
    return problem(data, dim1=draw.axis(data.ndim), dim2=draw.axis(data.ndim))


@case("moveaxis")
def moveaxis(draw):
    data = draw.array()
    source = draw.axes(data.ndim)
    return problem(data, source=source, destination=draw.axes(data.ndim, data.ndim)[: len(source)])


@case("broadcast_to")
def broadcast_to(draw):
    shape = draw.shape()
    data = draw.array(draw.ones_in(shape))
    return problem(data, shape=tuple(draw.choice(extent, extent, 0) for extent in shape))


@case("broadcast_axis broadcast_axes")
def broadcast_axis(draw):
    data = draw.array((1, *draw.shape(1, 2), 1))
    axis, size = draw.choice((0, 3), ((0, data.ndim - 1), (2, 4)))
    return problem(data, axis=axis, size=size)


@case("broadcast_like")
def broadcast_like(draw):
    model = draw.array()
    if draw.flag():
        return problem(draw.like(model, draw.ones_in(model.shape)), model)
    return problem(
        draw.like(model, (3, 1)), model, lhs_axes=(1,), rhs_axes=(draw.axis(model.ndim),)
    )


@case("concat Concat")
def concat(draw):
    first = draw.array(draw.shape(2))
    dim = draw.choice(None, draw.axis(first.ndim))
    others = [list(first.shape) for _ in range(draw.integer(0, 3))]
    for shape in others:
        shape[1 if dim is None else dim] = draw.integer(1, 4)
    return problem(first, *[draw.like(first, shape) for shape in others], dim=dim)


@case("stack")
def stack(draw):
    result = add_n(draw)
    result.keywords["axis"] = draw.choice(None, draw.axis(result.inputs[0].ndim + 1))
    return result


def divisible(draw):
    shape, parts, squeezes = list(draw.shape(2)), draw.integer(1, 4), draw.flag()
    axis = draw.axis(len(shape))
    shape[axis] = parts * (1 if squeezes else draw.integer(1, 3))
    return draw.array(shape), parts, {"axis": axis, "squeeze_axis": squeezes}


@case("split SliceChannel")
def split(draw):
    data, parts, keywords = divisible(draw)
    return problem(data, num_outputs=parts, **keywords)


@case("split_v2")
def split_v2(draw):
    if draw.flag():
        return problem(
            draw.array((7, *draw.shape(1, 2))), indices_or_sections=(1, draw.integer(2, 6))
        )
    data, parts, keywords = divisible(draw)
    return problem(data, indices_or_sections=parts, **keywords)


@case("tile")
def tile(draw):
    reps = tuple(draw.integer(1, 3) for _ in range(draw.integer(1, 2)))
    return problem(draw.array(draw.shape(1, 2), WIDE), reps=reps)


@case("repeat")
def repeat(draw):
    data = draw.array(None, WIDE)
    return problem(data, repeats=draw.integer(1, 3), axis=draw.choice(None, draw.axis(data.ndim)))


@case("reverse flip")
def reverse(draw):
    data = draw.array()
    return problem(data, axis=tuple(axis % data.ndim for axis in draw.axes(data.ndim)))


@case("pad Pad")
def pad(draw):
    data = draw.array(draw.shape(4, 5, least=3), WIDE_FLOATS)
    widths = (0, 0, 0, 0, *[draw.integer(0, 2) for _ in range(2 * data.ndim - 4)])
    mode = draw.choice("constant", "edge", "reflect")
    return problem(data, mode=mode, pad_width=widths, constant_value=draw.number(-2, 2))


@case("depth_to_space")
def depth_to_space(draw):
    block, (n, c, h, w) = draw.integer(1, 3), draw.shape(4, 4)
    return problem(draw.array((n, c * block * block, h, w)), block_size=block)


@case("space_to_depth")
def space_to_depth(draw):
    block, (n, c, h, w) = draw.integer(1, 3), draw.shape(4, 4)
    return problem(draw.array((n, c, h * block, w * block)), block_size=block)


@case("diag")
def diag(draw):
    data = draw.array(draw.shape(least=3))
    first, second = draw.axes(data.ndim, 2)[:2] if data.ndim > 1 else (None, None)
    return problem(data, k=draw.integer(-2, 2), axis1=first, axis2=second)


def bounds(draw, extent):
    """Those of a slice that is not empty, spelled in any of Python's ways."""
    first = draw.integer(0, extent - 1)
    last = draw.integer(first + 1, extent)
    begin = draw.choice(first, first - extent, first or None)
    return begin, draw.choice(last, last - extent or None)


@case("slice crop")
def slice_(draw):
    data = draw.array()
    slices = [
        draw.choice(
            (*bounds(draw, extent), draw.choice(None, 1, 2)), (None, None, -draw.integer(1, 2))
        )
        for extent in data.shape[: draw.integer(1, data.ndim)]
    ]
    begin, end, step = zip(*slices, strict=True)
    return problem(data, begin=begin, end=end, step=step)


@case("slice_axis")
def slice_axis(draw):
    data = draw.array()
    axis = draw.axis(data.ndim)
    begin, end = bounds(draw, data.shape[axis])
    return problem(data, axis=axis, begin=begin or 0, end=end)


@case("slice_like")
def slice_like(draw):
    data = draw.array()
    model = draw.like(data, [draw.integer(1, extent) for extent in data.shape])
    return problem(data, model, axes=draw.choice(None, draw.axes(data.ndim)))


def index_range(mode, extent):
    """Both ends included."""
    margin = 3 if mode in ("clip", "wrap") else 0
    return -extent if mode is None else -margin, extent - 1 + margin


@case("take")
def take(draw):
    data = draw.array()
    axis, mode = draw.axis(data.ndim), draw.choice(None, "clip", "wrap", "raise")
    indices = draw.indices(draw.shape(1, 2), *index_range(mode, data.shape[axis]))
    return problem(data, indices, axis=axis, mode=mode, variables=[0])


@case("pick")
def pick(draw):
    data = draw.array(draw.shape(2))
    axis, mode = draw.axis(data.ndim), draw.choice(None, "clip", "wrap")
    index = draw.indices(np.delete(data.shape, axis), *index_range(mode, data.shape[axis]))
    return problem(data, index, axis=axis, mode=mode, keepdims=draw.flag(), variables=[0])


@case("one_hot")
def one_hot(draw):
    values = {"on_value": draw.choice(None, 5.0), "off_value": draw.choice(None, 2.0)}
    dtype = draw.choice(None, *NUMBERS)
    return problem(
        draw.indices(draw.shape(1, 3), -1, 5), depth=5, dtype=dtype, **values, variables=[]
    )


def coordinates(draw, extents, count):
    """Of distinct places."""
    places = draw.random.permutation(int(np.prod(extents)))[:count]
    return np.array(np.unravel_index(places, extents), draw.dtype(["float32", "int32"]))


@case("gather_nd")
def gather_nd(draw):
    data = draw.array()
    shape = draw.shape(1, 2)
    extents = data.shape[: draw.integer(1, data.ndim)]
    rows = [draw.indices(shape, 0, extent - 1, ["int32"]) for extent in extents]
    return problem(data, np.stack(rows), variables=[0])


@case("scatter_nd")
def scatter_nd(draw):
    shape = draw.shape()
    used = draw.integer(1, len(shape))
    indices = coordinates(draw, shape[:used], 4)
    return problem(
        draw.array((indices.shape[1], *shape[used:])), indices, shape=shape, variables=[0]
    )


@case("ravel_multi_index")
def ravel_multi_index(draw):
    shape = draw.shape()
    return problem(coordinates(draw, shape, 6), shape=shape, variables=[])


@case("unravel_index")
def unravel_index(draw):
    shape = draw.shape()
    return problem(draw.indices((6,), 0, np.prod(shape) - 1), shape=shape, variables=[])


@case("dot")
def dot(draw):
    depth, left, right = draw.shape(1, 1), draw.shape(1, 2), draw.shape(1, 2)
    flip_a, flip_b = draw.flag(), draw.flag()
    if draw.integer(0, 4) == 0:
        left, right, flip_a, flip_b = (), draw.choice((), right), False, False
    a = draw.finite(depth + left if flip_a else left + depth, WIDE_FLOATS)
    b = draw.finite(right + depth if flip_b else depth + right, [a.dtype.name])
    return problem(a, b, transpose_a=flip_a, transpose_b=flip_b)


@case("batch_dot")
def batch_dot(draw):
    batch, (rows, depth, columns) = draw.shape(1, 2), draw.shape(3, 3)
    flip_a, flip_b = draw.flag(), draw.flag()
    a = draw.finite(batch + ((depth, rows) if flip_a else (rows, depth)), WIDE_FLOATS)
    b = draw.finite(batch + ((columns, depth) if flip_b else (depth, columns)), [a.dtype.name])
    return problem(a, b, transpose_a=flip_a, transpose_b=flip_b)


@case("fully_connected")
def fully_connected(draw):
    data, flatten, outputs = (
        draw.finite(draw.shape(2), WIDE_FLOATS),
        draw.flag(),
        draw.integer(1, 9),
    )
    weight = draw.finite((outputs, data[0].size if flatten else data.shape[-1]), [data.dtype.name])
    bias = draw.choice(None, draw.finite((outputs,), [data.dtype.name]))
    return problem(data, weight, bias=bias, flatten=flatten)


def created(draw, **keywords):
    return problem(dtype=draw.choice(None, draw.dtype(NUMBERS)), **keywords)


case("zeros ones empty")(lambda draw: created(draw, shape=draw.shape()))
case("full")(lambda draw: created(draw, shape=draw.shape(), val=float(draw.integer(0, 100))))
case("eye")(lambda d: created(d, N=d.integer(1, 5), M=d.integer(0, 5), k=d.integer(-6, 6)))


@case("array")
def array(draw):
    values = draw.array(None, ["int32"], 0, 100)
    return created(draw, values=[float(value) for value in values.flat], shape=values.shape)


@case("arange")
def arange(draw):
    start, repeat = draw.number(1, 9), draw.choice(None, 2)
    if draw.flag():
        return created(draw, start=start, repeat=repeat)
    step = draw.choice(0.25, 1.5, -0.75)
    return problem(start=start, stop=start + step * draw.number(1, 9), step=step, repeat=repeat)


@case("linspace")
def linspace(draw):
    ends = {"start": draw.number(-3, 3), "stop": draw.number(-3, 9), "endpoint": draw.flag()}
    return problem(num=draw.integer(2, 30), dtype=draw.dtype(WIDE_FLOATS), **ends)


# Streams differ, so these are compared as distributions: name -> (input, keywords).
COUNT = 20000
SAMPLERS = {
    "random.uniform": ([], {"low": -1.0, "high": 3.0, "shape": (2, COUNT // 2)}),
    "random.normal": ([], {"loc": 1.0, "scale": 2.0, "shape": (COUNT,), "dtype": "float64"}),
    "random.randn": ([], {"shape": (COUNT // 4, 4), "scale": 3.0}),
    "random.randint": ([], {"low": -3, "high": 9, "shape": (COUNT,)}),
    "random.gamma": ([], {"alpha": 0.75, "beta": 2.0, "shape": (COUNT,)}),
    "random.exponential": ([], {"scale": 4.0, "shape": (COUNT,)}),
    "random.poisson": ([], {"lam": 17.5, "shape": (COUNT,)}),
    "random.uniform_like": ([np.ones((COUNT, 1), "float32")], {"low": 2.0, "high": 5.0}),
    "random.normal_like": ([np.ones(COUNT, "float32")], {"loc": -2.0, "scale": 0.5}),
    "random.shuffle": ([np.arange(COUNT, dtype="float32").reshape(-1, 2)], {}),
    "random.multinomial": ([np.array([[0.125, 0.5, 0.375]] * 2, "float32")], {"shape": (COUNT,)}),
}
