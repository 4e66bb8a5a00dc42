"""Sequences of layers, and the layers that have no window."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ... import ndarray as nd
from ..block import Block
from ..hybrid import HybridBlock
from ..parameter import Parameter
from .activations import Activation

__all__ = [
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "HybridLambda",
    "HybridSequential",
    "Lambda",
    "Sequential",
]


class _Stack(Block):
    def add(self, *blocks: Block) -> None:
        for block in blocks:
            self.register_child(block)

    def __len__(self) -> int:
        return len(self._children)

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._children.values()))

    def __getitem__(self, key: int | slice) -> Any:
        chosen = list(self)[key]
        if not isinstance(key, slice):
            return chosen
        part = type(self)(prefix=self.prefix)
        part.add(*chosen)
        return part

    def _through_layers(self, x: Any) -> Any:
        for block in self._children.values():
            x = block(x)
        return x


class Sequential(_Stack):
    """Passes its input through the blocks that were added, in order."""

    def forward(self, x: Any) -> Any:
        return self._through_layers(x)

    def hybridize(self, active: bool = True, **hints: Any) -> None:
        if len(self) > 0 and all(isinstance(each, HybridBlock) for each in self):
            warnings.warn(f"as a HybridSequential, {self.name} would replay whole", stacklevel=2)
        super().hybridize(active, **hints)


class HybridSequential(_Stack, HybridBlock):
    """Passes its input through the blocks that were added, in order."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self._through_layers(x)


class Affine(HybridBlock):
    """What dense layers and convolutions share: a weight, perhaps a bias, and an activation."""

    bias: Parameter | None
    act: Activation | None

    def _make_parts(
        self,
        shape: Sequence[int],
        units: int,
        use_bias: bool,
        activation: str | None,
        initializers: tuple[Any, Any],
        dtype: Any = "float32",
    ) -> None:
        shared = {"dtype": dtype, "allow_deferred_init": True}
        get = self.params.get
        self.weight = get("weight", shape=shape, init=initializers[0], **shared)
        self.bias = (
            get("bias", shape=(units,), init=initializers[1], **shared) if use_bias else None
        )
        with self.name_scope():
            self.act = Activation(activation, prefix=activation + "_") if activation else None


class Dense(Affine):
    """Unless `flatten` is False, all axes but the first are its inputs; otherwise the last is."""

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        use_bias: bool = True,
        flatten: bool = True,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_units: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._units = units
        self._flatten = flatten
        initializers = weight_initializer, bias_initializer
        self._make_parts((units, in_units), units, use_bias, activation, initializers, dtype)

    def __repr__(self) -> str:
        units, inputs = self.weight.shape or (0, 0)
        return f"{type(self).__name__}({inputs or None} -> {units}, {self.act or 'linear'})"

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        y = F.FullyConnected(x, weight, bias, self._units, bias is None, self._flatten)
        return y if self.act is None else self.act(y)


class Dropout(HybridBlock):
    """Along `axes`, all elements share a draw."""

    def __init__(self, rate: float, axes: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._rate = rate
        self._axes = axes

    def __repr__(self) -> str:
        return f"Dropout(p = {self._rate}, axes={self._axes})"

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Dropout(x, p=self._rate, axes=self._axes)


class Embedding(HybridBlock):
    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        sparse_grad: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._sizes = input_dim, output_dim
        self.weight = self.params.get(
            "weight",
            shape=self._sizes,
            init=weight_initializer,
            dtype=dtype,
            grad_stype="row_sparse" if sparse_grad else "default",
        )

    def __repr__(self) -> str:
        return f"Embedding({self._sizes[0]} -> {self._sizes[1]})"

    def hybrid_forward(self, F: Any, x: Any, weight: Any) -> Any:
        return F.Embedding(x, weight, *self._sizes, dtype=self.weight.dtype)


class Flatten(HybridBlock):
    def __repr__(self) -> str:
        return "Flatten"

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Flatten(x)


class Lambda(Block):
    """A function of arrays, or the name of an operator, as a layer."""

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._function = getattr(nd, function) if isinstance(function, str) else function

    def __repr__(self) -> str:
        return f"Lambda({getattr(self._function, '__name__', self._function)})"

    def forward(self, *args: Any) -> Any:
        return self._function(*args)


class HybridLambda(HybridBlock):
    """The same for a function of F and arrays."""

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._function = function

    def __repr__(self) -> str:
        return f"HybridLambda({getattr(self._function, '__name__', self._function)})"

    def hybrid_forward(self, F: Any, *args: Any) -> Any:
        if isinstance(self._function, str):
            return getattr(F, self._function)(*args)
        return self._function(F, *args)
