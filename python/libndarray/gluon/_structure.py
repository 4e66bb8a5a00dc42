"""Nested lists and tuples of arrays, taken apart and put together again."""

from collections.abc import Iterator
from typing import Any

from ..ndarray import NDArray

ARRAY = "array"


def flatten(value: Any, arrays: list[Any], kind: type = NDArray) -> Any:
    """Appends the arrays, and returns the structure that is left."""
    if isinstance(value, kind):
        arrays.append(value)
        return ARRAY
    if type(value) in (list, tuple):
        return type(value), tuple(flatten(item, arrays, kind) for item in value)
    return None, type(value), value


def regroup(structure: Any, arrays: Iterator[Any]) -> Any:
    if structure == ARRAY:
        return next(arrays)
    if structure[0] is None:
        return structure[2]
    return structure[0](regroup(item, arrays) for item in structure[1])


def arrays_in(value: Any, kind: type = NDArray) -> list[Any]:
    arrays: list[Any] = []
    flatten(value, arrays, kind)
    return arrays


def is_plain(structure: Any) -> bool:
    """Whether all but its arrays are values that cannot change, and that hide no array."""
    if structure == ARRAY:
        return True
    if structure[0] is None:
        return structure[1] in (type(None), bool, int, float, str)
    return all(map(is_plain, structure[1]))


def count_arrays(structure: Any) -> int:
    if structure == ARRAY:
        return 1
    return 0 if structure[0] is None else sum(map(count_arrays, structure[1]))
