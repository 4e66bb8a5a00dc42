"""Samples by position."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ...ndarray import NDArray


class Dataset:
    """Derive from it, and define __len__ and __getitem__."""

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))

    def sample(self, sampler: Iterable[int]) -> "Dataset":
        """The samples at these positions."""
        return _Chosen(self, list(sampler))

    def filter(self, fn: Callable[[Any], Any]) -> "Dataset":
        return self.sample(position for position, each in enumerate(self) if fn(each))

    def take(self, count: int | None) -> "Dataset":
        """The first so many, or all."""
        return _Chosen(self, range(len(self))[:count])

    def shard(self, num_shards: int, index: int) -> "Dataset":
        """One of so many consecutive parts, whose sizes differ by at most 1."""
        if not 0 <= index < num_shards:
            raise ValueError(f"there is no shard {index} among {num_shards}")
        size, spare = divmod(len(self), num_shards)
        return _Chosen(
            self, range(*(part * size + min(part, spare) for part in (index, index + 1)))
        )

    def transform(self, fn: Callable[..., Any], lazy: bool = True) -> "Dataset":
        """The function gets a sample's fields as its arguments."""
        transformed = _Transformed(self, fn)
        return transformed if lazy else SimpleDataset(list(transformed))

    def transform_first(self, fn: Callable[[Any], Any], lazy: bool = True) -> "Dataset":
        """Leaves the labels as they are."""
        return self.transform(functools.partial(_on_first, fn), lazy)


def _on_first(fn: Callable[[Any], Any], first: Any, *rest: Any) -> Any:
    return (fn(first), *rest) if rest else fn(first)


class SimpleDataset(Dataset):
    """Over anything that has a length and takes an index."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, idx: Any) -> Any:
        return self._data[idx]


class _Chosen(SimpleDataset):
    def __init__(self, source: Dataset, positions: Sequence[int]) -> None:
        super().__init__(positions)
        self._source = source

    def __getitem__(self, idx: Any) -> Any:
        return self._source[self._data[idx]]


class _Transformed(SimpleDataset):
    def __init__(self, source: Dataset, fn: Callable[..., Any]) -> None:
        super().__init__(source)
        self._fn = fn

    def __getitem__(self, idx: Any) -> Any:
        sample = self._data[idx]
        return self._fn(*sample) if isinstance(sample, tuple) else self._fn(sample)


class ArrayDataset(Dataset):
    """A sample has one row of each array."""

    def __init__(self, *args: Any) -> None:
        if len({len(each) for each in args}) != 1:
            raise ValueError(f"the arrays must have one length, but have {list(map(len, args))}")
        # A vector's rows would each have an axis, and its batches one too many.
        self._data = [x.asnumpy() if isinstance(x, NDArray) and x.ndim == 1 else x for x in args]

    def __len__(self) -> int:
        return len(self._data[0])

    def __getitem__(self, idx: Any) -> Any:
        rows = tuple(each[idx] for each in self._data)
        return rows if len(rows) > 1 else rows[0]
