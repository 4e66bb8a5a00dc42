"""Learning rates that depend on the number of updates."""

import bisect
import math
from collections.abc import Sequence
from typing import Any


class LRScheduler:
    """Derive from it, and define __call__(num_update). An optimizer sets base_lr to its rate."""

    def __init__(
        self,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        if warmup_steps < 0 or warmup_mode not in ("linear", "constant"):
            raise ValueError("warmup_steps cannot be negative; warmup_mode is linear or constant")
        self.base_lr = base_lr
        self.warmup_steps = warmup_steps
        self.warmup_begin_lr = warmup_begin_lr
        self.warmup_mode = warmup_mode

    def get_warmup_lr(self, num_update: int) -> float:
        share = num_update / self.warmup_steps if self.warmup_mode == "linear" else 0
        return self.warmup_begin_lr + (self.base_lr - self.warmup_begin_lr) * share

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        return self._after_warmup(num_update)

    def _after_warmup(self, num_update: int) -> float:
        raise NotImplementedError


class FactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after each `step` updates, down to stop_factor_lr."""

    def __init__(
        self, step: int, factor: float = 1, stop_factor_lr: float = 1e-8, *base: Any, **named: Any
    ) -> None:
        super().__init__(*base, **named)
        if step < 1 or factor > 1:
            raise ValueError("step must be at least 1, and factor at most 1")
        self.step = step
        self.factor = factor
        self.stop_factor_lr = stop_factor_lr

    def _after_warmup(self, num_update: int) -> float:
        cuts = max(num_update - 1, 0) // self.step
        return max(self.base_lr * self.factor**cuts, self.stop_factor_lr) if cuts else self.base_lr


class MultiFactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after each of the updates that `step` lists."""

    def __init__(self, step: Sequence[int], factor: float = 1, *base: Any, **named: Any) -> None:
        super().__init__(*base, **named)
        if list(step) != sorted(set(step)) or min(step) < 1 or factor > 1:
            raise ValueError("the steps must rise from 1 or more, and factor must be at most 1")
        self.step = step
        self.factor = factor

    def _after_warmup(self, num_update: int) -> float:
        return self.base_lr * self.factor ** bisect.bisect_left(self.step, num_update)


class _Descent(LRScheduler):
    def __init__(
        self, max_update: int, base_lr: float = 0.01, final_lr: float = 0, *base: Any, **named: Any
    ) -> None:
        super().__init__(base_lr, *base, **named)
        if max_update <= self.warmup_steps:
            raise ValueError("max_update must lie beyond the warm-up")
        self.max_update = max_update
        self.final_lr = final_lr

    def _after_warmup(self, num_update: int) -> float:
        done = min((num_update - self.warmup_steps) / (self.max_update - self.warmup_steps), 1)
        return self.final_lr + (self.base_lr - self.final_lr) * self._share_left(done)

    def _share_left(self, done: float) -> float:
        raise NotImplementedError


class PolyScheduler(_Descent):
    """Falls to final_lr at max_update, as a power of the updates that are left."""

    def __init__(
        self, max_update: int, base_lr: float = 0.01, pwr: float = 2, *base: Any, **named: Any
    ) -> None:
        super().__init__(max_update, base_lr, *base, **named)
        self.power = pwr

    def _share_left(self, done: float) -> float:
        return math.pow(1 - done, self.power)


class CosineScheduler(_Descent):
    """Falls to final_lr at max_update, along half a cosine."""

    def _share_left(self, done: float) -> float:
        return (1 + math.cos(math.pi * done)) / 2
