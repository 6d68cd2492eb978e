"""Finds gaps that were filled from the row's own class. docs/audit.md gives the test."""

import math
from collections.abc import Iterator

import attrs
import numpy as np

from diabfw import Audit, Bools, Cohort, Finding, Floats
from diabfw_kit.rows import patterns

_MOST_ROWS = 20_000
_MANY_VALUES = 12
_FEWEST_FILLED = 6
_SPIKE = 2.5
_LEAST_ODDS_RATIO = 3
_LEAST_SURPRISE = 14.0  # About one in a million.


def _surprise(hits: int, count: int, rate: float) -> float:
    """Minus the log of Chernoff's bound on the chance of so many hits."""
    share = hits / count
    if share <= rate:
        return 0.0
    misses = (1 - share) * math.log((1 - share) / (1 - rate)) if share < 1 else 0
    return count * (share * math.log(share / rate) + misses)


def _spike(values: Floats, own: Bools) -> tuple[float, int, int, float] | None:
    """A value at the centre of its class that far more of that class hold than hold those beside
    it; how many of the class and of the others hold it; and how surprising that is."""
    distinct, counts = np.unique(values[own], return_counts=True)
    if len(distinct) < _MANY_VALUES:
        return None
    commonest = 1 + counts[1:-1].argmax()  # An end, such as 0, is nobody's mean.
    value, hits = float(distinct[commonest]), int(counts[commonest])
    around = counts[max(commonest - 2, 0) : commonest + 3]
    if hits < max(_FEWEST_FILLED, 0.7 * _SPIKE * (around.sum() - hits) / (len(around) - 1)):
        return None
    rest = values[own & (values != value)]
    centres = rest.mean(), np.median(rest), np.median(values[own])
    nearest = np.abs(rest - value).min()
    if min(abs(value - centre) for centre in centres) > max(0.15 * rest.std(), nearest / 2):
        return None
    at, distance = values == value, np.abs(values - value)
    reach = np.sort(distance[~at])[min(max(40, hits), int(np.sum(~at)) - 1)]
    beside = ~at & (distance <= reach)
    others = int(np.sum(at & ~own))
    usual = np.array([np.sum(side & beside) for side in (own, ~own)]) / len(set(values[beside]))
    if hits < _SPIKE * usual[0] or others > _FEWEST_FILLED + _SPIKE * usual[1]:
        return None  # Where both classes have the spike, it was filled without the outcome.
    rate = (np.sum(own & beside) + 1.5) / (np.sum(beside) + 3)
    if hits / (others + 0.5) < _LEAST_ODDS_RATIO * rate / (1 - rate):
        return None
    return value, hits, others, _surprise(hits, int(at.sum()), rate)


def _at_the_centres(values: Floats, is_case: Bools) -> str:
    classes = {"cases": is_case, "non-cases": ~is_case}
    spikes = {noun: found for noun, own in classes.items() if (found := _spike(values, own))}
    if sum(surprise for *_, surprise in spikes.values()) < _LEAST_SURPRISE:
        return ""
    held = " and ".join(
        f"{value:g} in {hits:,} {noun} ({others:,} other rows)"
        for noun, (value, hits, others, _) in spikes.items()
    )
    return f"{held}, at the centre of that class"


def _off_the_grid(values: Floats, is_case: Bools) -> str:
    """Means by class and by other things are many, but keep digits that no real value has."""
    each = (np.abs(values - values.round(digits)) > 1e-6 for digits in range(4))
    odd = next((rows for rows in each if np.count_nonzero(rows) < len(values) / 2), None)
    if odd is None or odd.sum() < _FEWEST_FILLED:
        return ""
    _, level, counts = np.unique(values[odd], return_inverse=True, return_counts=True)
    cases, share = np.bincount(level, is_case[odd])[counts > 1], is_case[odd].mean()
    counts = counts[counts > 1]
    is_pure = (cases == 0) | (cases == counts)
    by_chance = (share**counts + (1 - share) ** counts)[is_pure].clip(1e-300)
    if not 0 < share < 1 or is_pure.sum() < 0.95 * len(counts):
        return ""
    if -np.log(by_chance).sum() < _LEAST_SURPRISE:
        return ""
    return (
        f"{is_pure.sum():,} values with extra decimals, in {counts[is_pure].sum():,} rows, each "
        "in one class alone"
    )


@attrs.frozen
class FilledByOutcome(Audit):
    """Stops at a column whose gaps were filled with the mean or the median of the row's class."""

    def examine(self, cohort: Cohort) -> Iterator[Finding]:
        rows = np.sort(np.unique(cohort.groups, return_index=True)[1])  # Copies are no evidence.
        rows = rows[:: 1 + len(rows) // _MOST_ROWS]
        rows = rows[np.unique(patterns(cohort.predictors.values[rows]), return_index=True)[1]]
        sample = np.asfortranarray(cohort.predictors.values[rows])
        is_case = cohort.outcome[rows] == 1
        for column, values in zip(cohort.predictors.columns, sample.T, strict=True):
            if column.kind != "number":
                continue
            known = ~np.isnan(values)
            given = values[known], is_case[known]
            if evidence := _at_the_centres(*given) or _off_the_grid(*given):
                message = (
                    f"Among {len(rows):,} patients, {column.name!r} holds {evidence}. So its gaps "
                    "seem filled from the row's own outcome. Use the original table, with its gaps."
                )
                yield Finding("filled-by-outcome", message, column.name, stops=True)
