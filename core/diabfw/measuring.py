"""Turns out-of-fold predictions into metrics, fold by fold and overall."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from diabfw.data import Ints, Predictions
from diabfw.graph import Use
from diabfw.guards import blaming
from diabfw.stages import UndefinedMetricError


def _pieces(predictions: Predictions, *labels: Ints) -> list[Predictions]:
    """Runs of rows with the same labels."""
    changes = np.flatnonzero(np.any([np.diff(each) != 0 for each in labels], axis=0)) + 1
    return [predictions.take(rows) for rows in np.split(np.arange(len(labels[0])), changes)]


def _values(metric: Use, pieces: list[Predictions]) -> tuple[list[float | None], str]:
    """The metric on each piece and, where it is undefined on any, why."""
    values: list[float | None] = []
    reason = ""
    with blaming(metric):
        for piece in pieces:
            try:
                values.append(float(metric.component.value(piece)))
            except UndefinedMetricError as undefined:
                values.append(None)
                reason = str(undefined)
    return values, reason


def measure(
    metrics: Mapping[str, Use], predictions: Predictions, repeat: Ints, fold: Ints
) -> dict[str, Any]:
    """One model's `metrics` and `folds`, as results.json holds them."""
    folds, repeats = _pieces(predictions, repeat, fold), _pieces(predictions, repeat)
    overall, by_fold = {}, {}
    for name, metric in metrics.items():
        values, reason = _values(metric, folds)
        defined = [value for value in values if value is not None]
        by_fold[name] = {
            "values": values,
            "mean": float(np.mean(defined)) if defined else None,
            "sd": float(np.std(defined, ddof=1)) if len(defined) > 1 else None,
        }
        unit = "folds"
        if not metric.component.within_folds and len(repeats) < len(folds):
            unit = "repeats"
            values, reason = _values(metric, repeats)
            defined = [value for value in values if value is not None]
        found: dict[str, Any] = dict.fromkeys(("value", "low", "high"))
        if not defined:
            found["reason"] = reason
        else:
            found["value"] = float(np.mean(defined))
            if reason:
                found["note"] = (
                    f"the mean of {len(defined)} of {len(values)} {unit}; in the rest, {reason}"
                )
        overall[name] = found
    return {"metrics": overall, "folds": by_fold}
