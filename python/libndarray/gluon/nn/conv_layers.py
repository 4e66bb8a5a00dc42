"""Convolutions."""

from typing import Any

from ..hybrid import HybridBlock
from ._windows import Extents, channels_to_back, channels_to_front, for_each_axis, has_channels_last
from .basic_layers import Affine

__all__ = [
    "Conv1D",
    "Conv1DTranspose",
    "Conv2D",
    "Conv2DTranspose",
    "Conv3D",
    "Conv3DTranspose",
    "ReflectionPad2D",
]


class _Conv(Affine):
    _axes: int
    _operator = "Convolution"

    def __init__(
        self,
        channels: int,
        kernel_size: Extents,
        strides: Extents = 1,
        padding: Extents = 0,
        dilation: Extents = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        window = {"kernel": kernel_size, "stride": strides, "dilate": dilation, "pad": padding}
        self._kwargs: dict[str, Any] = {
            name: for_each_axis(value, self._axes, name) for name, value in window.items()
        }
        self._kwargs |= {"num_filter": channels, "num_group": groups, "no_bias": not use_bias}
        self._is_last = has_channels_last(layout, self._axes)
        initializers = weight_initializer, bias_initializer
        self._make_parts(self._shape_for(in_channels), channels, use_bias, activation, initializers)

    def _alias(self) -> str:
        return "conv"

    def _shape_for(self, inputs: int) -> tuple[int, ...]:
        outputs, groups, kernel = (self._kwargs[k] for k in ("num_filter", "num_group", "kernel"))
        whole, grouped = (outputs, inputs) if self._operator == "Convolution" else (inputs, outputs)
        if self._is_last:
            return (whole, *kernel, grouped // groups)
        return (whole, grouped // groups, *kernel)

    def __repr__(self) -> str:
        settings, shape = self._kwargs, self.weight.shape or ()
        inputs = shape[-1 if self._is_last else 1] * settings["num_group"]
        inputs = inputs if self._operator == "Convolution" else shape[0]
        parts = [f"{inputs or None} -> {settings['num_filter']}"]
        parts += [f"kernel_size={settings['kernel']}", f"stride={settings['stride']}"]
        parts += [f"padding={settings['pad']}"] * any(settings["pad"])
        parts += [f"dilation={settings['dilate']}"] * (max(settings["dilate"]) > 1)
        parts += [f"groups={settings['num_group']}"] * (settings["num_group"] > 1)
        parts += ["bias=False"] * (self.bias is None) + [str(self.act)] * (self.act is not None)
        return f"{type(self).__name__}({', '.join(parts)})"

    def infer_shape(self, x: Any) -> None:
        if x.ndim != self._axes + 2:
            raise ValueError(f"{type(self).__name__} takes {self._axes + 2} axes, not {x.shape}")
        self.weight.shape = self._shape_for(x.shape[-1 if self._is_last else 1])

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        if self._is_last:
            x, weight = channels_to_front(x, self._axes), channels_to_front(weight, self._axes)
        y = getattr(F, self._operator)(x, weight, bias, **self._kwargs)
        y = channels_to_back(y, self._axes) if self._is_last else y
        return y if self.act is None else self.act(y)


class _Transposed(_Conv):
    _operator = "Deconvolution"

    def __init__(
        self,
        channels: int,
        kernel_size: Extents,
        strides: Extents = 1,
        padding: Extents = 0,
        output_padding: Extents = 0,
        *arguments: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(channels, kernel_size, strides, padding, *arguments, **kwargs)
        self._kwargs["adj"] = for_each_axis(output_padding, self._axes, "output_padding")


class Conv1D(_Conv):
    _axes = 1


class Conv2D(_Conv):
    _axes = 2


class Conv3D(_Conv):
    _axes = 3


class Conv1DTranspose(_Transposed):
    _axes = 1


class Conv2DTranspose(_Transposed):
    _axes = 2


class Conv3DTranspose(_Transposed):
    _axes = 3


class ReflectionPad2D(HybridBlock):
    """The padding is one number, or has two for each of the four axes."""

    def __init__(self, padding: Extents = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._padding = (0, 0, 0, 0) + (padding,) * 4 if isinstance(padding, int) else padding

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.pad(x, mode="reflect", pad_width=self._padding)
