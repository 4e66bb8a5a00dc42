"""The numbering of blocks that have no prefix: dense0, dense1 and so on."""

import threading
from collections import Counter
from typing import Any


class NameManager:
    """`with NameManager():` numbers from 0 again."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def get(self, name: str | None, hint: str) -> str:
        if name:
            return name
        self._counts[hint] += 1
        return f"{hint}{self._counts[hint] - 1}"

    def __enter__(self) -> "NameManager":
        _thread.managers.append(self)
        return self

    def __exit__(self, *exception: Any) -> None:
        _thread.managers.pop()


# Threads share it, since parameters of one name could not be told apart.
_OUTERMOST = NameManager()


class _Thread(threading.local):
    def __init__(self) -> None:
        self.managers = [_OUTERMOST]


_thread = _Thread()


def current() -> NameManager:
    return _thread.managers[-1]
