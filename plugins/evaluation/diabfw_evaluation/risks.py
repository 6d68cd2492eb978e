"""Metrics of whether risks are true probabilities."""

import math
from abc import abstractmethod
from typing import ClassVar

import attrs
import numpy as np

from diabfw import Floats, Ints, Metric, Predictions, UndefinedMetricError, option, relative_weights
from diabfw_kit.logistic import LogisticFit, fit_logistic, short_of_certain


def _logits(predictions: Predictions) -> Floats:
    risks = short_of_certain(predictions.risk, predictions.weight)
    return np.asarray(np.log(risks) - np.log1p(-risks))


class _Mean(Metric):
    accepts: ClassVar = frozenset({"weights"})
    best: ClassVar[float] = 0.0

    @abstractmethod
    def of_rows(self, predictions: Predictions) -> Floats: ...

    def value(self, predictions: Predictions) -> float:
        return float(np.average(self.of_rows(predictions), weights=predictions.weight))

    def influence(self, predictions: Predictions) -> Floats:
        each, shares = self.of_rows(predictions), predictions.weight / predictions.weight.sum()
        return np.asarray(shares * (each - shares @ each))


@attrs.frozen
class Brier(_Mean):
    """The mean squared difference between risk and outcome."""

    def of_rows(self, predictions: Predictions) -> Floats:
        return np.asarray((predictions.risk - predictions.outcome) ** 2)


@attrs.frozen
class LogLoss(_Mean):
    """The mean negative log of the probability given to what happened."""

    limits: ClassVar = (0.0, math.inf)

    def of_rows(self, predictions: Predictions) -> Floats:
        risks = short_of_certain(predictions.risk, predictions.weight)
        return np.asarray(-np.log(np.where(predictions.outcome, risks, 1 - risks)))


class _Calibration(Metric):
    """The last coefficient of a logistic regression of the outcome."""

    accepts: ClassVar = frozenset({"weights"})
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
            fit_logistic(
                columns, outcome, weights=relative_weights(predictions.weight), offset=offset
            ),
            columns,
            offset,
        )

    def value(self, predictions: Predictions) -> float:
        fitted = self._fit(predictions)[0]
        return float([fitted.intercept, *fitted.slopes][-1])

    def influence(self, predictions: Predictions) -> Floats:
        fitted, columns, offset = self._fit(predictions)
        weights = relative_weights(predictions.weight)
        return fitted.influences(columns, predictions.outcome, weights, offset)[:, -1]


@attrs.frozen
class CalibrationSlope(_Calibration):
    """The slope of the outcome's log-odds on the risk's. Below 1, risks are too extreme."""

    chance: ClassVar = 0.0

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


@attrs.frozen
class ObservedExpected(Metric):
    """The cases that were observed, over the sum of the risks. Above 1, risks are too low."""

    accepts: ClassVar = frozenset({"weights"})
    limits: ClassVar = (0.0, math.inf)

    def value(self, predictions: Predictions) -> float:
        observed, expected = (
            predictions.weight @ each for each in (predictions.outcome, predictions.risk)
        )
        if not observed or not expected:
            raise UndefinedMetricError("every risk is 0" if observed else "there are no cases")
        return float(observed / expected)

    def influence(self, predictions: Predictions) -> Floats:
        excess = predictions.outcome - self.value(predictions) * predictions.risk
        return np.asarray(predictions.weight * excess / (predictions.weight @ predictions.risk))


@attrs.frozen
class NetBenefit(_Mean):
    """Cases found for each patient, less false alarms at the threshold's odds (Vickers and Elkin
    2006)."""

    threshold: float = option("The risk from which to act.", 0.1, above=0, below=1)

    limits: ClassVar = (-math.inf, math.inf)
    best: ClassVar[float] = 1.0

    def of_rows(self, predictions: Predictions) -> Floats:
        gain = np.where(predictions.outcome, 1, -self.threshold / (1 - self.threshold))
        return np.asarray(gain * (predictions.risk >= self.threshold))
