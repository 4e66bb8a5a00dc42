"""Blocks that change a picture of (height, width, channels). A size is (width, height), or one
number for both. Interpolations have OpenCV's numbers: see nd.image.resize."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from .... import image
from .... import ndarray as nd
from ....autograd import as_list
from ....ndarray import NDArray
from ..._tracing import TRACING
from ...block import Block
from ...nn import HybridBlock, Sequential

Size = int | Sequence[int]


def _both_sides(size: Size) -> Sequence[int]:
    return size if isinstance(size, Sequence) else (size, size)


class Compose(Sequential):
    def __init__(self, transforms: Sequence[Block]) -> None:
        super().__init__()
        self.add(*transforms)

    def hybridize(self, active: bool = True, **hints: Any) -> None:
        """A replay would gain nothing on one picture."""


class _Transform(Block):
    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        super().__init__()
        self._function = function
        self._arguments = arguments

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._arguments))})"

    def forward(self, x: Any) -> Any:
        result = self._function(x, *self._arguments)
        return result[0] if isinstance(result, tuple) else result  # a crop gives its place too


class _Fixed(_Transform, HybridBlock):
    """It draws nothing, so it can be a part of a hybridized network."""


def _tensor_of(x: Any) -> Any:
    if isinstance(x, NDArray):
        return nd.image.to_tensor(x)
    return x.astype("float32").swapaxes(-1, -2).swapaxes(-2, -3) / 255


def _normalized(x: Any, mean: Any, std: Any) -> Any:
    """A symbol has no arrays of constants."""
    if isinstance(x, NDArray):
        return nd.image.normalize(x, mean, std)
    mean, std = (
        TRACING.concat(*(TRACING.full((1, 1, 1), each) for each in as_list(values)), dim=0)
        for values in (mean, std)
    )
    return (x - mean) / std


class Cast(_Fixed):
    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__(operator.methodcaller("astype", dtype))


class ToTensor(_Fixed):
    """Moves the channels first, and scales 0 to 255 to float32 from 0 to 1."""

    def __init__(self) -> None:
        super().__init__(_tensor_of)


class Normalize(_Fixed):
    """It comes after ToTensor."""

    def __init__(self, mean: Any = 0.0, std: Any = 1.0) -> None:
        super().__init__(_normalized, mean, std)


class Resize(_Fixed):
    def __init__(self, size: Size, keep_ratio: bool = False, interpolation: int = 1) -> None:
        super().__init__(nd.image.resize, size, keep_ratio, interpolation)


class CenterCrop(_Fixed):
    def __init__(self, size: Size, interpolation: int = 1) -> None:
        super().__init__(image.center_crop, _both_sides(size), interpolation)


class CropResize(_Fixed):
    def __init__(
        self, x: int, y: int, width: int, height: int, size: Size = 0, interpolation: int = 1
    ) -> None:
        sides = _both_sides(size) if size else None
        super().__init__(image.fixed_crop, x, y, width, height, sides, interpolation)


class RandomResizedCrop(_Transform):
    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: int = 1,
    ) -> None:
        super().__init__(image.random_size_crop, _both_sides(size), scale, ratio, interpolation)


class RandomFlipLeftRight(_Transform):
    def __init__(self, p: float = 0.5) -> None:
        super().__init__(nd.image.random_flip_left_right, p)


class RandomFlipTopBottom(_Transform):
    def __init__(self, p: float = 0.5) -> None:
        super().__init__(nd.image.random_flip_top_bottom, p)


class RandomColorJitter(_Transform):
    """The first three are multiplied by a factor within so much of 1. The hue turns by up to so
    much of a whole turn."""

    def __init__(
        self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
    ) -> None:
        super().__init__(nd.image.random_color_jitter, brightness, contrast, saturation, hue)


class RandomBrightness(RandomColorJitter):
    def __init__(self, brightness: float) -> None:
        super().__init__(brightness=brightness)


class RandomContrast(RandomColorJitter):
    def __init__(self, contrast: float) -> None:
        super().__init__(contrast=contrast)


class RandomSaturation(RandomColorJitter):
    def __init__(self, saturation: float) -> None:
        super().__init__(saturation=saturation)


class RandomHue(RandomColorJitter):
    def __init__(self, hue: float) -> None:
        super().__init__(hue=hue)


class RandomLighting(_Transform):
    def __init__(self, alpha: float) -> None:
        super().__init__(nd.image.random_lighting, alpha)


class RandomApply(Block):
    """Applies a transform with this probability."""

    def __init__(self, transforms: Block, p: float = 0.5) -> None:
        super().__init__()
        self.transforms = transforms
        self.p = p

    def forward(self, x: NDArray) -> NDArray:
        return self.transforms(x) if nd.image._number_between(0, 1) < self.p else x
