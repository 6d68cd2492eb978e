import math

import numpy as np
import pandas as pd
import pytest
from helpers import analyse, cohort, recipe
from scipy import stats

import diabfw

TWO = {
    "lr": {"use": "logistic", "features": ["raw"]},
    "dt": {"use": "decision_tree", "max_depth": 4, "features": ["raw"]},
}


def delong_p(outcome, first, second):
    """DeLong et al. (1988), pair by pair."""
    wins = [np.sign(s[outcome == 1, None] - s[outcome == 0]) / 2 + 0.5 for s in (first, second)]
    gap = wins[0] - wins[1]
    variance = gap.mean(1).var(ddof=1) / gap.shape[0] + gap.mean(0).var(ddof=1) / gap.shape[1]
    return 2 * stats.norm.sf(abs(gap.mean()) / math.sqrt(variance))


def compared(document, table, *more):
    return analyse(document, table, "comparisons", *more).record.comparisons


def test_one_split_gets_delongs_test():
    finished = analyse(
        recipe(models=TWO, evaluation={"use": "holdout", "test_size": 0.5}),
        cohort(500),
        "comparisons",
    )
    first, second = (rows for _, rows in finished.predictions.groupby("model", sort=False))
    assert finished.record.comparisons[0].differences[0].p == pytest.approx(
        delong_p(*(s.to_numpy() for s in (first.outcome, first.score, second.score)))
    )


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"data": {"use": "table", "target": "y", "prevalence": 0.1}},
        {"evaluation": {"use": "kfold", "folds": 3, "repeats": 2}},
        {"evaluation": {"use": "by_column", "column": "site"}},
    ],
)
def test_a_difference_is_of_the_figures_shown_and_agrees_with_its_verdict(keys):
    document = recipe(models=TWO, compare=[["raw/lr", "raw/dt"]], **keys)
    finished = analyse(
        document,
        cohort(600).assign(site=np.tile(list("abcd"), 150)),
        "comparisons",
        "contrasts",
        "baselines",
    )
    shown, found = finished.estimates.value, finished.record.comparisons
    assert found[0].differences == found[-1].differences
    assert {"sensitivity", "specificity", "accuracy", "net_benefit"} < {
        d.metric for d in found[0].differences
    }
    for each in found:
        for one in each.differences:
            assert (one.p < 0.05) == (not one.low <= 0 <= one.high)
            if one.metric != "net_benefit":
                assert one.value == pytest.approx(
                    shown[each.model, one.metric] - shown[each.other, one.metric]
                )
        assert (each.verdict == "better") == (each.differences[0].low > 0)


def test_the_baseline_is_the_clinical_regression_and_is_in_the_results():
    table = cohort(1500, signal=0)
    table["y"] = 1 * (table.x0**2 + table.x1 > 1 + np.random.default_rng(0).logistic(size=1500))
    straight, bent = (
        analyse(recipe(name, []), table, "comparisons", "baselines").results
        for name in ("logistic", "regression")
    )
    for results, verdict in ((straight, "worse"), (bent, "the same")):
        assert (results["comparisons"][-1]["other"], results["comparisons"][-1]["verdict"]) == (
            "baseline: logistic",
            verdict,
        )
    assert straight["baselines"][-1]["metrics"]["auc"] == bent["models"]["raw/m"]["metrics"]["auc"]


def test_a_papers_recipe_gets_the_plain_t_test():
    finished = analyse(
        recipe(models=TWO, paper={"citation": "A paper"}), cohort(500), "comparisons"
    )
    first, second = (finished.record.models[f"raw/{name}"].folds["auc"].values for name in TWO)
    assert finished.table("plain_t_tests").auc[0] == pytest.approx(
        stats.ttest_rel(first, second).pvalue
    )


def test_neither_copies_nor_repeats_sharpen_a_difference():
    table = cohort(400).assign(fold=np.arange(400) % 2)
    models = {**TWO, "dt": {"use": "knn", "n_neighbors": 1, "features": ["raw"]}}

    def width(table, **evaluation):
        auc = compared(recipe(models=models, evaluation=evaluation), table)[0].differences[0]
        return auc.high - auc.low

    fixed = {"use": "by_column", "column": "fold"}
    assert width(pd.concat([table] * 4), **fixed) == pytest.approx(width(table, **fixed), rel=0.1)
    assert width(cohort(600), use="kfold", repeats=3) == pytest.approx(
        width(cohort(600), use="kfold"), rel=0.25
    )


def test_equal_models_with_no_signal_seldom_get_a_verdict():
    sets = {"a": {"variables": ["x0", "x1"]}, "b": {"variables": ["x2", "x3"]}}
    document = recipe(
        features=sets, models={"m": {"use": "logistic", "features": ["a", "b"]}}, metrics=["auc"]
    )
    verdicts = [
        compared(document, cohort(200, signal=0, seed=seed))[0].verdict for seed in range(60)
    ]
    assert verdicts.count("cannot be told apart") >= 55


def test_a_sensitivity_that_rests_on_one_folds_model_may_be_0():
    fold, outcome = np.repeat(np.arange(5), 200), np.arange(1000) % 2
    decision = np.arange(1000) < 8
    made = diabfw.Predictions(outcome, 1.0 * decision, decision, 1.0 * decision)
    layout = diabfw.Layout(np.zeros(1000, int), fold, np.arange(1000))
    found = diabfw.estimate(diabfw.component("metric", "sensitivity"), made, layout)
    assert found.low == 0 < found.value < found.high
