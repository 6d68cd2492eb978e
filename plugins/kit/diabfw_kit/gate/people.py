"""Counts patients, so that one patient's visits never make a crowd."""

import numpy as np

from diabfw import Bools, Floats, Ints
from diabfw_kit.frames import SMALLEST_CELL

_ROWS_OF_A_PLACE = 20


def _are_places(groups: Ints, outcome: Ints | None) -> bool:
    """Clinics and sampling units are large, and mostly hold both cases and non-cases."""
    sizes, cases = np.bincount(groups), np.bincount(groups, outcome)
    is_mixed = ((cases > 0) & (cases < sizes)) | (outcome is None)
    return bool(sizes.mean() > _ROWS_OF_A_PLACE and np.average(is_mixed, weights=sizes) > 0.5)


class People:
    """Each group of rows is one of them, unless the groups are places."""

    def __init__(self, groups: Ints, outcome: Ints | None) -> None:
        self._person: Ints | None = None
        if len(groups) and np.bincount(groups).max() > 1:
            person = np.unique(groups, return_inverse=True)[1]
            self._person = None if _are_places(person, outcome) else person

    def count(self, rows: Bools | Ints) -> int:
        if self._person is not None:
            return int(np.count_nonzero(np.bincount(self._person[rows])))
        return int(np.count_nonzero(rows)) if rows.dtype == bool else len(rows)

    def are_enough(self, rows: Bools | Ints) -> bool:
        return self.count(rows) >= SMALLEST_CELL

    def counts(self, codes: Ints, size: int) -> Ints:
        """For each of so many codes, of which each row has one."""
        if self._person is not None:
            codes = np.unique_counts(self._person * size + codes).values % size
        return np.bincount(codes, minlength=size)

    def one_row_each(self, classes: Ints | Bools) -> Ints:
        """Any one of each patient's rows in each class."""
        if self._person is None:
            return np.arange(len(classes))
        order = np.random.default_rng(0).permutation(len(classes))
        return np.sort(order[np.unique((2 * self._person + classes)[order], return_index=True)[1]])

    def vary_in(self, values: Floats) -> bool:
        """Whether enough of them differ from the usual value."""
        known = ~np.isnan(values)
        if not self.are_enough(known):
            return False
        some = values[known]
        usual = np.median(some[:: 1 + len(some) // 1000])
        return self.are_enough(known & (values != usual))

    def inner_range(self, values: Floats) -> tuple[float, float]:
        """The lowest and the highest value that enough of them reach."""

        def highest(signed: Floats) -> float:
            if self._person is not None:
                each = np.full(self._person.max() + 1, np.nan)
                np.fmax.at(each, self._person, signed)
                signed = each
            signed = signed[~np.isnan(signed)]
            return float(np.partition(signed, -SMALLEST_CELL)[-SMALLEST_CELL])

        return -highest(-values), highest(values)

    def one_dominates(self, values: Floats, rows: Ints | slice = slice(None)) -> bool:
        """Whether a mean, a variance or a correlation would give one patient's value away."""
        if np.isnan(values := values[rows]).all():
            return False
        squares = np.nan_to_num(values - np.nanmean(values)) ** 2
        squares = squares if self._person is None else np.bincount(self._person[rows], squares)
        return bool(squares.max() > squares.sum() / 2)
