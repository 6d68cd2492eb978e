"""The two models that any other must beat, on the same folds."""

from typing import Any, ClassVar

import attrs
import numpy as np

import diabfw
from diabfw import Analysis, Floats, FoldView, Predictions, RunView, Sample
from diabfw_kit.frames import Tables, tables

PREVALENCE, LOGISTIC = "baseline: prevalence", "baseline: logistic"
_METRICS = (
    "auc",
    "average_precision",
    "brier",
    "log_loss",
    "calibration_slope",
    "calibration_intercept",
)


@attrs.frozen
class Baselines(Analysis):
    """Prevalence alone, and logistic regression on every predictor."""

    every_repeat: ClassVar[bool] = True

    def of_fold(self, fold: FoldView) -> dict[str, Floats]:
        cohort, split = fold.cohort, fold.split
        if not len(
            split.train
        ):  # A saved model is being validated; its baseline is this cohort's rate.
            return {
                PREVALENCE: np.full(len(split.test), cohort.prevalence or cohort.outcome.mean())
            }
        train = Sample(cohort.predictors, cohort.outcome, cohort.groups).take(split.train)
        test = cohort.predictors.take(split.test)
        for name in ("encode", "impute", "standardize"):
            step = diabfw.component(diabfw.Preprocessor, name).fit(train, fold.context)
            train, test = (
                attrs.evolve(train, features=step.transform(train.features)),
                step.transform(test),
            )
        factor = diabfw.odds_factor(cohort.prevalence, train.outcome)
        fitted = {
            label: diabfw.component(diabfw.Classifier, name).fit(train, fold.context)
            for label, name in ((PREVALENCE, "prevalence"), (LOGISTIC, "logistic"))
        }
        return {
            label: diabfw.scale_odds(model.score(test), factor) for label, model in fitted.items()
        }

    def tables(self, run: RunView, of_folds: list[Any], of_model: Any) -> Tables:
        rows = [
            {
                "model": name,
                "metric": metric,
                **{key: found[key] for key in ("value", "low", "high")},
            }
            for name, predictions in baseline_predictions(run).items()
            for metric in _METRICS
            if name != PREVALENCE or not metric.startswith("calibration")
            for found in [
                diabfw.estimate(diabfw.component(diabfw.Metric, metric), predictions, run.layout)
            ]
        ]
        return tables(baselines=rows)


def baseline_predictions(run: RunView) -> dict[str, Predictions]:
    if "baselines" not in run.analysed or "baselines" in run.failures:
        return {}
    folds, primary = run.analysed["baselines"][0], next(iter(run.predictions.values()))
    risks = {name: np.concatenate([fold[name] for fold in folds]) for name in folds[0]}
    return {
        name: Predictions(primary.outcome, risk, risk > 0.5, risk, primary.weight)
        for name, risk in risks.items()
    }
