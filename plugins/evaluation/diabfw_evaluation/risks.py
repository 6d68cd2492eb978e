"""Metrics of whether risks are true probabilities."""

import math
from abc import abstractmethod
from typing import ClassVar

import attrs
import numpy as np

from diabfw import Floats, Ints, Metric, Predictions, UndefinedMetricError
from diabfw_kit.logistic import LogisticFit, fit_logistic

_EPSILON = float(np.finfo(float).eps)


def _logits(predictions: Predictions) -> Floats:
    risks = predictions.risk.clip(_EPSILON, 1 - _EPSILON)
    return np.asarray(np.log(risks) - np.log1p(-risks))


class _MeanLoss(Metric):
    best: ClassVar[float] = 0.0

    @abstractmethod
    def losses(self, predictions: Predictions) -> Floats: ...

    def value(self, predictions: Predictions) -> float:
        return float(np.average(self.losses(predictions), weights=predictions.weight))

    def influence(self, predictions: Predictions) -> Floats:
        losses, shares = self.losses(predictions), predictions.weight / predictions.weight.sum()
        return np.asarray(shares * (losses - shares @ losses))


@attrs.frozen
class Brier(_MeanLoss):
    """The mean squared difference between risk and outcome."""

    def losses(self, predictions: Predictions) -> Floats:
        return (predictions.risk - predictions.outcome) ** 2


@attrs.frozen
class LogLoss(_MeanLoss):
    """The mean negative log of the probability given to what happened."""

    limits: ClassVar = (0.0, math.inf)

    def losses(self, predictions: Predictions) -> Floats:
        given = np.where(predictions.outcome, predictions.risk, 1 - predictions.risk)
        return np.asarray(-np.log(given.clip(_EPSILON, 1 - _EPSILON)))


class _Calibration(Metric):
    """The last coefficient of a logistic regression of the outcome."""

    limits: ClassVar = (-math.inf, math.inf)

    @abstractmethod
    def terms(self, outcome: Ints, logits: Floats) -> tuple[Floats, Floats | float]:
        """The regression's columns and offset."""

    def _fit(self, predictions: Predictions) -> tuple[LogisticFit, Floats, Floats | float]:
        outcome = predictions.outcome
        if outcome.min() == outcome.max():
            raise UndefinedMetricError("the rows are all of one class")
        columns, offset = self.terms(outcome, _logits(predictions))
        return (
            fit_logistic(columns, outcome, weights=predictions.weight, offset=offset),
            columns,
            offset,
        )

    def value(self, predictions: Predictions) -> float:
        fitted = self._fit(predictions)[0]
        return float([fitted.intercept, *fitted.slopes][-1])

    def influence(self, predictions: Predictions) -> Floats:
        fitted, columns, offset = self._fit(predictions)
        return fitted.influences(columns, predictions.outcome, predictions.weight, offset)[:, -1]


@attrs.frozen
class CalibrationSlope(_Calibration):
    """The slope of the outcome's log-odds on the risk's. Below 1, risks are too extreme."""

    def terms(self, outcome: Ints, logits: Floats) -> tuple[Floats, float]:
        if np.ptp(logits) < 1e-9:
            raise UndefinedMetricError("every risk is the same")
        cases, others = logits[outcome == 1], logits[outcome == 0]
        if cases.min() >= others.max() or cases.max() <= others.min():
            raise UndefinedMetricError("the risks separate the classes completely")
        return logits[:, None], 0.0


@attrs.frozen
class CalibrationIntercept(_Calibration):
    """The shift in log-odds that makes the mean risk right. Below 0, risks are too high."""

    best: ClassVar[float] = 0.0

    def terms(self, outcome: Ints, logits: Floats) -> tuple[Floats, Floats]:
        return np.empty((len(outcome), 0)), logits
