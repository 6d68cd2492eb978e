"""Values that are computed once, on demand, by whichever thread asks first."""

import threading
from collections.abc import Callable, Hashable
from typing import Any


class Once[T]:
    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute: Callable[[], T] | None = compute
        self._lock = threading.Lock()
        self._value: T

    def __call__(self) -> T:
        with self._lock:
            if self._compute is not None:
                self._value = self._compute()
                self._compute = None  # Frees whatever the computation held.
            return self._value


class Memo:
    def __init__(self) -> None:
        self._cells: dict[Hashable, Once[Any]] = {}

    def __call__[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        value: T = self._cells.setdefault(key, Once(compute))()
        return value
