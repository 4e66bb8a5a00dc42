"""Operations on a picture of (height, width, channels), or on a batch of them. Each random one
draws once for the whole batch."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from .._core import Operator
from ..context import Context, cpu
from . import random
from .ndarray import NDArray, array

Size = int | Sequence[int]

_resize, _dot = Operator("resize"), Operator("dot")

# By OpenCV's numbers. Its 3 shrinks by the mean over an area, and 4 is Lanczos's filter.
_INTERPOLATIONS: dict[int, dict[str, Any]] = {
    0: {"mode": "nearest"},
    1: {"mode": "bilinear"},
    2: {"mode": "bicubic"},
    3: {"mode": "bilinear"},
    4: {"mode": "bicubic"},
    9: {"mode": "bicubic", "antialias": True},
}
_GREY = (0.299, 0.587, 0.114)  # ITU-R BT.601
# The principal components of ImageNet's colours, each times its eigenvalue.
_LIGHTS = ((-31.47, -32.21, -32.37), (3.448, -0.022, -3.330), (0.460, -0.934, 0.482))


@functools.lru_cache(256)
def _constant(numbers: tuple[Any, ...], ctx: Context) -> NDArray:
    return array(numbers, ctx)


def _check_is_picture(data: NDArray) -> None:
    if data.ndim not in (3, 4):
        raise ValueError(f"expected (height, width, channels) or a batch, but got {data.shape}")


def _channels_first(data: NDArray) -> NDArray:
    _check_is_picture(data)
    return data.transpose((2, 0, 1) if data.ndim == 3 else (0, 3, 1, 2))


def _stored_like(floats: NDArray, data: NDArray) -> NDArray:
    if data._dtype_name == "uint8":
        floats = floats.clip(0, 255).round()
    return floats.astype(data.dtype, copy=False)


def _number_between(low: float, high: float) -> float:
    return float(random.uniform(low, high, ctx=cpu())) if low != high else low


def to_tensor(data: NDArray) -> NDArray:
    """Moves the channels first, and scales 0 to 255 to float32 from 0 to 1."""
    return _channels_first(data).astype("float32") / 255


def normalize(data: NDArray, mean: Any = 0.0, std: Any = 1.0) -> NDArray:
    """For what to_tensor gives. Each is a number, or has one for each channel."""

    def operand(value: Any) -> Any:
        if isinstance(value, int | float):
            return value
        return _constant(tuple(map(float, value)), data.context).reshape(-1, 1, 1)

    return (data - operand(mean)) / operand(std)


def resize(data: NDArray, size: Size, keep_ratio: bool = False, interp: int = 1) -> NDArray:
    """To (width, height). One number is both, or with keep_ratio is the shorter side."""
    planes = _channels_first(data).astype("float32")
    if isinstance(size, Sequence):
        width, height = size
    else:
        sides = planes.shape[-2:]
        height, width = (size * side // min(sides) if keep_ratio else size for side in sides)
    if interp not in _INTERPOLATIONS:
        raise ValueError(f"interp must be one of {list(_INTERPOLATIONS)}, but got {interp!r}")
    batch = planes.reshape(-1, *planes.shape[-3:])
    if interp == 3 and height <= batch.shape[2] and width <= batch.shape[3]:
        resized = batch.adaptive_avg_pool((height, width))
    else:
        resized = _resize(batch, (height, width), **_INTERPOLATIONS[interp])
    resized = resized.transpose((0, 2, 3, 1))
    return _stored_like(resized if data.ndim == 4 else resized[0], data)


def crop(data: NDArray, x: int, y: int, width: int, height: int) -> NDArray:
    _check_is_picture(data)
    rows, columns = data.shape[-3:-1]
    if not (0 <= x < x + width <= columns and 0 <= y < y + height <= rows):
        raise ValueError(f"{width} by {height} at ({x}, {y}) is not within {columns} by {rows}")
    return data[..., y : y + height, x : x + width, :].copy()


def flip_left_right(data: NDArray) -> NDArray:
    return data.flip(-2)


def flip_top_bottom(data: NDArray) -> NDArray:
    return data.flip(-3)


def random_flip_left_right(data: NDArray, p: float = 0.5) -> NDArray:
    return flip_left_right(data) if _number_between(0, 1) < p else data.copy()


def random_flip_top_bottom(data: NDArray, p: float = 0.5) -> NDArray:
    return flip_top_bottom(data) if _number_between(0, 1) < p else data.copy()


def _grey_of(floats: NDArray) -> NDArray:
    if floats.shape[-1] == 1:
        return floats
    return (floats * _constant(_GREY, floats.context)).sum(axis=-1, keepdims=True)


def _blend(data: NDArray, other: NDArray | float, low: float, high: float) -> NDArray:
    factor = _number_between(low, high)
    return _stored_like(data.astype("float32") * factor + other * (1 - factor), data)


def random_brightness(data: NDArray, min_factor: float, max_factor: float) -> NDArray:
    return _blend(data, 0, min_factor, max_factor)


def random_contrast(data: NDArray, min_factor: float, max_factor: float) -> NDArray:
    mean = _grey_of(data.astype("float32")).mean(axis=(-3, -2), keepdims=True)
    return _blend(data, mean, min_factor, max_factor)


def random_saturation(data: NDArray, min_factor: float, max_factor: float) -> NDArray:
    return _blend(data, _grey_of(data.astype("float32")), min_factor, max_factor)


def random_hue(data: NDArray, min_factor: float, max_factor: float) -> NDArray:
    """Turns the colours about the grey axis, by a share of a whole turn."""
    if data.shape[-1] == 1:
        return data.copy()
    angle = math.tau * _number_between(min_factor, max_factor)
    colours = data.astype("float32")
    grey = colours.mean(axis=-1, keepdims=True)
    across = (colours.roll(1, -1) - colours.roll(-1, -1)) / math.sqrt(3)
    return _stored_like(grey + (colours - grey) * math.cos(angle) + across * math.sin(angle), data)


def random_color_jitter(
    data: NDArray, brightness: float, contrast: float, saturation: float, hue: float
) -> NDArray:
    """Applies those four that are not 0, in a random order."""
    steps = [
        (random_brightness, max(0, 1 - brightness), 1 + brightness),
        (random_contrast, max(0, 1 - contrast), 1 + contrast),
        (random_saturation, max(0, 1 - saturation), 1 + saturation),
        (random_hue, -hue, hue),
    ]
    for change, low, high in sorted(steps, key=lambda _: _number_between(0, 1)):
        data = change(data, low, high) if low != high else data
    return data


def random_lighting(data: NDArray, alpha_std: float = 0.05) -> NDArray:
    """Adds noise along the principal components of colour, as AlexNet's training did."""
    weights = random.normal(0, alpha_std, (1, 3), ctx=data.context)
    light = _dot(weights, _constant(_LIGHTS, data.context))
    return _stored_like(data.astype("float32") + light, data)
