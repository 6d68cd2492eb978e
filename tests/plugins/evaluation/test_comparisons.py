import math

import numpy as np
import pandas as pd
import pytest
from helpers import analyse, cohort, recipe, value
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from diabfw_evaluation import paired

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


def test_delong_and_mcnemar_equal_their_references():
    finished = analyse(
        recipe(models=TWO, evaluation={"use": "holdout", "test_size": 0.5}),
        cohort(500),
        "comparisons",
    )
    (row,) = finished.table("comparisons").to_dict("records")
    first, second = (rows for _, rows in finished.predictions.groupby("model", sort=False))
    assert row["auc_p"] == pytest.approx(
        delong_p(*(s.to_numpy() for s in (first.outcome, first.score, second.score)))
    )
    right = [(rows.decision == rows.outcome).to_numpy() for rows in (first, second)]
    assert row["accuracy_p"] == pytest.approx(mcnemar(pd.crosstab(*right)).pvalue)


def test_t_tests_equal_their_references_and_models_that_are_alike_are_called_so():
    models = TWO | {
        "nb": {"use": "naive_bayes", "features": ["raw"]},
        "none": {"use": "prevalence", "features": ["raw"]},
    }
    finished = analyse(recipe(models=models), cohort(500), "comparisons", "baselines")
    table = finished.table("comparisons").set_index("model")
    first, second = (
        np.array(finished.results["models"][f"raw/{name}"]["folds"]["auc"]["values"])
        for name in TWO
    )
    plain = stats.ttest_rel(first, second)
    assert table.plain_t_auc_p["raw/dt"] == pytest.approx(plain.pvalue)
    corrected = plain.statistic * math.sqrt((1 / 5) / (1 / 5 + 1 / 4))
    assert table.corrected_t_p["raw/dt"] == pytest.approx(2 * stats.t.sf(abs(corrected), 4))
    np.testing.assert_allclose(
        table.auc_p_adjusted[:3], multipletests(table.auc_p[:3], method="holm")[1]
    )
    assert table.verdict[["raw/nb", "raw/none", "baseline: logistic"]].tolist() == [
        "cannot be told apart",
        "primary is better",
        "cannot be told apart",
    ]
    baseline = finished.table("baselines").set_index(["model", "metric"]).value
    assert baseline["baseline: logistic", "auc"] == pytest.approx(value(finished))


@pytest.mark.parametrize(("primary", "verdict"), [("raw/lr", "better"), ("raw/dt", "worse")])
def test_a_verdict_needs_both_tests(primary, verdict):
    models = TWO | {"dt": {"use": "decision_tree", "max_depth": 1, "features": ["raw"]}}

    def compared(folds):
        document = recipe(
            models=models, primary=primary, evaluation={"use": "kfold", "folds": folds}
        )
        return analyse(document, cohort(600), "comparisons").table("comparisons").iloc[0]

    weak, strong = compared(2), compared(10)
    assert weak.auc_p_adjusted < 0.05 < weak.corrected_t_p_adjusted
    assert (weak.verdict, strong.verdict) == ("the tests disagree", f"primary is {verdict}")


def test_shared_groups_get_a_cluster_bootstrap_that_copies_do_not_sharpen():
    table = cohort(400).assign(fold=np.arange(400) % 2)
    document = recipe(
        models={**TWO, "dt": {"use": "knn", "n_neighbors": 1, "features": ["raw"]}},
        evaluation={"use": "by_column", "column": "fold"},
    )
    single, copied = (
        analyse(document, each, "comparisons").table("comparisons").iloc[0]
        for each in (table, pd.concat([table] * 4))
    )
    assert (single.auc_test, copied.auc_test) == ("DeLong", "cluster bootstrap")
    assert copied.high - copied.low == pytest.approx(single.high - single.low, rel=0.1)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_equals_statsmodels(p_values):
    assert paired.holm([None, *p_values])[1:] == pytest.approx(
        multipletests(p_values, method="holm")[1]
    )


def test_the_interval_of_a_difference_agrees_with_its_test_and_repeats_do_not_narrow_it():
    widths = []
    for repeats in (1, 3):
        document = recipe(models=TWO, evaluation={"use": "kfold", "folds": 3, "repeats": repeats})
        row = analyse(document, cohort(600), "comparisons").table("comparisons").iloc[0]
        z = stats.norm.isf(row.auc_p / 2)
        margin = stats.norm.isf(0.025) * abs(row.auc_difference) / z
        assert [row.low, row.high] == pytest.approx(row.auc_difference + margin * np.r_[-1, 1])
        assert (row.auc_test, row.accuracy_test) == ("DeLong", "McNemar")
        widths.append(margin)
    assert widths[1] == pytest.approx(widths[0], rel=0.25)
