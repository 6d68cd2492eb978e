"""How a study is evaluated, unless its recipe says otherwise."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from diabfw import Defaults, hookimpl

if TYPE_CHECKING:
    from diabfw import Censoring, Layout, Metric, Predictions, Sample


@hookimpl
def diabfw_defaults() -> Defaults:
    return Defaults(
        splitter="kfold",
        calibrator="platt",
        decider="cutoff",
        metrics=(
            "auc",
            "average_precision",
            "accuracy",
            "balanced_accuracy",
            "sensitivity",
            "specificity",
            "precision",
            "npv",
            "f1",
            "mcc",
            "brier",
            "log_loss",
            "calibration_slope",
            "calibration_intercept",
            "observed_expected",
        ),
        analyses=("comparisons", "sites", "contrasts", "stability"),
    )


@hookimpl
def diabfw_interval(
    metric: Metric,
    predictions: Predictions,
    layout: Layout,
    parts: Sequence[slice],
    value: float,
) -> tuple[float, float] | None:
    from diabfw_evaluation.intervals import interval_of

    return interval_of(metric, predictions, layout, parts, value)


@hookimpl
def diabfw_censoring(rows: Sample) -> Censoring:
    from diabfw_evaluation.censoring import censoring_of

    return censoring_of(rows)
