"""95% intervals from each row's influence on a metric. docs/statistics.md gives the method."""

import contextlib
import math
from collections.abc import Sequence

import numpy as np

from diabfw import Floats, Ints, Layout, Metric, Predictions, UndefinedMetricError
from diabfw_kit.normal import Z_95
from diabfw_kit.rows import count_distinct

_JACKKNIFE_BLOCKS = 50


def influence(metric: Metric, predictions: Predictions, groups: Ints) -> Floats:
    given = metric.influence(predictions)
    if given is not None:
        return given
    order = np.unique(groups, return_inverse=True)[1]
    blocks = np.random.default_rng(0).permutation(order.max() + 1)[order] % _JACKKNIFE_BLOCKS
    whole, found = metric.value(predictions), np.zeros(len(groups))
    for block in np.unique(blocks):
        inside = np.flatnonzero(blocks == block)
        if len(inside) < len(groups):
            with contextlib.suppress(UndefinedMetricError):
                # One row carries its block's whole effect, so that the squares add up.
                change = whole - metric.value(predictions.take(blocks != block))
                found[inside[0]] = change * math.sqrt(1 - len(inside) / len(groups))
    return found


def variance(influences: Floats, groups: Ints) -> tuple[float, float]:
    """The variance, with each group as one observation, and the quantile that goes with it."""
    sizes = np.bincount(groups)
    total = float(np.sum(np.bincount(groups, influences) ** 2))
    count = int(np.count_nonzero(sizes))
    if sizes.max() == 1 or count > 2000:
        return total, Z_95
    if count < 2:
        return math.inf, Z_95
    return total * count / (count - 1), student(count)


def student(observations: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(observations - 1, 1), 0.975))


def across_folds(variance: float, value: float, chance: float | None) -> float:
    """Folds train on each other's test rows, so their errors agree more than independent ones
    would.

    With no signal that about doubles the variance, and the effect fades as the signal grows clear.
    The constants come from simulation; benchmarks/interval_coverage.py checks them on other seeds.
    """
    if chance is None or not 0 < variance < math.inf:
        return 1.3 * variance
    return variance * (1.3 + 1.2 / (1 + (value - chance) ** 2 / variance / 64))


def interval(
    value: float, variance: float, quantile: float, limits: tuple[float, float], counted: int
) -> tuple[float, float]:
    """Wilson's interval at the effective number of rows; on a log or plain scale if unbounded."""
    low, high = limits
    margin = quantile * math.sqrt(variance)
    if math.isinf(low):
        return value - margin, value + margin
    if math.isinf(high):
        factor = math.exp(min(margin / (value - low), 50)) if value > low else 1
        return low + (value - low) / factor, low + (value - low) * factor
    span = high - low
    share = min(max((value - low) / span, 0), 1)
    at_limit = share * (1 - share) < 1e-12
    pull = (
        quantile**2 / max(counted, 1) if at_limit else (margin / span) ** 2 / (share * (1 - share))
    )
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return min(value, low + span * max(centre - half, 0)), max(
        value, low + span * min(centre + half, 1)
    )


def interval_of(
    metric: Metric, predictions: Predictions, layout: Layout, parts: Sequence[slice], value: float
) -> tuple[float, float] | None:
    # Repeats score the same patients again, so their variances are averaged, not divided.
    spreads, counted = [], []
    for repeat in layout.runs(by_fold=False):
        inside = [rows for rows in parts if repeat.start <= rows.start < repeat.stop]
        if not inside:
            continue
        pulls = [influence(metric, predictions.take(rows), layout.groups[rows]) for rows in inside]
        groups = np.concatenate([layout.groups[rows] for rows in inside])
        spread, quantile = variance(np.concatenate(pulls) / len(inside), groups)
        is_one_split = layout.fold[repeat.start] == layout.fold[repeat.stop - 1]
        if is_one_split and metric.within_folds:
            # A ranking's variance is estimated mostly from the rarer class.
            outcome = predictions.outcome[repeat]
            rarer = min(count_distinct(groups[outcome == label]) for label in (0, 1))
            quantile = max(quantile, student(rarer))
        spreads.append(spread if is_one_split else across_folds(spread, value, metric.chance))
        patients = layout.groups[repeat][metric.counted(predictions.take(repeat))]
        counted.append(np.count_nonzero(np.bincount(patients)))
    if not math.isfinite(spread := float(np.mean(spreads))):
        return None
    return interval(value, spread, quantile, metric.limits, int(np.mean(counted)))
