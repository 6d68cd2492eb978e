"""What comes of acting on a model's risks, from several thresholds."""

from collections.abc import Sequence

import attrs
import numpy as np

import diabfw
from diabfw import Estimate, Floats, Layout, Predictions
from diabfw_analyses.characteristics import Rows
from diabfw_kit.frames import cells_of


def net_benefit(predictions: Predictions, thresholds: Floats) -> Floats:
    """Of treating those at or above each risk (Vickers and Elkin 2006), in true positives a
    patient."""
    passed = np.searchsorted(thresholds, predictions.risk, "right")
    false, true = (
        np.bincount(
            passed, predictions.weight * (predictions.outcome == label), len(thresholds) + 1
        )[:0:-1].cumsum()[::-1]
        for label in (0, 1)
    )
    return np.asarray((true - false * thresholds / (1 - thresholds)) / predictions.weight.sum())


def benefit_at(threshold: float, predictions: Predictions, layout: Layout) -> Estimate:
    metric = diabfw.component(diabfw.Metric, "net_benefit", threshold=float(threshold))
    return diabfw.estimate(metric, predictions, layout)


def of_acting_on_all(share: float, thresholds: Floats) -> Floats:
    return share - (1 - share) * thresholds / (1 - thresholds)


def at_thresholds(predictions: Predictions, layout: Layout, thresholds: Sequence[float]) -> Rows:
    share = float(np.average(predictions.outcome, weights=predictions.weight))
    for threshold, on_all in zip(
        thresholds, of_acting_on_all(share, np.array(thresholds)), strict=True
    ):
        acting = attrs.evolve(predictions, decision=predictions.risk >= threshold)
        row: dict[str, object] = {
            "threshold": threshold,
            "acted_on": np.average(acting.decision, weights=acting.weight),
        }
        row |= cells_of(benefit_at(threshold, predictions, layout)) | {"act_on_all": on_all}
        for name in ("sensitivity", "specificity", "precision", "npv"):
            row |= cells_of(
                diabfw.estimate(diabfw.component(diabfw.Metric, name), acting, layout), name
            )
        yield row
