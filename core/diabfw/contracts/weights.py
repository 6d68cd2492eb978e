"""Why rows count unequally: a survey's design, and follow-up that ends early."""

import attrs
import numpy as np
from numpy.typing import NDArray

from diabfw.contracts.arrays import Bools, Floats, Ints, read_only, taken

_LARGEST_COUNT = 100


def relative_weights(weight: Floats) -> Floats:
    """Weights as every stage gets them, so that their scale changes nothing.

    Whole multiples of the smallest, up to 100, count as so many rows. Any others average 1.

    >>> diabfw.relative_weights(np.array([500.0, 1000, 0])).tolist()
    [1.0, 2.0, 0.0]
    """
    weight = np.asarray(weight, dtype=float)
    if not len(counted := weight[weight > 0]):
        return weight
    multiples = weight / counted.min()
    if (
        multiples.max() < _LARGEST_COUNT + 0.5
        and np.abs(multiples - multiples.round()).max() < 1e-9
    ):
        return np.asarray(multiples.round())
    # A booster would turn a difference in the last digit into other trees.
    return np.asarray((weight / counted.mean()).astype(np.float32), dtype=float)


def optional_weights(weight: Floats | None) -> Floats | None:
    return None if weight is None else read_only(relative_weights(weight))


@attrs.frozen(eq=False)
class FollowUp:
    """How long each row was followed, in years, for the risk within `horizon` years."""

    time: Floats = attrs.field(converter=read_only)
    ended: Ints = attrs.field(converter=read_only)
    """0 where it was censored, 1 where it became a case, and 2 for a competing event."""
    horizon: float
    independent: bool = False
    """Whether censoring is taken to have nothing to do with the predictors."""
    setting: NDArray[np.str_] | None = None
    """The runner's name for each row's site or period, whose censoring has a course of its own."""
    weight: Floats | None = None
    """The runner's censoring weights: 0 for a row that was censored before the horizon."""

    def __getitem__(self, rows: Ints | Bools | slice) -> FollowUp:
        by_row = ("time", "ended", "setting", "weight")
        return attrs.evolve(self, **{name: taken(getattr(self, name), rows) for name in by_row})

    @property
    def outcome(self) -> Ints:
        """1 for a case by the horizon."""
        return np.asarray((self.ended == 1) & (self.time <= self.horizon), dtype=np.int64)

    @property
    def is_known(self) -> Bools:
        """Whether its outcome by the horizon is known."""
        return np.asarray((self.ended != 0) | (self.time >= self.horizon))


def product(weight: Floats | None, follow_up: FollowUp | None) -> Floats | None:
    """Of the sampling and the censoring weights."""
    if follow_up is None:
        return weight
    if follow_up.weight is None:
        raise ValueError("these rows have no censoring weights yet")
    return follow_up.weight if weight is None else weight * follow_up.weight


@attrs.frozen(eq=False)
class Design:
    """How a survey's rows were sampled. Its intervals are then design-based."""

    strata: Ints
    """Each row's stratum, numbered from 0."""
    sizes: Ints
    """The sampling units of each stratum in the whole design, eligible or not."""
    units: Ints | None = None
    """Each row's sampling unit, numbered from 0 across strata; None where it is the patient."""

    def __getitem__(self, rows: Ints | Bools | slice) -> Design:
        return Design(self.strata[rows], self.sizes, taken(self.units, rows))

    def together(self, groups: Ints) -> Ints:
        """Groups that divide neither a sampling unit nor one of these."""
        if self.units is None:
            return groups
        patients, labels = np.unique(groups, return_inverse=True)[1], self.units
        while True:
            before = labels
            for linked in (patients, self.units):
                lowest = np.full(linked.max() + 1, labels.max())
                np.minimum.at(lowest, linked, labels)
                labels = lowest[linked]
            if np.array_equal(before, labels):
                return labels
