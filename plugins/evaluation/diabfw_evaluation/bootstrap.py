"""Harrell's correction for optimism. docs/statistics.md gives the method."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from diabfw import (
    Cohort,
    Estimate,
    Ints,
    Metric,
    Optimism,
    Performance,
    Predictions,
    Resampling,
    Split,
    UndefinedMetricError,
    option,
)
from diabfw_evaluation.ranking import Auc
from diabfw_evaluation.splitters import MOST_FOLDS, KFold
from diabfw_kit.rows import count_distinct

_MOST_RISKS = 2000
_MOST_DRAWS = 100
# A smooth model's AUC on the rows that a resample leaves out falls by 1.5 times its optimism.
_SMOOTH_FALL, _CHANCE_FALL = 1.8, 0.005


def traced_rows(count: int) -> slice:
    """Those whose risks are kept from every resample."""
    return slice(None, None, -(-count // _MOST_RISKS))


@attrs.frozen(eq=False)
class Trial:
    """One fit's metrics on its own rows and on all rows, with NaN for one that is undefined."""

    values: dict[str, tuple[float, float]]
    aucs: tuple[float, float, float]
    """Likewise, and then on the rows that it left out."""
    risks: NDArray[np.float32]
    decisions: NDArray[np.bool_]


def _value(metric: Metric, predictions: Predictions) -> float:
    try:
        return float(metric.value(predictions)) if len(predictions.outcome) else math.nan
    except UndefinedMetricError:
        return math.nan


def _mean(values: Any) -> float:
    known = np.asarray(values)[~np.isnan(values)]
    return float(known.mean()) if 2 * len(known) >= len(values) else math.nan


def _optimism(pairs: Sequence[Sequence[float]]) -> float:
    own, everyone = np.array(pairs).T[:2]
    # What no resample changes was not learned, as a published score's ranking is not.
    return 0.0 if np.ptp(everyone) == 0 else _mean(own - everyone)


def _understated(whole: Trial, trials: Sequence[Trial]) -> str:
    apparent, optimism = whole.aucs[0], _optimism([each.aucs for each in trials])
    left_out = _mean([each.aucs[2] for each in trials])
    fall = apparent - left_out
    if not optimism or fall <= min(_SMOOTH_FALL * optimism, (apparent - 0.5) / 2) + _CHANCE_FALL:
        return ""
    return (
        f"Its AUC is {apparent:.3f} on its own rows, and {left_out:.3f} on those that a resample "
        f"left out. The bootstrap's optimism of {optimism:.3f} understates so large a fall, so its "
        "figures are those of cross-validation."
    )


def _moved(held_out: Estimate, value: float, limits: tuple[float, float]) -> Estimate:
    """With the width of cross-validation's interval."""
    value = float(np.clip(value, *limits))
    if held_out.value is None or held_out.low is None or held_out.high is None:
        return Estimate(value, None, None)
    low, high = np.clip(np.array([held_out.low, held_out.high]) + value - held_out.value, *limits)
    return Estimate(value, float(low), float(high))


@attrs.frozen
class Bootstrap(Resampling):
    """Fits the whole chain on each resample of patients, and corrects each metric for optimism.

    Curves, comparisons and the widths of intervals come from cross-validation beside it.
    """

    resamples: int = option("The number of resamples.", 200, at_least=20, at_most=2000)
    folds: int = option("The folds of that cross-validation.", 10, at_least=2, at_most=MOST_FOLDS)

    @property
    def count(self) -> int:
        return self.resamples

    def split(self, cohort: Cohort, seed: int, *, literal: bool = False) -> Iterator[Split]:
        return KFold(folds=self.folds).split(cohort, seed, literal=literal)

    def draw(self, cohort: Cohort, seed: int) -> Ints:
        random, unit = (
            np.random.default_rng(seed),
            np.unique(cohort.together, return_inverse=True)[1],
        )
        units = int(unit.max()) + 1
        for _ in range(_MOST_DRAWS):
            times = np.bincount(random.integers(units, size=units), minlength=units)[unit]
            if all(count_distinct(unit[(times > 0) & (cohort.outcome == n)]) > 1 for n in (0, 1)):
                break
        return np.repeat(np.arange(len(unit)), times)

    def judge(self, predictions: Predictions, drawn: Ints, metrics: Mapping[str, Metric]) -> Trial:
        is_known = predictions.weight > 0
        is_left_out = np.bincount(drawn, minlength=len(is_known)) == 0
        own, everyone = predictions.take(drawn[is_known[drawn]]), predictions.take(is_known)
        left_out = predictions.take(is_known & is_left_out)
        values = {name: (_value(m, own), _value(m, everyone)) for name, m in metrics.items()}
        aucs = values.get("auc") or (_value(Auc(), own), _value(Auc(), everyone))
        traced = predictions.take(traced_rows(len(is_known)))
        risks, decisions = traced.risk.astype(np.float32), traced.decision.copy()
        return Trial(values, (*aucs, _value(Auc(), left_out)), risks, decisions)

    def corrected(
        self, held_out: Performance, judged: Sequence[Any], metrics: Mapping[str, Metric]
    ) -> Performance:
        whole, *trials = judged
        note, estimates, found = _understated(whole, trials), dict(held_out.metrics), {}
        for name, metric in metrics.items():
            apparent, crossed = whole.values[name][0], held_out.metrics[name]
            optimism = _optimism([each.values[name] for each in trials])
            if not math.isnan(apparent - optimism):
                found[name] = Optimism(apparent, optimism, crossed.value)
                estimates[name] = (
                    crossed if note else _moved(crossed, apparent - optimism, metric.limits)
                )
        return attrs.evolve(held_out, metrics=estimates, optimism=found, note=note)

    def describe(self) -> str:
        return (
            f"Every step and model was fitted again on each of {self.resamples} bootstrap "
            "resamples of patients, and each metric was corrected by its mean optimism. Curves, "
            "comparisons, subgroups and the widths of intervals come from "
            f"{self.folds}-fold cross-validation."
        )
