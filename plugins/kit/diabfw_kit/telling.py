"""Picks the columns of a wide table that are worth a closer look."""

import numpy as np

from diabfw import Features, Floats, Ints


def most_telling(features: Features, target: Floats, weight: Floats, most: int) -> Ints:
    """Positions of those that say most of the target alone, by their levels or their halves."""
    if len(features.columns) <= most:
        return np.arange(len(features.columns))
    residuals, merits = weight * (target - np.average(target, weights=weight)), []
    for column, values in zip(features.columns, features.values.T, strict=True):
        given = values[known := ~np.isnan(values)]
        bands = given if column.levels else given > np.median(given if known.any() else 0)
        pulls, sizes = (
            np.bincount(bands.astype(int), each[known]) for each in (residuals, residuals**2)
        )
        merits.append(np.sum(pulls**2 / (sizes + 1e-9)) - np.count_nonzero(sizes))
    return np.sort(np.argsort(merits)[-most:])
