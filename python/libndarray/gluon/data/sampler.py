"""Orders in which to visit a dataset."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np


class Sampler:
    """Derive from it, and define __iter__ and __len__."""

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError


class _Listed(Sampler):
    _positions: Sequence[int]

    def __iter__(self) -> Iterator[int]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


class SequentialSampler(_Listed):
    def __init__(self, length: int, start: int = 0) -> None:
        self._positions = range(start, start + length)


class FilterSampler(_Listed):
    def __init__(self, fn: Callable[[Any], Any], dataset: Any) -> None:
        self._positions = [position for position in range(len(dataset)) if fn(dataset[position])]


class RandomSampler(_Listed):
    """As in MXNet, the order follows np.random.seed."""

    def __init__(self, length: int) -> None:
        self._positions = range(length)

    def __iter__(self) -> Iterator[int]:
        return iter(np.random.permutation(len(self)).tolist())


class BatchSampler(Sampler):
    """A last batch that is short is kept, discarded, or rolls over to begin the next epoch."""

    def __init__(self, sampler: Any, batch_size: int, last_batch: str = "keep") -> None:
        if last_batch not in ("keep", "discard", "rollover") or batch_size < 1:
            raise ValueError("last_batch must be keep, discard or rollover, and batch_size >= 1")
        self._sampler = sampler
        self._batch_size = batch_size
        self._last_batch = last_batch
        self._rolled_over: list[int] = []

    def __iter__(self) -> Iterator[list[int]]:
        batch, self._rolled_over = self._rolled_over, []
        for position in self._sampler:
            batch.append(position)
            if len(batch) == self._batch_size:
                yield batch
                batch = []
        if batch and self._last_batch == "keep":
            yield batch
        elif self._last_batch == "rollover":
            self._rolled_over = batch

    def __len__(self) -> int:
        whole, spare = divmod(len(self._sampler) + len(self._rolled_over), self._batch_size)
        return whole + (spare > 0 and self._last_batch == "keep")
