"""What convolutions and pooling share. A layout such as NHWC costs two transposes."""

from collections.abc import Sequence
from typing import Any

Extents = int | Sequence[int]


def for_each_axis(value: Extents, axes: int, name: str) -> tuple[int, ...]:
    extents = tuple(value) if isinstance(value, Sequence) else (value,) * axes
    if len(extents) != axes:
        raise ValueError(f"{name} must be one number or {axes}, but got {value}")
    return extents


def has_channels_last(layout: str | None, axes: int) -> bool:
    spatial = "DHW"[-axes:]
    if layout not in (None, f"NC{spatial}", f"N{spatial}C"):
        raise ValueError(f"layout must be NC{spatial} or N{spatial}C, but got {layout!r}")
    return layout == f"N{spatial}C"


def channels_to_front(x: Any, axes: int) -> Any:
    return x.transpose((0, axes + 1, *range(1, axes + 1)))


def channels_to_back(x: Any, axes: int) -> Any:
    return x.transpose((0, *range(2, axes + 2), 1))
