"""The two models that any other must beat, on the same folds."""

from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

import diabfw
from diabfw import ANY_ROWS, Analysis, Baseline, Floats, FoldView, Metric, RunView
from diabfw_kit.frames import LOGISTIC, PREVALENCE, Tables, cells_of, tables

_CHAINS = {
    PREVALENCE: ["diabfw:prevalence"],
    LOGISTIC: ["diabfw:regression"],
}
_DESCRIPTIONS = {
    PREVALENCE: "the same risk for everyone",
    LOGISTIC: "logistic regression with shrinkage and splines",
}
_METRICS = (
    *("auc", "average_precision", "brier", "log_loss"),
    *("calibration_slope", "calibration_intercept", "observed_expected"),
)


@attrs.frozen
class Baselines(Analysis):
    """Prevalence alone, and the `clinical` recipe's logistic regression."""

    accepts: ClassVar = ANY_ROWS

    def comparators(self, fold: FoldView) -> dict[str, Floats]:
        cohort, test = fold.cohort, fold.cohort.predictors.take(fold.split.test)
        if not len(fold.split.train):  # A saved model's baseline is the new cohort's own rate.
            share = np.average(cohort.outcome, weights=cohort.scoring_weights())
            return {PREVALENCE: np.full(len(test), share)}
        models = {name: fold.fit(chain) for name, chain in _CHAINS.items()}
        return {name: model.risk(model.score(test)) for name, model in models.items()}

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        rows = []
        for name in [name for name in run.comparators if name in _CHAINS]:
            metrics = {
                metric: diabfw.estimate(
                    diabfw.component(Metric, metric), run.comparators[name], run.layout
                )
                for metric in (_METRICS[:4] if name == PREVALENCE else _METRICS)
                # A constant's is the sites' mean share of cases, which gives a withheld one back.
                if (name, metric) != (PREVALENCE, "average_precision") or not run.layout.by_site
            }
            run.note(Baseline(name, _DESCRIPTIONS[name], metrics))
            rows += [
                {"model": name, "metric": key, **cells_of(each)} for key, each in metrics.items()
            ]
        return tables(baselines=rows)
