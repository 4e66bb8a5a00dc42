"""Iterators over batches, from before Gluon's DataLoader."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import ndarray as nd
from .context import cpu
from .ndarray import NDArray


class _NameAndShape(NamedTuple):
    name: str
    shape: tuple[int, ...]


class DataDesc(_NameAndShape):
    """It unpacks as (name, shape)."""

    dtype: Any
    layout: str

    def __new__(
        cls, name: str, shape: tuple[int, ...], dtype: Any = "float32", layout: str = "NCHW"
    ) -> "DataDesc":
        self = super().__new__(cls, name, shape)
        self.dtype = dtype
        self.layout = layout
        return self


@dataclass
class DataBatch:
    data: list[NDArray]
    label: list[NDArray] | None = None
    pad: int | None = None
    index: Any = None
    bucket_key: Any = None
    provide_data: list[DataDesc] | None = None
    provide_label: list[DataDesc] | None = None


class DataIter:
    """Derive from it, and define reset and next, which raises StopIteration at the end."""

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> "DataIter":
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def next(self) -> DataBatch:
        raise NotImplementedError

    def reset(self) -> None:
        """Starts the next epoch."""


def _as_array(values: Any) -> NDArray:
    """As in MXNet, NumPy's integers of the usual widths become float32 too."""
    if not isinstance(values, NDArray) and not hasattr(values, "shape"):
        raise TypeError(f"expected an NDArray or a NumPy array, but got {type(values).__name__}")
    return values.detach() if isinstance(values, NDArray) else nd.array(values)


def _named(arrays: Any, name: str) -> list[tuple[str, NDArray]]:
    if isinstance(arrays, Mapping):
        return [(key, _as_array(arrays[key])) for key in sorted(arrays)]
    if not isinstance(arrays, list | tuple):
        arrays = [] if arrays is None else [arrays]
    if len(arrays) == 1:
        return [(name, _as_array(arrays[0]))]
    return [(f"_{position}_{name}", _as_array(each)) for position, each in enumerate(arrays)]


class NDArrayIter(DataIter):
    """Batches of an array, or of a list or dict of them. A last batch that is short is filled from
    the start ("pad"), left out ("discard"), or begins the next epoch ("roll_over")."""

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
    ) -> None:
        super().__init__(batch_size)
        if last_batch_handle not in ("pad", "discard", "roll_over") or batch_size < 1:
            raise ValueError("last_batch_handle is pad, discard or roll_over; batch_size is >= 1")
        self.data = _named(data, data_name)
        self.label = _named(label, label_name)
        lengths = {name: len(each) for name, each in self.data + self.label}
        if len(set(lengths.values())) != 1:
            raise ValueError(f"the arrays must have one length, but have {lengths}")
        self.num_data = len(self.data[0][1])
        self.shuffle = shuffle
        self.last_batch_handle = last_batch_handle
        self.hard_reset()

    def _described(self, arrays: list[tuple[str, NDArray]]) -> list[DataDesc]:
        return [DataDesc(name, (self.batch_size, *x.shape[1:]), x.dtype) for name, x in arrays]

    @property
    def provide_data(self) -> list[DataDesc]:
        return self._described(self.data)

    @property
    def provide_label(self) -> list[DataDesc]:
        return self._described(self.label)

    def hard_reset(self) -> None:
        """Starts an epoch, and forgets any rows that were to roll over."""
        order = nd.arange(self.num_data, ctx=cpu(), dtype="int64")
        self._order = nd.random.shuffle(order) if self.shuffle else order
        self._position = 0

    def reset(self) -> None:
        left = self._order[self._position :]
        self.hard_reset()
        if self.last_batch_handle == "roll_over" and 0 < len(left) < self.batch_size:
            self._order = nd.concat(left, self._order, dim=0)

    def next(self) -> DataBatch:
        end = self._position + self.batch_size
        pad = max(end - len(self._order), 0)
        if pad >= self.batch_size or (pad > 0 and self.last_batch_handle != "pad"):
            raise StopIteration
        places = nd.arange(self._position, end, ctx=cpu(), dtype="int64")
        rows = self._order.take(places, mode="wrap")
        self._position = end
        data, label = (
            [each.take(rows.as_in_context(each.context)) for _, each in arrays]
            for arrays in (self.data, self.label)
        )
        return DataBatch(data, label, pad)
