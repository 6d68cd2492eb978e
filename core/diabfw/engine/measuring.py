"""Turns out-of-fold predictions into metrics with intervals, fold by fold and overall."""

import numpy as np

import diabfw.registry as registry
from diabfw.contracts.data import Layout, Predictions
from diabfw.contracts.figures import ByFold, Estimate
from diabfw.contracts.observers import Metric, UndefinedMetricError
from diabfw.engine.guards import blaming
from diabfw.recipe.graph import Use

_FEWEST_ROWS = 5


def _counted(predictions: Predictions) -> Predictions:
    if not predictions.weight.any():
        raise UndefinedMetricError("no row's outcome is known")
    return predictions if predictions.weight.all() else predictions.take(predictions.weight > 0)


def _values(
    metric: Metric, predictions: Predictions, runs: list[slice]
) -> tuple[list[float | None], str]:
    """The metric on each run of rows and, where it is undefined on any, why."""
    values: list[float | None] = []
    reason = ""
    for rows in runs:
        try:
            values.append(float(metric.value(_counted(predictions.take(rows)))))
        except UndefinedMetricError as undefined:
            values.append(None)
            reason = str(undefined)
    return values, reason


def estimate(
    metric: Metric, predictions: Predictions, layout: Layout, *, pooled: bool = False
) -> Estimate:
    """A metric with its interval, as a run reports it. `pooled` ignores `Metric.within_folds`."""
    if predictions.weight.any() and not predictions.weight.all():
        predictions, layout = _counted(predictions), layout.take(predictions.weight > 0)
    by_fold = metric.within_folds and not pooled
    every = layout.runs(by_fold=by_fold)
    runs = layout.folds_to_average(predictions.outcome) if by_fold else every
    values, reason = _values(metric, predictions, runs)
    reason = reason or "there are under five cases or non-cases" * (len(runs) < len(every))
    parts = [rows for rows, value in zip(runs, values, strict=True) if value is not None]
    if not parts:
        return Estimate(None, None, None, reason)
    repeats = layout.runs(by_fold=False)
    if np.count_nonzero(counted := metric.counted(predictions)) < _FEWEST_ROWS * len(repeats):
        noun = "cases" if (counted == (predictions.outcome == 1)).all() else "rows"
        return Estimate(None, None, None, f"it would rest on under five {noun}")
    value = float(np.mean([value for value in values if value is not None]))
    bounds = registry.manager().hook.diabfw_interval(
        metric=metric, predictions=predictions, layout=layout, parts=parts, value=value
    )
    low, high = map(float, bounds) if bounds else (None, None)
    unit = "folds" if by_fold else "repeats"
    note = reason and f"the mean of {len(parts)} of {len(every)} {unit}; in the rest, {reason}"
    return Estimate(value, low, high, note=note)


def measure(use: Use, predictions: Predictions, layout: Layout) -> tuple[Estimate, ByFold]:
    with blaming(use):
        overall = estimate(use.component, predictions, layout)
        values, _ = _values(use.component, predictions, folds := layout.runs(by_fold=True))
    averaged = set(layout.folds_to_average(predictions.outcome))
    values = [v if rows in averaged else None for rows, v in zip(folds, values, strict=True)]
    defined = [value for value in values if value is not None]
    mean = float(np.mean(defined)) if defined else None
    sd = float(np.std(defined, ddof=1)) if len(defined) > 1 else None
    return overall, ByFold(tuple(values), mean, sd)
