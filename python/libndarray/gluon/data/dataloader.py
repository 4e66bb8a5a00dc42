"""Batches of a dataset."""

import collections
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from ... import ndarray as nd
from ...context import Context, cpu_pinned, current_context
from .._structure import flatten, regroup
from .sampler import BatchSampler, RandomSampler, SequentialSampler


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """Stacks the samples, field by field. NumPy's dtypes are kept."""
    if isinstance(data[0], nd.NDArray):
        return nd.stack(*data)
    if isinstance(data[0], tuple):
        return [default_batchify_fn(field) for field in zip(*data, strict=True)]
    stacked = np.asarray(data)
    return nd.array(stacked, dtype=stacked.dtype)


default_mp_batchify_fn = default_batchify_fn


class DataLoader:
    """Its workers are threads, which keep `prefetch` batches ready, in order. So thread_pool,
    auto_reload and timeout make no difference."""

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Any = None,
        last_batch: str | None = None,
        batch_sampler: Any = None,
        batchify_fn: Callable[[list[Any]], Any] | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float = 120,
        auto_reload: bool = False,
    ) -> None:
        if batch_sampler is not None and (
            batch_size or shuffle or last_batch or sampler is not None
        ):
            raise ValueError("a batch_sampler replaces batch_size, shuffle, sampler and last_batch")
        if batch_sampler is None:
            if batch_size is None or (shuffle and sampler is not None):
                raise ValueError("give a batch_size, and at most one of shuffle and a sampler")
            if sampler is None:
                sampler = (RandomSampler if shuffle else SequentialSampler)(len(dataset))
            batch_sampler = BatchSampler(sampler, batch_size, last_batch or "keep")
        self._dataset = dataset
        self._batch_sampler = batch_sampler
        self._batchify_fn = batchify_fn or default_batchify_fn
        self._num_workers = max(num_workers, 0)
        self._prefetch = 2 * self._num_workers if prefetch is None else prefetch
        self._pinned = cpu_pinned(pin_device_id) if pin_memory else None

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        ctx = current_context()
        if self._num_workers > 0:
            return self._from_workers(ctx)
        return (self._batch(positions, ctx) for positions in self._batch_sampler)

    def _batch(self, positions: Sequence[int], ctx: Context) -> Any:
        with ctx:
            batch = self._batchify_fn([self._dataset[position] for position in positions])
        if self._pinned is None:
            return batch
        arrays: list[nd.NDArray] = []
        return regroup(flatten(batch, arrays), (each.copyto(self._pinned) for each in arrays))

    def _from_workers(self, ctx: Context) -> Iterator[Any]:
        workers = ThreadPoolExecutor(self._num_workers, "DataLoader")
        ahead: collections.deque[Future[Any]] = collections.deque()
        try:
            for positions in self._batch_sampler:
                ahead.append(workers.submit(self._batch, positions, ctx))
                if len(ahead) > self._prefetch:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            workers.shutdown(wait=False, cancel_futures=True)
