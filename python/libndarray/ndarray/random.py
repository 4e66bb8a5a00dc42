"""Samplers. A distribution's parameters are numbers, or arrays for a batch of distributions."""

from typing import Any

from .._core import Operator
from ..context import Context
from ._operators import operators_in
from .ndarray import NDArray

Parameter = float | NDArray

_FOR_NUMBERS = operators_in("random")
globals().update(_FOR_NUMBERS)
multinomial = _FOR_NUMBERS["multinomial"]
shuffle = _FOR_NUMBERS["shuffle"]


def _draw(
    name: str,
    parameters: tuple[Parameter, ...],
    shape: Any,
    dtype: Any,
    ctx: Context | None,
    out: NDArray | None,
) -> NDArray:
    are_arrays = [isinstance(each, NDArray) for each in parameters]
    if all(are_arrays):
        return Operator("sample_" + name)(*parameters, shape=shape, dtype=dtype, out=out)
    if any(are_arrays):
        raise TypeError(f"the parameters of {name} must be all numbers, or all arrays")
    shape = out.shape if shape is None and out is not None else shape
    return _FOR_NUMBERS[name](*parameters, shape=shape, dtype=dtype, ctx=ctx, out=out)


def uniform(
    low: Parameter = 0,
    high: Parameter = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> NDArray:
    """Samples from [low, high)."""
    return _draw("uniform", (low, high), shape, dtype, ctx, out)


def normal(
    loc: Parameter = 0,
    scale: Parameter = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> NDArray:
    """Normal samples with this mean and standard deviation."""
    return _draw("normal", (loc, scale), shape, dtype, ctx, out)


def gamma(
    alpha: Parameter = 1,
    beta: Parameter = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> NDArray:
    """Gamma samples with shape alpha and scale beta."""
    return _draw("gamma", (alpha, beta), shape, dtype, ctx, out)


def poisson(
    lam: Parameter = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> NDArray:
    """Poisson samples with this mean."""
    return _draw("poisson", (lam,), shape, dtype, ctx, out)


def exponential(
    scale: Parameter = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> NDArray:
    """Exponential samples with this mean."""
    return _draw(
        "exponential", (1 / scale if isinstance(scale, NDArray) else scale,), shape, dtype, ctx, out
    )


def negative_binomial(
    k: Parameter = 1,
    p: Parameter = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> NDArray:
    """How many failures come before the k-th success."""
    return _draw("negative_binomial", (k, p), shape, dtype, ctx, out)


def generalized_negative_binomial(
    mu: Parameter = 1,
    alpha: Parameter = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> NDArray:
    """Counts with mean mu and dispersion alpha."""
    return _draw("generalized_negative_binomial", (mu, alpha), shape, dtype, ctx, out)


def randint(
    low: int,
    high: int,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> NDArray:
    """Whole numbers from [low, high)."""
    return _draw("randint", (low, high), shape, dtype, ctx, out)


def randn(*shape: int, **keywords: Any) -> NDArray:
    """Normal samples, with the extents as arguments."""
    return normal(shape=shape or None, **keywords)
