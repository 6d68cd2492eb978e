"""How surprisingly two rows agree, as one patient's would."""

from typing import Self

import attrs
import numpy as np

from diabfw import Features, Floats, Ints
from diabfw_kit.rows import rank_scale

MOST_COLUMNS = 32
PAIRS_AT_ONCE = 2**16


def telling_columns(features: Features, most: int = MOST_COLUMNS) -> list[int]:
    """The columns that best tell rows apart."""
    ordered = np.sort(features.values[:: 1 + len(features) // 500].T, axis=1)
    starts = np.c_[np.ones(len(ordered), bool), ordered[:, 1:] != ordered[:, :-1]]
    runs = starts.cumsum().reshape(ordered.shape)
    known = ~np.isnan(ordered)
    tied = np.bincount(runs.ravel())[runs] / known.sum(axis=1, keepdims=True).clip(1)
    surprise = -np.sum(np.log(tied), axis=1, where=known)
    return sorted(n for n in np.argsort(-surprise, kind="stable")[:most].tolist() if surprise[n])


def best_of(likeness: Floats, count: int) -> tuple[Ints, Floats]:
    chosen = np.argpartition(-likeness, count - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(likeness, chosen, 1), axis=1, kind="stable")
    chosen = np.take_along_axis(chosen, order, 1)
    return chosen, np.take_along_axis(likeness, chosen, 1)


@attrs.frozen(eq=False)
class Likeness:
    """The surprise is minus the log of the chance that a stranger is as close, over all columns."""

    places: Floats
    tied: Floats
    among: int
    """The first so many rows may be matches."""

    @classmethod
    def of(cls, features: Features, among: int | None = None) -> Self:
        places, tied = (each.T for each in rank_scale(features.values))
        for place, column, values in zip(places, features.columns, features.values.T, strict=True):
            place[:] = values if column.kind == "category" else 2 * place
        return cls(places, tied, among or len(features))

    def between(self, first: Ints, second: Ints) -> Floats:
        shape = np.broadcast_shapes(first.shape, second.shape)
        surprise, chance, part = np.zeros((3, *shape), np.float32)
        for block in np.array_split(np.arange(len(self.places)), 1 + len(self.places) // 7):
            chance[:] = 1  # Seven chances multiply without underflow, and spare six logarithms.
            for column in block:
                place, share = self.places[column], self.tied[column]
                np.abs(np.subtract(place[first], place[second], out=part), out=part)
                part += share[first]
                chance *= np.fmin(part, 1, out=part)
            surprise -= np.log(chance.clip(1e-37))
        return np.asarray(surprise)

    def matches(self, asked: Ints, count: int, groups: Ints | None = None) -> tuple[Ints, Floats]:
        """For each asked row, the rows outside its group that agree with it most surprisingly."""
        others, found = np.arange(self.among), []
        groups = np.arange(self.places.shape[1]) if groups is None else groups
        parts = min(len(asked), 1 + len(asked) * self.among // PAIRS_AT_ONCE)
        for rows in np.array_split(asked, parts):
            surprise = self.between(rows[:, None], others)
            surprise[groups[rows, None] == groups[: self.among]] = 0
            found.append(best_of(surprise, count))
        return np.vstack([each[0] for each in found]), np.vstack([each[1] for each in found])
