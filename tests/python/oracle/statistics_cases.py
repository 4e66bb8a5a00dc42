"""Problems of ordering and probability: under MXNet's names for it, and ours for PyTorch."""

import numpy as np

from oracle.draw import NUMBERS, WIDE_FLOATS, problem
from oracle.layer_cases import MXNET_SAMPLERS, case, each, floats


@case(torch="cumprod")
def cumprod(draw):
    data = draw.array(None, WIDE_FLOATS, -1.25, 1.25, [0.0, 1.0])
    return problem(data, axis=draw.choice(None, draw.axis(data.ndim)))


@case(torch="arctan2")
def arctan2(draw):
    y, x = floats(draw, *[draw.shape()] * 2)
    return problem(y, x[:1] if draw.flag() else x)


@case(torch="roll")
def roll(draw):
    (data,) = floats(draw, draw.shape())
    axes = draw.choice(None, draw.axes(data.ndim))
    return problem(data, shift=each(draw, len(axes or [0]), -9, 9), axis=axes)


def with_repeats(draw, shape):
    return draw.random.integers(0, 5, shape).astype(draw.dtype(WIDE_FLOATS + ["int64"]))


@case(torch="searchsorted")
def searchsorted(draw):
    batch = each(draw, draw.integer(0, 2), 1, 3)
    rows = np.sort(with_repeats(draw, (*batch, draw.integer(1, 20))))
    values = with_repeats(draw, (*batch, 7)).astype(rows.dtype)
    return problem(rows, values, variables=[], side=draw.choice("left", "right"))


@case(torch="unique nonzero")
def distinct(draw):
    parts = ["return_index", "return_inverse", "return_counts"] * (draw.name == "unique")
    return problem(
        with_repeats(draw, draw.shape()), variables=[], **{part: draw.flag() for part in parts}
    )


@case(torch="median quantile")
def quantile(draw):
    data = draw.distinct(draw.shape())
    keywords = {"axis": draw.choice(None, draw.axis(data.ndim)), "keepdims": draw.flag()}
    if draw.name == "quantile":
        keywords["q"] = tuple(draw.number(0, 1) for _ in range(draw.integer(1, 3)))
        keywords["method"] = draw.choice("linear", "lower", "higher", "midpoint", "nearest")
    return problem(data, **keywords)


@case("argmax_channel")
def argmax_channel(draw):
    return problem(draw.distinct(draw.shape(2, 2), ["float32"]), variables=[])


@case("fill_element_0index")
def fill_element(draw):
    """MXNet's has no gradient."""
    shape = draw.shape(2, 2)
    arrays = floats(draw, shape, shape[:1], dtypes=["float32"])
    return problem(*arrays, draw.indices(shape[:1], 0, shape[1] - 1, ["float32"]), variables=[])


@case("all_finite")
def all_finite(draw):
    return problem(draw.array(None, NUMBERS[:3]), variables=[])


# The ranges of the sample, and of each parameter. MXNet's densities do not end where these do.
DENSITIES = {
    "uniform": [(0, 1), (-2, 0), (1, 3)],
    "normal": [(-2, 2), (-1, 1), (0.5, 2)],
    "gamma": [(0.25, 3), (0.5, 3), (0.5, 3)],
    "exponential": [(0, 3), (0.5, 3)],
    "poisson": [(0, 5), (0.5, 3)],
    "negative_binomial": [(0, 5), (1, 4), (0.25, 0.75)],
    "generalized_negative_binomial": [(0, 5), (1, 4), (0.25, 2)],
    "dirichlet": [(0.125, 0.5), (0.5, 3)],
}


@case(" ".join(f"random_pdf_{name}" for name in DENSITIES))
def density(draw):
    ranges = DENSITIES[draw.name.removeprefix("random_pdf_")]
    batch, classes = draw.shape(1, 2), (3,) * ("dirichlet" in draw.name)
    shapes = [(*batch, 4, *classes), (*batch, *classes), batch]
    dtype = draw.dtype(WIDE_FLOATS)
    arrays = [
        draw.array(shape, [dtype], *own, None) for shape, own in zip(shapes, ranges, strict=False)
    ]
    # MXNet gives a count no gradient.
    is_count = "poisson" in draw.name or "binomial" in draw.name
    return problem(*arrays, variables=list(range(is_count, len(arrays))), is_log=draw.flag())


COUNT = 20000
MODEL = [np.ones(COUNT, "float32")]


def parameters(*values):
    return [np.array(pair, "float32") for pair in values], {"shape": (COUNT,)}


MXNET_SAMPLERS |= {
    "random.negative_binomial": ([], {"k": 3, "p": 0.25, "shape": (COUNT,)}),
    "random.generalized_negative_binomial": ([], {"mu": 4.0, "alpha": 0.5, "shape": (COUNT,)}),
    "random.gamma_like": (MODEL, {"alpha": 2.5, "beta": 3.0}),
    "random.exponential_like": (MODEL, {"lam": 4.0}),
    "random.poisson_like": (MODEL, {"lam": 3.5}),
    "random.negative_binomial_like": (MODEL, {"k": 5, "p": 0.625}),
    "random.generalized_negative_binomial_like": (MODEL, {"mu": 2.0, "alpha": 1.5}),
    "sample_uniform": parameters([0, -3], [1, 2]),
    "sample_normal": parameters([0, 4], [1, 0.25]),
    "sample_exponential": parameters([0.5, 8]),
    "sample_gamma": parameters([0.5, 9], [2, 0.5]),
    "sample_poisson": parameters([1.5, 40]),
    "sample_negative_binomial": parameters([1, 7], [0.5, 0.25]),
    "sample_generalized_negative_binomial": parameters([2, 9], [0.25, 1]),
}
