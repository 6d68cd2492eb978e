"""The difference between two models on the same rows. docs/statistics.md gives the method."""

import contextlib
import functools
import math
from collections.abc import Iterator

import attrs
import numpy as np

from diabfw import (
    Comparison,
    Difference,
    Floats,
    Metric,
    Predictions,
    RunView,
    UndefinedMetricError,
    estimate,
)
from diabfw_evaluation.decisions import Accuracy, Sensitivity, Specificity
from diabfw_evaluation.intervals import (
    by_repeat,
    has_folds,
    influences_on_mean,
    over_repeats,
    widened,
)
from diabfw_evaluation.ranking import Auc
from diabfw_evaluation.risks import Brier, NetBenefit
from diabfw_kit.benefit import as_acted_on, round_thresholds
from diabfw_kit.frames import PREVALENCE, SMALLEST_CELL
from diabfw_kit.variance import Spread, spread_of
from diabfw_kit.weighted import with_known_outcomes

_OF_DECISIONS = {"sensitivity": Sensitivity(), "specificity": Specificity(), "accuracy": Accuracy()}
_NOTHING = 1e-12


@attrs.frozen(eq=False)
class _Linearised:
    """A metric in one repeat: its value in each part, and each row's influence on their mean."""

    rows: slice
    values: Floats
    pulls: Floats


def _widening(clarity: float, first: Predictions, second: Predictions) -> float:
    """Folds depend on each other as far as the two models differ by what they learned from noise.

    They do where the signal is weak. They also do where one gains more in Brier score than the mean
    square of their risks' difference, which is the most that a true gain can be.
    """
    apart = np.average((first.risk - second.risk) ** 2, weights=first.weight)
    excess = abs(Brier().value(first) - Brier().value(second)) / (apart + _NOTHING)
    return 1.4 + 1.15 / (1 + clarity**2 / 3) + float(np.clip(2 * (excess - 0.95), 0, 1.6))


class Comparer:
    """Compares any two of a run's results and baselines."""

    def __init__(self, run: RunView) -> None:
        self._run = run
        self._made, self._layout = with_known_outcomes(
            {**run.predictions, **run.comparators}, run.layout
        )
        # One model is usually in every pair, and a large table's influences are large.
        self._linearised = functools.lru_cache(32)(self._linearise)

    def _linearise(self, name: str, metric: Metric) -> list[_Linearised]:
        made, layout, values = self._made[name], self._layout, {}
        made = as_acted_on(self._run, name, made) if isinstance(metric, NetBenefit) else made
        repeats = layout.runs(by_fold=False)
        if np.count_nonzero(metric.counted(made)) < SMALLEST_CELL * len(repeats):
            return []
        for rows in layout.folds_to_average(made.outcome) if metric.within_folds else repeats:
            with contextlib.suppress(UndefinedMetricError):
                values[rows.start, rows.stop] = metric.value(made.take(rows))
        return [
            _Linearised(
                rows,
                np.array(
                    [values[rows.start + part.start, rows.start + part.stop] for part in inside]
                ),
                influences_on_mean(metric, made.take(rows), layout.take(rows), inside),
            )
            for rows, inside in by_repeat(layout, [slice(*ends) for ends in values])
        ]

    def _clarity(self, name: str) -> float:
        """How many standard errors its AUC lies above chance."""
        if not (repeats := self._linearised(name, Auc())):
            return 0.0
        spread = over_repeats([spread_of(r.pulls, self._layout.take(r.rows)) for r in repeats])
        return max(_mean(repeats) - 0.5, 0) / math.sqrt(spread.variance + _NOTHING)

    def _spread(self, ours: _Linearised, theirs: _Linearised, factor: float) -> Spread:
        pulls, layout = ours.pulls - theirs.pulls, self._layout.take(ours.rows)
        found, weight = spread_of(pulls, layout), next(iter(self._made.values())).weight[ours.rows]
        if not has_folds(layout):
            return found
        return widened(found, factor, pulls, (ours.values - theirs.values).tolist(), weight, layout)

    def _metrics(self, names: tuple[str, str]) -> Iterator[tuple[str, Metric]]:
        yield from (("auc", Auc()), ("brier", Brier()))
        if self._run.predictions.keys() >= set(names):  # A baseline has no threshold of its own.
            yield from _OF_DECISIONS.items()
        made = self._made[names[0]]
        for threshold in round_thresholds(float(np.average(made.outcome, weights=made.weight))):
            yield "net_benefit", NetBenefit(threshold=threshold)

    def _above_chance(
        self, name: str, gap: float, spread: Spread
    ) -> tuple[float, float, float] | None:
        """Against a constant, the interval is the AUC's own."""
        found = estimate(Auc(), self._made[name], self._layout)
        if found.low is None or found.high is None:
            return None
        low, high = found.low - 0.5, found.high - 0.5
        error = (gap - (low if gap > 0 else high)) / spread.quantile
        return low, high, attrs.evolve(spread, variance=error**2).p(gap)

    def _differences(self, names: tuple[str, str]) -> Iterator[Difference]:
        factor = _widening(min(map(self._clarity, names)), *(self._made[name] for name in names))
        for name, metric in self._metrics(names):
            ours, theirs = (self._linearised(each, metric) for each in names)
            if ours and theirs:
                spread = over_repeats(
                    [self._spread(*pair, factor) for pair in zip(ours, theirs, strict=True)]
                )
                first, second = _mean(ours), _mean(theirs)
                gap, threshold = first - second, getattr(metric, "threshold", None)
                ends = (gap - spread.margin, gap + spread.margin, spread.p(gap))
                if name == "auc" and names[1] == PREVALENCE:
                    ends = self._above_chance(names[0], gap, spread) or ends
                low, high, p = ends if math.isfinite(spread.variance) else (None,) * 3
                yield Difference(name, first, second, gap, low, high, p, threshold)

    def compare(self, model: str, other: str, *, asked: bool = False) -> Comparison:
        differences = tuple(self._differences((model, other)))
        auc = next((each for each in differences if each.metric == "auc"), None)
        return Comparison(model, other, _verdict(auc), differences, asked)


def _mean(repeats: list[_Linearised]) -> float:
    return float(np.concatenate([each.values for each in repeats]).mean())


def _verdict(auc: Difference | None) -> str:
    if auc is None or auc.low is None or auc.high is None:
        return "cannot be told apart"
    if max(abs(auc.low), abs(auc.high)) < _NOTHING:
        return "the same"
    return "better" if auc.low > 0 else "worse" if auc.high < 0 else "cannot be told apart"
