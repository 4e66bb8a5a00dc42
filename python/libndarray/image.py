"""Reading and cropping pictures, which here are (height, width, channels). A size is (width,
height), and a crop's rectangle is (x, y, width, height)."""

import math
import os
from collections.abc import Sequence

from . import _core
from .context import cpu
from .ndarray import NDArray, image, random
from .ndarray.functions import Path

Size = Sequence[int]
Crop = tuple[NDArray, tuple[int, int, int, int]]

_ATTEMPTS = 10


def _interleaved(planes: NDArray, to_rgb: bool) -> NDArray:
    return (planes if to_rgb else planes[::-1]).transpose((1, 2, 0))


def imread(filename: Path, flag: int = 1, to_rgb: bool = True) -> NDArray:
    """A JPEG or PNG file as uint8. With flag 0 it is grey."""
    return _interleaved(_core.load_picture(os.fsencode(filename), 3 if flag else 1), to_rgb)


def imdecode(buf: bytes | bytearray | NDArray, flag: int = 1, to_rgb: bool = True) -> NDArray:
    """The same from the content of such a file."""
    content = buf.asnumpy().tobytes() if isinstance(buf, NDArray) else bytes(memoryview(buf))
    return _interleaved(_core.decode_picture(content, 3 if flag else 1), to_rgb)


def imresize(src: NDArray, w: int, h: int, interp: int = 1) -> NDArray:
    return image.resize(src, (w, h), interp=interp)


def resize_short(src: NDArray, size: int, interp: int = 2) -> NDArray:
    return image.resize(src, size, keep_ratio=True, interp=interp)


def scale_down(src_size: Size, size: Size) -> tuple[int, int]:
    """Shrinks a size until it fits within another, and keeps its ratio."""
    width, height = size
    if height > src_size[1]:
        width, height = width * src_size[1] // height, src_size[1]
    if width > src_size[0]:
        width, height = src_size[0], height * src_size[0] // width
    return width, height


def fixed_crop(
    src: NDArray, x0: int, y0: int, w: int, h: int, size: Size | None = None, interp: int = 2
) -> NDArray:
    part = image.crop(src, x0, y0, w, h)
    return (
        part if size is None or tuple(size) == (w, h) else image.resize(part, size, False, interp)
    )


def _crop_anywhere(src: NDArray, width: int, height: int, size: Size, interp: int) -> Crop:
    rows, columns, _ = src.shape
    x = int(random.randint(0, columns - width + 1, ctx=cpu()))
    y = int(random.randint(0, rows - height + 1, ctx=cpu()))
    return fixed_crop(src, x, y, width, height, size, interp), (x, y, width, height)


def random_crop(src: NDArray, size: Size, interp: int = 2) -> Crop:
    """A picture that is too small is enlarged."""
    return _crop_anywhere(src, *scale_down(src.shape[1::-1], size), size, interp)


def center_crop(src: NDArray, size: Size, interp: int = 2) -> Crop:
    """A picture that is too small is enlarged."""
    rows, columns, _ = src.shape
    width, height = scale_down((columns, rows), size)
    x, y = (columns - width) // 2, (rows - height) // 2
    return fixed_crop(src, x, y, width, height, size, interp), (x, y, width, height)


def random_size_crop(
    src: NDArray, size: Size, area: float | Sequence[float], ratio: Sequence[float], interp: int = 2
) -> Crop:
    """Its share of the area and its ratio are drawn from ranges. If none fits, it is centred."""
    rows, columns, _ = src.shape
    least, most = area if isinstance(area, Sequence) else (area, 1.0)
    for _ in range(_ATTEMPTS):
        pixels = rows * columns * image._number_between(least, most)
        wideness = math.exp(image._number_between(math.log(ratio[0]), math.log(ratio[1])))
        width, height = round(math.sqrt(pixels * wideness)), round(math.sqrt(pixels / wideness))
        if 0 < width <= columns and 0 < height <= rows:
            return _crop_anywhere(src, width, height, size, interp)
    return center_crop(src, size, interp)


def color_normalize(src: NDArray, mean: NDArray | None, std: NDArray | None = None) -> NDArray:
    centred = src if mean is None else src - mean
    return centred if std is None else centred / std
