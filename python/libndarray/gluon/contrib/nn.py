"""Branches, as in an Inception block, and a batch norm that published networks use."""

from typing import Any

from ... import ndarray as nd
from ...autograd import is_training
from ...base import OutOfScopeError
from ..nn import BatchNorm, HybridBlock, HybridSequential, Sequential


class Concurrent(Sequential):
    """Gives its input to each block, and joins their outputs along an axis."""

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def forward(self, x: Any) -> Any:
        return nd.concat(*(block(x) for block in self), dim=self.axis)


class HybridConcurrent(HybridSequential):
    """Gives its input to each block, and joins their outputs along an axis."""

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.concat(*(block(x) for block in self), dim=self.axis)


class Identity(HybridBlock):
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x


class SyncBatchNorm(BatchNorm):
    """It serves one context, where it is a BatchNorm. Several would each see only their part."""

    def __init__(self, in_channels: int = 0, num_devices: int | None = None, **kwargs: Any) -> None:
        super().__init__(in_channels=in_channels, **kwargs)

    def hybrid_forward(self, F: Any, *args: Any, **weights: Any) -> Any:
        if len(self.gamma.list_ctx()) > 1 and is_training():
            raise OutOfScopeError("SyncBatchNorm cannot train on several contexts: use BatchNorm")
        return super().hybrid_forward(F, *args, **weights)
