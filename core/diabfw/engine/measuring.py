"""Turns out-of-fold predictions into metrics with intervals, fold by fold and overall."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from diabfw.contracts.data import Ints, Predictions
from diabfw.contracts.stages import Metric, UndefinedMetricError
from diabfw.engine.guards import blaming
from diabfw.engine.partition import groups_in_rarer_class
from diabfw.intervals import across_folds, influence, interval, student, variance
from diabfw.recipe.graph import Use


@attrs.frozen(eq=False)
class Layout:
    """Where each scored row belongs. Rows of one fold, and folds of one repeat, are together."""

    repeat: Ints
    fold: Ints
    groups: Ints
    """Numbered from 0."""

    def take(self, rows: Ints) -> "Layout":
        return Layout(self.repeat[rows], self.fold[rows], self.groups[rows])

    def runs(self, *, by_fold: bool) -> list[slice]:
        changes = (np.diff(self.repeat) != 0) | (by_fold & (np.diff(self.fold) != 0))
        edges = [0, *(np.flatnonzero(changes) + 1).tolist(), len(self.repeat)]
        return list(map(slice, edges, edges[1:]))


def _values(
    metric: Metric, predictions: Predictions, runs: list[slice]
) -> tuple[list[float | None], str]:
    """The metric on each run of rows and, where it is undefined on any, why."""
    values: list[float | None] = []
    reason = ""
    for rows in runs:
        try:
            values.append(float(metric.value(predictions.take(rows))))
        except UndefinedMetricError as undefined:
            values.append(None)
            reason = str(undefined)
    return values, reason


def estimate(
    metric: Metric, predictions: Predictions, layout: Layout, *, pooled: bool = False
) -> dict[str, Any]:
    """`value`, `low` and `high`. `pooled` pools each repeat's rows, whatever the metric."""
    by_fold = metric.within_folds and not pooled
    runs = layout.runs(by_fold=by_fold)
    values, reason = _values(metric, predictions, runs)
    defined = [(rows, value) for rows, value in zip(runs, values, strict=True) if value is not None]
    if not defined:
        return {"value": None, "low": None, "high": None, "reason": reason}
    value = float(np.mean([value for _, value in defined]))

    # Repeats score the same patients again, so their variances are averaged, not divided.
    spreads, counted = [], []
    for repeat in layout.runs(by_fold=False):
        if inside := [rows for rows, _ in defined if repeat.start <= rows.start < repeat.stop]:
            parts = [
                influence(metric, predictions.take(rows), layout.groups[rows]) for rows in inside
            ]
            groups = np.concatenate([layout.groups[rows] for rows in inside])
            spread, quantile = variance(np.concatenate(parts) / len(inside), groups)
            is_one_split = layout.fold[repeat.start] == layout.fold[repeat.stop - 1]
            if is_one_split and metric.within_folds:
                # A ranking's variance is estimated mostly from the rarer class.
                quantile = max(
                    quantile, student(groups_in_rarer_class(predictions.outcome[repeat], groups))
                )
            spreads.append(spread if is_one_split else across_folds(spread, value, metric.chance))
            counted.append(
                np.count_nonzero(
                    np.bincount(layout.groups[repeat][metric.counted(predictions.take(repeat))])
                )
            )
    found: dict[str, Any] = {"value": value, "low": None, "high": None}
    if math.isfinite(spread := float(np.mean(spreads))):
        found["low"], found["high"] = interval(
            value, spread, quantile, metric.limits, int(np.mean(counted))
        )
    if reason:
        unit = "folds" if by_fold else "repeats"
        found["note"] = f"the mean of {len(defined)} of {len(values)} {unit}; in the rest, {reason}"
    return found


def measure(metrics: Mapping[str, Use], predictions: Predictions, layout: Layout) -> dict[str, Any]:
    """One model's `metrics` and `folds`, as results.json holds them."""
    overall, by_fold = {}, {}
    for name, use in metrics.items():
        with blaming(use):
            overall[name] = estimate(use.component, predictions, layout)
            values, _ = _values(use.component, predictions, layout.runs(by_fold=True))
        defined = [value for value in values if value is not None]
        by_fold[name] = {
            "values": values,
            "mean": float(np.mean(defined)) if defined else None,
            "sd": float(np.std(defined, ddof=1)) if len(defined) > 1 else None,
        }
    return {"metrics": overall, "folds": by_fold}
