"""95% intervals from each row's influence on a metric. docs/statistics.md gives the method."""

import contextlib
import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from diabfw import Floats, Ints, Layout, Metric, Predictions, UndefinedMetricError
from diabfw_kit.rows import count_distinct
from diabfw_kit.variance import Spread, across_sites, spread_of

_JACKKNIFE_BLOCKS = 50
_LEAST_WIDENING = 1.3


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


def _widening(metric: Metric, value: float, variance: float) -> float:
    """Folds train on each other's test rows, so their errors agree more than independent ones
    would.

    The effect fades as the signal grows clear. The constants come from simulation;
    benchmarks/interval_coverage.py checks them on other tables.
    """
    if metric.chance is None or not 0 < variance < math.inf:
        return 1.4
    clarity = (value - metric.chance) ** 2 / variance
    return (
        1.3 + 0.9 / (1 + clarity / 9)
        if metric.within_folds
        else _LEAST_WIDENING + 1 / (1 + clarity / 36)
    )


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


def influences_on_mean(
    metric: Metric, predictions: Predictions, layout: Layout, parts: Sequence[slice]
) -> Floats:
    """On the metric's mean over these parts. A row outside them has none."""
    pulls = np.zeros(len(layout.groups))
    for rows in parts:
        pulls[rows] = influence(metric, predictions.take(rows), layout.groups[rows]) / len(parts)
    return pulls


def has_folds(layout: Layout) -> bool:
    """For the rows of one repeat."""
    return bool(layout.fold[0] != layout.fold[-1])


def widened(
    found: Spread,
    factor: float,
    pulls: Floats,
    values: Sequence[float],
    weight: Floats,
    layout: Layout,
) -> Spread:
    """For one repeat with several folds. `values` are those of the parts that were averaged."""
    variance = factor * found.variance
    if len(values) == 1:  # The folds' own models may differ by more than their rows show.
        totals = np.add.reduceat(pulls, [rows.start for rows in layout.runs(by_fold=True)])
        variance = max(variance, _LEAST_WIDENING * len(totals) * float(np.var(totals, ddof=1)))
    within, between = attrs.evolve(found, variance=variance), None
    if layout.by_site and len(values) > 1:
        between = Spread(float(np.var(values, ddof=1)) / len(values), len(values) - 1)
    elif layout.by_site:
        between = across_sites(pulls, layout.fold, weight)
    # A few sites may agree by chance more closely than their patients can show.
    return between if between and between.margin > within.margin else within


def by_repeat(layout: Layout, parts: Sequence[slice]) -> Iterator[tuple[slice, list[slice]]]:
    """Each repeat's rows, and the parts inside it, counted from its start."""
    for repeat in layout.runs(by_fold=False):
        own = (rows for rows in parts if repeat.start <= rows.start < repeat.stop)
        if inside := [slice(rows.start - repeat.start, rows.stop - repeat.start) for rows in own]:
            yield repeat, inside


def over_repeats(spreads: Sequence[Spread]) -> Spread:
    """They score the same patients again, so their variances are averaged, not divided."""
    return Spread(float(np.mean([each.variance for each in spreads])), spreads[-1].freedom)


def _spread(
    metric: Metric, made: Predictions, layout: Layout, parts: Sequence[slice], value: float
) -> Spread:
    """For the rows of one repeat."""
    pulls = influences_on_mean(metric, made, layout, parts)
    found = spread_of(pulls, layout)
    if has_folds(layout):
        values = [
            metric.value(made.take(rows)) if layout.by_site and parts[1:] else value
            for rows in parts
        ]
        return widened(
            found, _widening(metric, value, found.variance), pulls, values, made.weight, layout
        )
    if metric.within_folds:  # A ranking's variance is estimated mostly from the rarer class.
        rarer = min(count_distinct(layout.groups[made.outcome == label]) for label in (0, 1))
        return attrs.evolve(found, freedom=min(found.freedom, rarer - 1))
    return found


def interval_of(
    metric: Metric, predictions: Predictions, layout: Layout, parts: Sequence[slice], value: float
) -> tuple[float, float] | None:
    spreads, counted = [], []
    for repeat, inside in by_repeat(layout, parts):
        made, places = predictions.take(repeat), layout.take(repeat)
        spreads.append(_spread(metric, made, places, inside, value))
        counted.append(np.count_nonzero(np.bincount(places.groups[metric.counted(made)])))
    if not math.isfinite((found := over_repeats(spreads)).variance) or max(counted) < 2:
        return None
    rest = found.variance, found.quantile, metric.limits, int(np.mean(counted))
    low, high = interval(value, *rest)
    # Wilson's limit never reaches 0, though only one fold's model may have said yes.
    if has_folds(places) and not metric.within_folds and math.isfinite(sum(metric.limits)):
        ends = np.clip([value - found.margin, value + found.margin], *metric.limits)
        low, high = min(low, float(ends[0])), max(high, float(ends[1]))
    # Cross-validation pushes a model that has found nothing to below chance, where it truly is not.
    if has_folds(places) and metric.chance is not None and value < metric.chance:
        high = interval(metric.chance, *rest)[1]
    return low, high
