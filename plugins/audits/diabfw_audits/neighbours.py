"""Each row's most alike others, at a cost that a table's size does not raise."""

import numpy as np

from diabfw import Cohort, Features, Floats, Ints
from diabfw_kit.rows import rank_scale

MOST_COLUMNS = 32
_PAIRS_AT_ONCE = 2**16


def telling_columns(features: Features, most: int = MOST_COLUMNS) -> list[int]:
    """The columns that best tell rows apart."""
    ordered = np.sort(features.values[:: 1 + len(features) // 500].T, axis=1)
    starts = np.c_[np.ones(len(ordered), bool), ordered[:, 1:] != ordered[:, :-1]]
    runs = starts.cumsum().reshape(ordered.shape)
    known = ~np.isnan(ordered)
    tied = np.bincount(runs.ravel())[runs] / known.sum(axis=1, keepdims=True).clip(1)
    surprise = -np.sum(np.log(tied), axis=1, where=known)
    return sorted(n for n in np.argsort(-surprise, kind="stable")[:most].tolist() if surprise[n])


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


def _best(likeness: Floats, count: int) -> tuple[Ints, Floats]:
    chosen = np.argpartition(-likeness, count - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(likeness, chosen, 1), axis=1, kind="stable")
    chosen = np.take_along_axis(chosen, order, 1)
    return chosen, np.take_along_axis(likeness, chosen, 1)


def least_likely_matches(features: Features, asked: Ints, count: int) -> tuple[Ints, Floats]:
    """For each asked row, the others that agree with it most surprisingly, and by how much.

    The surprise is minus the log of the chance that a stranger is as close, summed over columns.
    """
    middle, tied = (each.T for each in rank_scale(features.values))
    for place, column, values in zip(middle, features.columns, features.values.T, strict=True):
        place[:] = values if column.kind == "category" else 2 * place
    found = []
    for rows in np.array_split(asked, 1 + len(asked) * len(features) // _PAIRS_AT_ONCE):
        surprise, chance, part = np.zeros((3, len(rows), len(features)), np.float32)
        for block in np.array_split(np.arange(len(middle)), 1 + len(middle) // 7):
            chance[:] = 1  # Seven chances multiply without underflow, and spare six logarithms.
            for place, share in zip(middle[block], tied[block], strict=True):
                np.abs(np.subtract(place[rows, None], place, out=part), out=part)
                part += share[rows, None]
                chance *= np.fmin(part, 1, out=part)
            surprise -= np.log(chance)
        surprise[np.arange(len(rows)), rows] = 0
        found.append(_best(surprise, count))
    return np.vstack([each[0] for each in found]), np.vstack([each[1] for each in found])


def nearest(values: Floats, asked: Ints, groups: Ints, count: int) -> Ints:
    """For each asked row, the nearest rows outside its group."""
    values = np.ascontiguousarray(values, np.float32)
    halves, found = np.sum(values**2, axis=1) / 2, []
    for rows in np.array_split(asked, 1 + len(asked) * len(values) // (16 * _PAIRS_AT_ONCE)):
        likeness = values[rows] @ values.T - halves
        likeness[groups[rows, None] == groups] = -np.inf
        found.append(_best(likeness, count)[0])
    return np.vstack(found)


def spread_out(count: int, most: int) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(count)[:most])
