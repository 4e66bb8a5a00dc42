"""Pooling. By default the windows do not overlap."""

from typing import Any

from ..hybrid import HybridBlock
from ._windows import Extents, channels_to_back, channels_to_front, for_each_axis, has_channels_last

__all__ = [
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
    "GlobalAvgPool1D",
    "GlobalAvgPool2D",
    "GlobalAvgPool3D",
    "GlobalMaxPool1D",
    "GlobalMaxPool2D",
    "GlobalMaxPool3D",
]


class _Pool(HybridBlock):
    _kind: str
    _axes: int

    def __init__(
        self,
        pool_size: Extents = 2,
        strides: Extents | None = None,
        padding: Extents = 0,
        layout: str | None = None,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        window = {"kernel": pool_size, "stride": strides or pool_size, "pad": padding}
        self._kwargs: dict[str, Any] = {
            name: for_each_axis(value, self._axes, name) for name, value in window.items()
        }
        self._kwargs["pool_type"] = self._kind
        self._kwargs["pooling_convention"] = "full" if ceil_mode else "valid"
        self._kwargs["count_include_pad"] = count_include_pad
        self._is_last = has_channels_last(layout, self._axes)

    def _alias(self) -> str:
        return "pool"

    def __repr__(self) -> str:
        window = "size={kernel}, stride={stride}, padding={pad}".format(**self._kwargs)
        return f"{type(self).__name__}({window})"

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        if not self._is_last:
            return F.Pooling(x, **self._kwargs)
        y = F.Pooling(channels_to_front(x, self._axes), **self._kwargs)
        return channels_to_back(y, self._axes)


class _GlobalPool(_Pool):
    def __init__(self, layout: str | None = None, **kwargs: Any) -> None:
        super().__init__(1, layout=layout, **kwargs)
        self._kwargs["global_pool"] = True

    def __repr__(self) -> str:
        return type(self).__name__


class AvgPool1D(_Pool):
    _kind, _axes = "avg", 1


class AvgPool2D(_Pool):
    _kind, _axes = "avg", 2


class AvgPool3D(_Pool):
    _kind, _axes = "avg", 3


class MaxPool1D(_Pool):
    _kind, _axes = "max", 1


class MaxPool2D(_Pool):
    _kind, _axes = "max", 2


class MaxPool3D(_Pool):
    _kind, _axes = "max", 3


class GlobalAvgPool1D(_GlobalPool):
    _kind, _axes = "avg", 1


class GlobalAvgPool2D(_GlobalPool):
    _kind, _axes = "avg", 2


class GlobalAvgPool3D(_GlobalPool):
    _kind, _axes = "avg", 3


class GlobalMaxPool1D(_GlobalPool):
    _kind, _axes = "max", 1


class GlobalMaxPool2D(_GlobalPool):
    _kind, _axes = "max", 2


class GlobalMaxPool3D(_GlobalPool):
    _kind, _axes = "max", 3
