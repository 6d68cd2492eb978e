"""What there is to say of each row: why it gets no risk, or what its risk rests on."""

from collections.abc import Callable, Iterator, Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from diabfw import Bools
from diabfw_kit.rows import patterns


@attrs.frozen
class Remark:
    variables: tuple[str, ...]
    text: str
    """It names no variable, so that a form can put its own labels before it."""

    def __str__(self) -> str:
        return f"{', '.join(self.variables)}: {self.text}" if self.variables else self.text


class Remarks:
    def __init__(self, rows: int) -> None:
        self.rows = np.zeros(rows, dtype=bool)
        self._each: list[tuple[tuple[str, ...], Bools, str | Callable[[int], str]]] = []

    def add(self, variables: Sequence[str], rows: Bools, text: str | Callable[[int], str]) -> None:
        if rows.any():
            self.rows |= rows
            self._each.append((tuple(variables), rows, text))

    def about(self, variables: Sequence[str]) -> Bools:
        found = np.zeros_like(self.rows)
        for named, rows, _ in self._each:
            if named[:1] and named[0] in variables:
                found |= rows
        return found

    def of(self, row: int) -> Iterator[Remark]:
        for variables, rows, text in self._each if self.rows[row] else ():
            if rows[row]:
                yield Remark(variables, text if isinstance(text, str) else text(row))

    def sentence(self, row: int) -> str:
        return "; ".join(map(str, self.of(row)))

    def sentences(self) -> NDArray[np.object_]:
        """For every row. Those with the same fixed remarks are put into words once."""
        found, rows = np.full(len(self.rows), "", dtype=object), np.flatnonzero(self.rows)
        if len(rows):
            marks = [
                among[rows] * (1 if isinstance(text, str) else 1 + rows)
                for _, among, text in self._each
            ]
            _, first, kind, _ = np.unique_all(patterns(np.column_stack(marks).astype(float)))
            found[rows] = np.array([self.sentence(int(n)) for n in rows[first]], "O")[kind]
        return found
