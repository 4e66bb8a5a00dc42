"""Layers that normalize. `center` and `scale` say whether they learn a shift and a factor."""

from typing import Any

from ...ndarray.ndarray import dtype_name
from ..hybrid import HybridBlock
from ..parameter import Parameter

__all__ = ["BatchNorm", "GroupNorm", "InstanceNorm", "LayerNorm"]


class _Norm(HybridBlock):
    def __init__(
        self,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs: dict[str, Any] = {"eps": epsilon}
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels, beta_initializer, center)

    def _vector(self, name: str, size: int, init: Any, is_learned: bool) -> Parameter:
        return self.params.get(
            name, shape=(size,), init=init, allow_deferred_init=True, differentiable=is_learned
        )

    def __repr__(self) -> str:
        settings = "".join(f"{name}={value}, " for name, value in self._kwargs.items())
        return (
            f"{type(self).__name__}({settings}in_channels={(self.gamma.shape or [0])[0] or None})"
        )


class BatchNorm(_Norm):
    """Its parameters stay float32 when the network is cast to 16 bits."""

    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        initializers = beta_initializer, gamma_initializer
        super().__init__(epsilon, center, scale, *initializers, in_channels, **kwargs)
        self._kwargs |= {"axis": axis, "momentum": momentum, "fix_gamma": not scale}
        self._kwargs["use_global_stats"] = use_global_stats
        self.running_mean = self._vector(
            "running_mean", in_channels, running_mean_initializer, False
        )
        self.running_var = self._vector(
            "running_var", in_channels, running_variance_initializer, False
        )

    def cast(self, dtype: Any) -> None:
        super().cast("float32" if dtype_name(dtype) in ("float16", "bfloat16") else dtype)

    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        return F.BatchNorm(x, gamma, beta, running_mean, running_var, **self._kwargs)


class LayerNorm(_Norm):
    def __init__(self, axis: int = -1, *arguments: Any, **kwargs: Any) -> None:
        super().__init__(*arguments, **kwargs)
        self._kwargs["axis"] = axis

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        return F.LayerNorm(x, gamma, beta, **self._kwargs)


class InstanceNorm(_Norm):
    def __init__(
        self,
        axis: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = False,
        *arguments: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(epsilon, center, scale, *arguments, **kwargs)
        self._axis = axis

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        if self._axis == 1:
            return F.InstanceNorm(x, gamma, beta, **self._kwargs)
        y = F.InstanceNorm(x.swapaxes(1, self._axis), gamma, beta, **self._kwargs)
        return y.swapaxes(1, self._axis)


class GroupNorm(_Norm):
    """As in MXNet 1.9, it has a factor and a shift for each group, and not for each channel."""

    def __init__(self, num_groups: int = 1, *arguments: Any, **kwargs: Any) -> None:
        kwargs["in_channels"] = num_groups
        super().__init__(*arguments, **kwargs)
        self._kwargs["num_groups"] = num_groups

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        return F.GroupNorm(x, gamma, beta, **self._kwargs)
