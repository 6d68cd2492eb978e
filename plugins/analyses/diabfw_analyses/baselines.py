"""The two models that any other must beat, on the same folds."""

from collections.abc import Sequence

import attrs
import numpy as np

import diabfw
from diabfw import Analysis, Floats, FoldView, Metric, RunView
from diabfw_kit.frames import LOGISTIC, PREVALENCE, Tables, cells_of, tables

_CHAINS = {
    PREVALENCE: ["diabfw:prevalence"],
    LOGISTIC: ["diabfw:encode", "diabfw:impute", "diabfw:standardize", "diabfw:logistic"],
}
_METRICS = (
    *("auc", "average_precision", "brier", "log_loss"),
    *("calibration_slope", "calibration_intercept"),
)


@attrs.frozen
class Baselines(Analysis):
    """Prevalence alone, and logistic regression on every predictor."""

    def comparators(self, fold: FoldView) -> dict[str, Floats]:
        cohort, test = fold.cohort, fold.cohort.predictors.take(fold.split.test)
        if not len(fold.split.train):  # A saved model's baseline is the new cohort's own rate.
            return {PREVALENCE: np.full(len(test), cohort.prevalence or cohort.outcome.mean())}
        models = {name: fold.fit(chain) for name, chain in _CHAINS.items()}
        return {name: model.risk(model.score(test)) for name, model in models.items()}

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        return tables(
            baselines=(
                {"model": name, "metric": metric, **cells_of(found)}
                for name, predictions in run.comparators.items()
                for metric in _METRICS
                if name != PREVALENCE or not metric.startswith("calibration")
                for found in [
                    diabfw.estimate(diabfw.component(Metric, metric), predictions, run.layout)
                ]
            )
        )
