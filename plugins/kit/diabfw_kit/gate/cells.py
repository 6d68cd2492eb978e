"""Divides rows into cells, so that no small count is shown or follows from the totals."""

from collections.abc import Sequence

import attrs
import numpy as np

from diabfw import Bools, Ints
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.gate.people import People

OTHER, MISSING = "(other)", "(missing)"


@attrs.frozen
class Cell:
    """The rows with some answers. Their number may be shown."""

    label: str
    codes: tuple[int, ...]
    """Positions among the answers; one past the last stands for a gap."""
    is_plain: bool = True
    """Whether it holds just what its label named before any pooling."""
    is_small: bool = False
    """Whether it has too few patients with some outcome for any figure by outcome."""
    is_hidden: bool = False
    """Whether its counts by outcome are withheld, for its own sake or for another cell's."""


@attrs.frozen(eq=False)
class Cells:
    cells: tuple[Cell, ...]
    place: Ints
    """Each row's cell."""
    gap: int
    """The code of a gap."""
    are_answers: bool = True
    """Otherwise they tell only whether a measurement is there."""

    @property
    def of_gaps(self) -> Cell | None:
        return next((cell for cell in self.cells if self.gap in cell.codes), None)

    @property
    def has_small_answers(self) -> bool:
        return any(cell.is_small and cell.codes != (self.gap,) for cell in self.cells)


def _pooled(
    labels: Sequence[str], codes: Ints, people: People, most: int, spare: int | None
) -> list[Cell]:
    gap, counts = len(labels), people.counts(codes, len(labels) + 1)
    by_size = np.argsort(-counts[:gap], kind="stable")[:most].tolist()
    named = [code for code in by_size if counts[code] >= SMALLEST_CELL]
    pool = sorted(set(np.flatnonzero(counts[:gap]).tolist()) - set(named))
    label = [OTHER] * bool(pool)

    def is_too_small() -> bool:
        return bool(pool) and not people.are_enough(np.isin(codes, pool))

    if counts[gap] and (counts[gap] < SMALLEST_CELL or is_too_small()):
        pool, label = [*pool, gap], [*label, MISSING]
    if is_too_small() and named:
        pool.append(named.pop(named.index(spare) if spare in named else -1))
        label.insert(0, labels[pool[-1]])
    cells = [Cell(labels[code], (code,)) for code in sorted(named)]
    cells += [Cell(" or ".join(label), tuple(pool), is_plain=False)] * bool(pool)
    return cells + [Cell(MISSING, (gap,))] * bool(counts[gap] and gap not in pool)


def hidden_among(counts: Ints, spare: int | None = None) -> tuple[Bools, Bools]:
    """Of rows of counts whose totals are shown: those with a small one, and all that must go.

    The first two columns are the non-cases and the cases, where a 0 tells everyone's outcome.
    """

    def are_small(rows: Ints) -> Bools:
        is_small = (rows < SMALLEST_CELL) & ((rows > 0) | (np.arange(rows.shape[-1]) < 2))
        return np.asarray(is_small.any(axis=-1))

    small = are_small(counts)
    hidden = small.copy()
    for row in sorted(np.flatnonzero(~small), key=lambda row: (row != spare, counts[row].sum())):
        if not hidden.any() or not are_small(counts[hidden].sum(axis=0)):
            break
        hidden[row] = True
    return small, hidden


def divided(
    labels: Sequence[str], codes: Ints, classes: Ints, people: People, most: int, spare: int | None
) -> Cells:
    """The answer `spare` is the first to be pooled or hidden for another's sake."""
    cells, lookup = _pooled(labels, codes, people, most, spare), np.zeros(len(labels) + 1, int)
    for number, cell in enumerate(cells):
        lookup[list(cell.codes)] = number
    place, width = lookup[codes], max(int(classes.max()) + 1, 2)
    counts = people.counts(place * width + classes, len(cells) * width).reshape(-1, width)
    small, hidden = hidden_among(counts, None if spare is None else int(lookup[spare]))
    marked = (
        attrs.evolve(cell, is_small=bool(a), is_hidden=bool(b))
        for cell, a, b in zip(cells, small, hidden, strict=True)
    )
    return Cells(tuple(marked), place, len(labels))
