"""Metrics of how well scores put cases above non-cases."""

from typing import ClassVar

import attrs
import numpy as np

from diabfw import Floats, Ints, Metric, Predictions, UndefinedMetricError


def _tally(predictions: Predictions) -> tuple[Floats, Floats, Ints]:
    """Cases and non-cases at each distinct score, lowest first, and each row's place among them."""
    if predictions.outcome.min() == predictions.outcome.max():
        raise UndefinedMetricError("the rows are all of one class")
    _, place = np.unique(predictions.score, return_inverse=True)
    cases = np.bincount(place, predictions.outcome).astype(float)
    return cases, np.bincount(place) - cases, place


@attrs.frozen
class Auc(Metric):
    """The area under the ROC curve."""

    within_folds: ClassVar[bool] = True

    def value(self, predictions: Predictions) -> float:
        cases, others, _ = _tally(predictions)
        return float(cases @ (others.cumsum() - others / 2) / cases.sum() / others.sum())


@attrs.frozen
class AveragePrecision(Metric):
    """The mean, over cases, of the precision at that case's score."""

    within_folds: ClassVar[bool] = True

    def value(self, predictions: Predictions) -> float:
        cases, others, _ = _tally(predictions)
        precision = cases[::-1].cumsum() / (cases + others)[::-1].cumsum()
        return float(cases[::-1] @ precision / cases.sum())
