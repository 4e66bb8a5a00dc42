"""A sequence is an array with an axis of time, or a list of its steps."""

from collections.abc import Callable, Sequence
from typing import Any

from ... import ndarray as nd
from ...autograd import as_list
from .._tracing import TRACING, Traced


def namespace_of(value: Any) -> Any:
    return TRACING if isinstance(as_list(value)[0], Traced) else nd


def steps_of(inputs: Any, length: int, axis: int) -> list[Any]:
    if isinstance(inputs, list | tuple | nd.NDArray):
        given = inputs.shape[axis] if isinstance(inputs, nd.NDArray) else len(inputs)
        if given != length:
            raise ValueError(f"the length is {length}, but the inputs have {given} steps")
    if isinstance(inputs, list | tuple):
        return list(inputs)
    return as_list(inputs.split(length, axis, squeeze_axis=True))


def zero_states(
    infos: Sequence[dict[str, Any]], func: Callable[..., Any] | None, keywords: dict[str, Any]
) -> list[Any]:
    return [(func or nd.zeros)(shape=info["shape"], **keywords) for info in infos]


def first_states(block: Any, sample: Any, batch_axis: int) -> list[Any]:
    if isinstance(sample, Traced):
        rows = block.begin_state(1, func=TRACING.zeros)
        return [row.broadcast_like(sample, (batch_axis,), (batch_axis,)) for row in rows]
    size = sample.shape[batch_axis]
    return list(block.begin_state(size, ctx=sample.context, dtype=sample.dtype))
