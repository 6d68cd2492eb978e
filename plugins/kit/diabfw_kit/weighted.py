"""Summaries of weighted values. A weight of 2 gives what the value given twice would."""

from collections.abc import Mapping

import numpy as np

from diabfw import Bools, Floats, Ints, Layout, Predictions, relative_weights


def of_rows(weight: Floats | None, rows: Ints | Bools | slice) -> Floats | None:
    return None if weight is None else weight[rows]


def present(values: Floats, weight: Floats | None) -> tuple[Floats, Floats | None]:
    """The values that are not missing, and their weights."""
    values = np.ascontiguousarray(values, dtype=float)
    known = ~np.isnan(values)
    return values[known], of_rows(weight, known)


def quantiles(values: Floats, shares: Floats | list[float], weight: Floats | None) -> Floats:
    if weight is None:
        return np.asarray(np.quantile(values, shares))
    order = np.argsort(values)
    ends = relative_weights(weight)[order].cumsum()
    places = np.asarray(shares) * (ends[-1] - 1)
    below, above = (
        values[order[np.searchsorted(ends, each + 0.5).clip(max=len(ends) - 1)]]
        for each in (np.floor(places), np.ceil(places))
    )
    return np.asarray(below + places % 1 * (above - below))


def column_quantiles(values: Floats, shares: Floats, weight: Floats | None) -> Floats:
    """A row of them for each column."""
    if weight is None:  # One sort costs far less than `np.quantile`'s selection of each.
        ordered, places = np.sort(values.T), shares * (len(values) - 1)
        below, above = (ordered[:, end(places).astype(int)] for end in (np.floor, np.ceil))
        return np.asarray(below + places % 1 * (above - below))
    return np.array([quantiles(column, shares, weight) for column in values.T])


def median(values: Floats, weight: Floats | None) -> float:
    return float(np.median(values) if weight is None else quantiles(values, [0.5], weight)[0])


def commonest(values: Floats, weight: Floats | None) -> float:
    distinct, place = np.unique(values, return_inverse=True)
    return float(distinct[np.bincount(place, weight).argmax()])


def variances(values: Floats, weight: Floats | None) -> Floats:
    """Of each column, about its own mean."""
    if weight is None:
        return np.asarray(values.var(axis=0))
    return np.asarray(weight @ (values - weight @ values / weight.sum()) ** 2 / weight.sum())


def correlations(values: Floats, weight: Floats | None) -> Floats:
    """Pearson's, between columns without gaps; 0 for a constant one."""
    covariances = np.atleast_2d(np.cov(values, rowvar=False, ddof=0, aweights=weight))
    spreads = np.sqrt(np.diag(covariances))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.nan_to_num(covariances / np.outer(spreads, spreads)).clip(-1, 1))


def with_known_outcomes(
    models: Mapping[str, Predictions], layout: Layout
) -> tuple[dict[str, Predictions], Layout]:
    """Without the rows that have no weight, as those censored before the horizon."""
    rows = next(iter(models.values())).weight > 0
    if rows.all():
        return dict(models), layout
    return {name: each.take(rows) for name, each in models.items()}, layout.take(rows)


def effective(weight: Floats) -> Floats:
    """Scaled to as many rows as they are worth, by Kish's rule. Whole weights are so many rows."""
    return weight * float(weight.sum() / (weight @ weight)) if (weight % 1).any() else weight
