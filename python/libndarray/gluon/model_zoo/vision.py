"""The ResNets of He, Zhang, Ren and Sun, with the parameter names of Gluon's zoo."""

import functools
import os
import pathlib
import re
from collections.abc import Callable
from typing import Any

from ...base import MXNetError
from .. import nn
from ..parameter import Contexts

_DEPTHS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3)}
_DEPTHS[152] = (3, 8, 36, 3)
Plan = list[tuple[int, int, int]]  # the channels, the kernel and the stride of each convolution


def _convolution(channels: int, side: int, stride: int, use_bias: bool = False) -> nn.Conv2D:
    return nn.Conv2D(channels, side, stride, side // 2, use_bias=use_bias)


class _ActivatedAfter(nn.HybridBlock):
    """A unit of version 1. In Gluon's files, its pointwise convolutions have a bias."""

    def __init__(self, plan: Plan, shortcut: tuple[int, int, int] | None) -> None:
        super().__init__(prefix="")
        self.body = nn.HybridSequential(prefix="")
        for position, (channels, side, stride) in enumerate(plan):
            self.body.add(*[nn.Activation("relu") for _ in range(position > 0)])
            self.body.add(_convolution(channels, side, stride, side == 1), nn.BatchNorm())
        self.downsample = nn.HybridSequential(prefix="")
        if shortcut is not None:
            self.downsample.add(_convolution(*shortcut), nn.BatchNorm())

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.relu(self.body(x) + self.downsample(x))


class _ActivatedBefore(nn.HybridBlock):
    """A unit of version 2."""

    def __init__(self, plan: Plan, shortcut: tuple[int, int, int] | None) -> None:
        super().__init__(prefix="")
        self._depth = len(plan)
        for number, each in enumerate(plan, 1):
            setattr(self, f"bn{number}", nn.BatchNorm())
            setattr(self, f"conv{number}", _convolution(*each))
        self.downsample = None if shortcut is None else _convolution(*shortcut)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        y = x
        for number in range(1, self._depth + 1):
            y = F.relu(self._children[f"bn{number}"](y))
            x = self.downsample(y) if number == 1 and self.downsample else x
            y = self._children[f"conv{number}"](y)
        return x + y


def _stage(version: int, is_deep: bool, number: int, units: int) -> nn.HybridSequential:
    stage = nn.HybridSequential(prefix=f"stage{number + 1}_")
    width = 64 << number
    with stage.name_scope():
        for unit in range(units):
            stride = 2 if unit == 0 and number > 0 else 1
            first, second = (stride, 1) if version == 1 else (1, stride)
            bottleneck = [(width, 1, first), (width, 3, second), (4 * width, 1, 1)]
            plan = bottleneck if is_deep else [(width, 3, stride), (width, 3, 1)]
            changes_shape = unit == 0 and (number > 0 or is_deep)
            shortcut = (plan[-1][0], 1, stride) if changes_shape else None
            stage.add((_ActivatedAfter if version == 1 else _ActivatedBefore)(plan, shortcut))
    return stage


class ResNet(nn.HybridBlock):
    def __init__(
        self, version: int, layers: int, classes: int = 1000, thumbnail: bool = False, **kwargs: Any
    ) -> None:
        self._version = version
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = nn.HybridSequential(prefix="")
            add = self.features.add
            if version == 2:
                add(nn.BatchNorm(scale=False, center=False))
            add(_convolution(64, 3, 1) if thumbnail else _convolution(64, 7, 2))
            if not thumbnail:
                add(nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D(3, 2, 1))
            add(*(_stage(version, layers >= 50, *each) for each in enumerate(_DEPTHS[layers])))
            if version == 2:
                add(nn.BatchNorm(), nn.Activation("relu"), nn.GlobalAvgPool2D(), nn.Flatten())
            else:
                add(nn.GlobalAvgPool2D())
            self.output = nn.Dense(classes, in_units=2048 if layers >= 50 else 512)

    def _alias(self) -> str:
        return f"resnetv{self._version}"

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.output(self.features(x))


def get_resnet(
    version: int,
    num_layers: int,
    pretrained: bool = False,
    ctx: Contexts = None,
    root: str | None = None,
    **kwargs: Any,
) -> ResNet:
    """Pretrained weights must be in `root` already, where MXNet would have put them."""
    if version not in (1, 2) or num_layers not in _DEPTHS:
        raise ValueError(f"a ResNet has the version 1 or 2, and one of {list(_DEPTHS)} layers")
    network = ResNet(version, num_layers, **kwargs)
    if pretrained:
        folder = pathlib.Path(root or f"{os.environ.get('MXNET_HOME', '~/.mxnet')}/models")
        pattern = f"resnet{num_layers}_v{version}-*.params"
        files = sorted(folder.expanduser().glob(pattern))
        if len(files) != 1:
            raise MXNetError(f"libndarray downloads no weights: put one {pattern} in {folder}")
        network.load_parameters(files[0], ctx)
    return network


def __getattr__(name: str) -> Callable[..., ResNet]:
    """resnet18_v1, resnet50_v2 and so on."""
    if not (found := re.fullmatch(r"resnet(\d+)_v(\d)", name)):
        raise AttributeError(f"the zoo has only ResNets, and not {name!r}: see SymbolBlock.imports")
    return functools.partial(get_resnet, int(found[2]), int(found[1]))


def get_model(name: str, **kwargs: Any) -> ResNet:
    return __getattr__(name.lower())(**kwargs)
