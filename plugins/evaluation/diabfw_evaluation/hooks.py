"""How a study is evaluated, unless its recipe says otherwise."""

from diabfw import Defaults, hookimpl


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
        ),
        analyses=("comparisons",),
    )
