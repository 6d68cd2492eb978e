"""Each row's most alike others, at a cost that a table's size does not raise."""

import numpy as np

from diabfw import Cohort, Features, Floats, Ints
from diabfw_kit.likeness import PAIRS_AT_ONCE, best_of, telling_columns


def innocent_columns(cohort: Cohort) -> list[int]:
    """The telling columns but for any that give the outcome away, which bend every distance."""
    leaking, names = (
        {each.column for each in cohort.findings if each.stops},
        cohort.predictors.names,
    )
    return [n for n in telling_columns(cohort.predictors) if names[n] not in leaking]


def neighbourhood(features: Features, rows: Ints, columns: list[int], most: int) -> Ints:
    """At most so many of these rows, from one region, so that each keeps its near neighbours.

    A random sample would part nearly every pair of copies in a large table.
    """
    random = np.random.default_rng(0)
    for position in columns * 8:
        if len(rows) <= most:
            break
        values = features.values[:, position][rows]
        if len(known := values[:: 1 + len(values) // 999]) and not np.isnan(known).all():
            is_low = values < np.nanmedian(known)
            if 0.25 < is_low.mean() < 0.75:
                rows = rows.compress(is_low ^ (random.random() < 0.5))
    return rows[:most]


def nearest(values: Floats, asked: Ints, groups: Ints, count: int) -> Ints:
    """For each asked row, the nearest rows outside its group."""
    values = np.ascontiguousarray(values, np.float32)
    halves, found = np.sum(values**2, axis=1) / 2, []
    for rows in np.array_split(asked, 1 + len(asked) * len(values) // (16 * PAIRS_AT_ONCE)):
        likeness = values[rows] @ values.T - halves
        likeness[groups[rows, None] == groups] = -np.inf
        found.append(best_of(likeness, count)[0])
    return np.vstack(found)


def spread_out(count: int, most: int) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(count)[:most])
