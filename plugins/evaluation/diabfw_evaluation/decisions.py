"""Metrics of yes/no decisions: functions of the confusion matrix."""

import math
from abc import abstractmethod

import attrs
import numpy as np

from diabfw import Metric, Predictions, UndefinedMetricError


def _share(part: float, rest: float, reason: str) -> float:
    if not part + rest:
        raise UndefinedMetricError(reason)
    return part / (part + rest)


class _OfConfusion(Metric):
    @abstractmethod
    def of(self, tn: float, fp: float, fn: float, tp: float) -> float: ...

    def value(self, predictions: Predictions) -> float:
        cells = 2 * predictions.outcome + predictions.decision
        return self.of(*np.bincount(cells, minlength=4).tolist())


@attrs.frozen
class Accuracy(_OfConfusion):
    """The share of decisions that are right."""

    def of(self, tn: float, fp: float, fn: float, tp: float) -> float:
        return _share(tp + tn, fp + fn, "there are no rows")


@attrs.frozen
class Sensitivity(_OfConfusion):
    """The share of cases that are found; also called recall."""

    def of(self, tn: float, fp: float, fn: float, tp: float) -> float:
        return _share(tp, fn, "there are no cases")


@attrs.frozen
class Specificity(_OfConfusion):
    """The share of non-cases that are cleared."""

    def of(self, tn: float, fp: float, fn: float, tp: float) -> float:
        return _share(tn, fp, "there are only cases")


@attrs.frozen
class BalancedAccuracy(_OfConfusion):
    """The mean of sensitivity and specificity."""

    def of(self, tn: float, fp: float, fn: float, tp: float) -> float:
        return (Sensitivity().of(tn, fp, fn, tp) + Specificity().of(tn, fp, fn, tp)) / 2


@attrs.frozen
class Precision(_OfConfusion):
    """The share of "yes" decisions that are cases: the positive predictive value."""

    def of(self, tn: float, fp: float, fn: float, tp: float) -> float:
        return _share(tp, fp, 'no decision is "yes"')


@attrs.frozen
class Npv(_OfConfusion):
    """The share of "no" decisions that are non-cases: the negative predictive value."""

    def of(self, tn: float, fp: float, fn: float, tp: float) -> float:
        return _share(tn, fn, 'no decision is "no"')


@attrs.frozen
class F1(_OfConfusion):
    """The harmonic mean of precision and sensitivity."""

    def of(self, tn: float, fp: float, fn: float, tp: float) -> float:
        return _share(2 * tp, fp + fn, 'there is neither a case nor a "yes"')


@attrs.frozen
class Mcc(_OfConfusion):
    """Matthews's correlation between decisions and outcomes."""

    def of(self, tn: float, fp: float, fn: float, tp: float) -> float:
        margins = (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
        if not margins:
            raise UndefinedMetricError("the decisions or the outcomes are all the same")
        return (tp * tn - fp * fn) / math.sqrt(margins)
