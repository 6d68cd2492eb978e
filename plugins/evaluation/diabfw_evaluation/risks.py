"""Metrics of whether risks are true probabilities."""

from typing import ClassVar

import attrs
import numpy as np

from diabfw import Floats, Metric, Predictions, UndefinedMetricError
from diabfw_kit.logistic import LogisticFit, fit_logistic

_EPSILON = float(np.finfo(float).eps)


def _logits(predictions: Predictions) -> Floats:
    risks = predictions.risk.clip(_EPSILON, 1 - _EPSILON)
    return np.asarray(np.log(risks) - np.log1p(-risks))


@attrs.frozen
class Brier(Metric):
    """The mean squared difference between risk and outcome."""

    best: ClassVar[float] = 0.0

    def value(self, predictions: Predictions) -> float:
        return float(np.mean((predictions.risk - predictions.outcome) ** 2))


@attrs.frozen
class LogLoss(Metric):
    """The mean negative log of the probability given to what happened."""

    best: ClassVar[float] = 0.0

    def value(self, predictions: Predictions) -> float:
        given = np.where(predictions.outcome, predictions.risk, 1 - predictions.risk)
        return float(-np.mean(np.log(given.clip(_EPSILON, 1 - _EPSILON))))


def _calibration(predictions: Predictions, *, with_slope: bool) -> LogisticFit:
    outcome, logits = predictions.outcome, _logits(predictions)
    if outcome.min() == outcome.max():
        raise UndefinedMetricError("the rows are all of one class")
    if not with_slope:
        return fit_logistic(np.empty((len(outcome), 0)), outcome, offset=logits)
    if np.ptp(logits) < 1e-9:
        raise UndefinedMetricError("every risk is the same")
    cases, others = logits[outcome == 1], logits[outcome == 0]
    if cases.min() >= others.max() or cases.max() <= others.min():
        raise UndefinedMetricError("the risks separate the classes completely")
    return fit_logistic(logits[:, None], outcome)


@attrs.frozen
class CalibrationSlope(Metric):
    """The slope of the outcome's log-odds on the risk's. Below 1, risks are too extreme."""

    def value(self, predictions: Predictions) -> float:
        return float(_calibration(predictions, with_slope=True).slopes[0])


@attrs.frozen
class CalibrationIntercept(Metric):
    """The shift in log-odds that makes the mean risk right. Below 0, risks are too high."""

    best: ClassVar[float] = 0.0

    def value(self, predictions: Predictions) -> float:
        return _calibration(predictions, with_slope=False).intercept
