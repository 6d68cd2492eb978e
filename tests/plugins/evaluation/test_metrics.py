import numpy as np
import pytest
import statsmodels.api as sm
from helpers import cohort, findings, predictions, recipe, run
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import diabfw


def calibration(rows, slope):
    logits = np.log(rows.risk / (1 - rows.risk))
    design = sm.add_constant(logits) if slope else np.ones(len(rows))
    fitted = sm.GLM(
        rows.outcome, design, sm.families.Binomial(), offset=None if slope else logits
    ).fit()
    return np.asarray(fitted.params)[-1]


OF_DECISIONS = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "sensitivity": metrics.recall_score,
    "specificity": lambda y, d: metrics.recall_score(y, d, pos_label=0),
    "precision": metrics.precision_score,
    "npv": lambda y, d: metrics.precision_score(y, d, pos_label=0),
    "f1": metrics.f1_score,
    "mcc": metrics.matthews_corrcoef,
}
WITHIN_FOLDS = {"auc": metrics.roc_auc_score, "average_precision": metrics.average_precision_score}
POOLED = {
    **{name: lambda rows, f=f: f(rows.outcome, rows.decision) for name, f in OF_DECISIONS.items()},
    "brier": lambda rows: metrics.brier_score_loss(rows.outcome, rows.risk),
    "observed_expected": lambda rows: rows.outcome.sum() / rows.risk.sum(),
    "log_loss": lambda rows: metrics.log_loss(rows.outcome, rows.risk),
    "calibration_slope": lambda rows: calibration(rows, slope=True),
    "calibration_intercept": lambda rows: calibration(rows, slope=False),
}


@pytest.mark.parametrize(
    "model", ["logistic", {"use": "random_forest", "max_depth": 3, "class_weight": "balanced"}]
)
def test_metrics_recomputed_from_the_predictions_equal_the_results(model):
    finished = run(
        recipe(model, evaluation={"use": "kfold", "folds": 4, "repeats": 2}), cohort(prevalence=0.3)
    )
    rows, reported = finished.predictions, finished.results["models"]["raw/m"]["metrics"]
    assert list(rows) == ["row", "repeat", "fold", "model", "outcome", "score", "decision", "risk"]
    assert set(reported) == {*WITHIN_FOLDS, *POOLED}
    for name, measure in WITHIN_FOLDS.items():
        for column in ("score", "risk"):
            expected = np.mean(
                [measure(f.outcome, f[column]) for _, f in rows.groupby(["repeat", "fold"])]
            )
            assert reported[name]["value"] == pytest.approx(expected, abs=1e-12)
    for name, measure in POOLED.items():
        expected = np.mean([measure(repeat) for _, repeat in rows.groupby("repeat")])
        assert reported[name]["value"] == pytest.approx(expected, abs=1e-7), name


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=40))
def test_ranking_metrics_handle_ties(rows):
    outcome, scores = np.array([(0, 2), (1, 2), *rows]).T
    predictions = diabfw.Predictions(outcome, scores / 5, scores > 2, scores / 5)
    for name, measure in WITHIN_FOLDS.items():
        assert diabfw.component("metric", name).value(predictions) == pytest.approx(
            measure(outcome, scores)
        )


def test_an_undefined_metric_is_null_with_its_reason():
    finished = run(recipe({"use": "logistic", "C": 1e-6}), cohort(prevalence=0.1))
    reported = finished.results["models"]["raw/m"]["metrics"]
    assert reported["precision"] == {
        "value": None,
        "low": None,
        "high": None,
        "reason": 'no decision is "yes"',
    }
    assert reported["mcc"]["value"] is None
    assert reported["sensitivity"]["value"] == 0


def test_a_fold_of_one_class_is_left_out_of_the_auc_and_named():
    table = cohort(150).assign(site=np.arange(150) % 3)
    table.loc[table.site == 2, "y"] = 0
    finished = run(recipe(evaluation={"use": "by_column", "column": "site"}), table)
    assert finished.results["models"]["raw/m"]["folds"]["auc"]["values"][2] is None
    assert "2 of 3 folds" in findings(finished)["metric-from-some-folds"]


@pytest.mark.parametrize("name", ["calibration_slope", "log_loss"])
def test_a_few_certain_risks_decide_nothing(name):
    made, metric = predictions(2000), diabfw.component("metric", name)
    risks = made.risk.copy()
    risks[np.flatnonzero(made.outcome == 1)[:3]], risks[np.flatnonzero(made.outcome == 0)[0]] = 0, 1
    certain = diabfw.Predictions(made.outcome, risks, made.decision, risks)
    assert metric.value(certain) == pytest.approx(metric.value(made), rel=0.08)
    layout = diabfw.Layout(*np.zeros((2, 2000), dtype=int), np.arange(2000))
    assert not diabfw.component("calibrator", "platt").evidence(certain, layout)
