"""First values for parameters."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from . import ndarray as nd
from ._registry import Registry
from .ndarray import NDArray
from .ndarray.functions import Path

_registry: Registry["Initializer"] = Registry("initializer")
register = _registry.register
create = _registry.create


class InitDesc(str):
    """A parameter's name."""


class Initializer:
    """Derive from it, and fill the array in _init_weight(name, arr)."""

    _kwargs: Mapping[str, Any] = {}

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Goes by the end of the name. Gluon's layers choose for themselves instead."""
        if desc.endswith("weight"):
            self._init_weight(desc, arr)
        elif desc.endswith("bias"):
            self._init_bias(desc, arr)
        elif desc.endswith(("beta", "mean")):
            arr[:] = 0
        elif desc.endswith(("gamma", "var")):
            arr[:] = 1
        else:
            raise ValueError(f"{desc!r} does not end in weight, bias, gamma, beta, mean or var")

    def _init_weight(self, name: str, arr: NDArray) -> None:
        raise NotImplementedError

    def _init_bias(self, name: str, arr: NDArray) -> None:
        arr[:] = 0

    def dumps(self) -> str:
        return json.dumps([type(self).__name__.lower(), self._kwargs])

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))


@register
class Constant(Initializer):
    """A number, or an array that is broadcast."""

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)
        self.value = value

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = self.value


@_registry.alias("zeros")
class Zero(Initializer):
    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = 0


@_registry.alias("ones")
class One(Initializer):
    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = 1


@register
class Uniform(Initializer):
    """From -scale to scale."""

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = scale

    def _init_weight(self, name: str, arr: NDArray) -> None:
        nd.random.uniform(-self.scale, self.scale, out=arr)


@register
class Normal(Initializer):
    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)
        self.sigma = sigma

    def _init_weight(self, name: str, arr: NDArray) -> None:
        nd.random.normal(0, self.sigma, out=arr)


@register
class Orthogonal(Initializer):
    """Orthogonal rows or columns, whichever are fewer, of length `scale`."""

    def __init__(self, scale: float = 1.414, rand_type: str = "uniform") -> None:
        super().__init__(scale=scale, rand_type=rand_type)
        if rand_type not in ("uniform", "normal"):
            raise ValueError(f"rand_type must be uniform or normal, but got {rand_type!r}")
        self.scale = scale
        self.rand_type = rand_type

    def _init_weight(self, name: str, arr: NDArray) -> None:
        shape = (len(arr), arr.size // len(arr))
        is_uniform = self.rand_type == "uniform"
        draws = nd.random.uniform(-1, 1, shape) if is_uniform else nd.random.normal(0, 1, shape)
        left, _, right = nd.svd(draws, full_matrices=False)
        arr[:] = (self.scale * (left if left.shape == shape else right)).reshape(arr.shape)


@register
class Xavier(Initializer):
    """Uniform within, or normal with a deviation of, sqrt(magnitude / fan)."""

    def __init__(
        self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3
    ) -> None:
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)
        if rnd_type not in ("uniform", "gaussian") or factor_type not in ("avg", "in", "out"):
            raise ValueError("rnd_type is uniform or gaussian, and factor_type is avg, in or out")
        self.rnd_type = rnd_type
        self.factor_type = factor_type
        self.magnitude = magnitude

    def _init_weight(self, name: str, arr: NDArray) -> None:
        if arr.ndim < 2:
            raise ValueError(f"Xavier needs two axes or more, but {name} is {arr.shape}")
        fan_in, fan_out = arr.size / arr.shape[0], arr.size / arr.shape[1]
        fan = {"avg": (fan_in + fan_out) / 2, "in": fan_in, "out": fan_out}[self.factor_type]
        kind = Uniform if self.rnd_type == "uniform" else Normal
        kind(math.sqrt(self.magnitude / fan))._init_weight(name, arr)


@register
class MSRAPrelu(Xavier):
    """He's, for a rectifier with this slope below 0."""

    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, 2 / (1 + slope**2))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


@register
class Bilinear(Initializer):
    """Kernels that make a transposed convolution interpolate."""

    def _init_weight(self, name: str, arr: NDArray) -> None:
        factor = math.ceil(arr.shape[3] / 2)
        centre = (2 * factor - 1 - factor % 2) / (2 * factor)
        down, across = (1 - abs(nd.arange(side) / factor - centre) for side in arr.shape[2:])
        arr[:] = nd.outer(down, across)


@register
class LSTMBias(Initializer):
    """Zeros, but for the forget gate."""

    def __init__(self, forget_bias: float = 1.0) -> None:
        super().__init__(forget_bias=forget_bias)
        self.forget_bias = forget_bias

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = 0
        arr.reshape(4, -1)[1] = self.forget_bias


class Mixed(Initializer):
    """Uses the initializer of the first pattern that matches the name."""

    def __init__(self, patterns: Sequence[str], initializers: Sequence[Initializer]) -> None:
        self._choices = list(zip(patterns, initializers, strict=True))

    def __call__(self, desc: str, arr: NDArray) -> None:
        self._chosen_for(desc)(desc, arr)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        self._chosen_for(name)._init_weight(name, arr)

    def _chosen_for(self, name: str) -> Initializer:
        for pattern, initializer in self._choices:
            if re.match(pattern, name):
                return initializer
        raise ValueError(f"no pattern matches {name!r}: end the list with '.*'")


class Load(Initializer):
    """Takes values from a file or a dict, by name."""

    def __init__(
        self, param: Path | Mapping[str, NDArray], default_init: Initializer | None = None
    ) -> None:
        named = param if isinstance(param, Mapping) else nd.load(param)
        self.param = {re.sub("^(arg|aux):", "", name): named[name] for name in named}
        self.default_init = default_init

    def _init_weight(self, name: str, arr: NDArray) -> None:
        if name in self.param:
            self.param[name].copyto(arr)
        elif self.default_init is not None:
            self.default_init._init_weight(name, arr)
        else:
            raise ValueError(f"{name!r} is not among those loaded, and there is no default_init")
