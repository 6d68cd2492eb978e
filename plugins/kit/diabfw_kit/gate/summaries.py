"""What figures show in place of a dot for each patient."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from diabfw import Estimate, Floats
from diabfw_kit.frames import SMALLEST_CELL

FEWEST_FOR_A_MEAN, FEWEST_FOR_QUARTILES = 2 * SMALLEST_CELL, 4 * SMALLEST_CELL
THIRDS = ("low value, or no", "middle", "high value, or yes", "missing or unordered")


def round_step(size: float) -> float:
    """The least of 1, 2, 5, 10 and so on that is at least this."""
    power = 10.0 ** math.floor(math.log10(size))
    return next(step for step in (power, 2 * power, 5 * power, 10 * power) if step >= size)


def wide_enough(bins: int, is_enough: Callable[[int, int], bool]) -> list[int]:
    """The edges that are left, by number, once each bin with too few has joined a neighbour."""
    edges = [0]
    for edge in range(1, bins + 1):
        if is_enough(edges[-1], edge):
            edges.append(edge)
    return [*edges[:-1], bins] if edges[1:] else []


def effects_by_third(effects: Floats, ranks: Floats) -> Iterator[dict[str, object]]:
    """One variable's SHAP values, by where its value ranks from 0 to 1."""
    thirds = np.where(np.isnan(ranks), 3, np.digitize(ranks, [0.35, 0.65]))
    for third, label in enumerate(THIRDS):
        if len(own := effects[thirds == third]) >= FEWEST_FOR_A_MEAN:
            quartiles = (
                np.quantile(own, [0.25, 0.75]) if len(own) >= FEWEST_FOR_QUARTILES else [np.nan] * 2
            )
            figures = (own.mean(), *quartiles, np.abs(effects).mean())
            keys = ("mean", "q1", "q3", "mean_absolute")
            yield {"values": label, **dict(zip(keys, figures, strict=True))}


def cloud(points: Floats) -> Iterator[dict[str, object]]:
    """The mean and the covariance of points in a plane."""
    if len(points) >= FEWEST_FOR_A_MEAN:
        figures = (len(points), *points.mean(axis=0), *np.cov(points.T)[np.triu_indices(2)])
        keys = ("points", "pc1", "pc2", "variance1", "covariance", "variance2")
        yield dict(zip(keys, figures, strict=True))


def coarse(found: Estimate) -> Estimate:
    """For a group whose cases are withheld: an AUC's further digits would give their number."""
    figures = (found.value, found.low, found.high)
    value, low, high = (None if each is None else round(each, 2) for each in figures)
    return Estimate(value, low, high)
