import math

import numpy as np
import pytest
from helpers import predictions
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import diabfw


def interval(name, made, groups=None, repeat=None, fold=None):
    zeros = np.zeros(len(made.outcome), dtype=int)
    layout = diabfw.Layout(
        zeros if repeat is None else repeat,
        zeros if fold is None else fold,
        np.arange(len(zeros)) if groups is None else groups,
    )
    found = diabfw.estimate(diabfw.component("metric", name), made, layout)
    return np.array([found.low, found.high])


@pytest.mark.parametrize("name", diabfw.defaults().metrics)
def test_each_interval_agrees_with_scipys_bootstrap(name):
    made, metric = predictions(1500), diabfw.component("metric", name)
    reference = stats.bootstrap(
        (np.arange(1500),),
        lambda rows: metric.value(made.take(rows)),
        n_resamples=600,
        method="percentile",
        rng=0,
    )
    expected = np.array(reference.confidence_interval)
    np.testing.assert_allclose(interval(name, made), expected, atol=0.1 * np.ptp(expected))


@pytest.mark.parametrize("name", diabfw.defaults().metrics)
def test_copies_in_one_group_and_repeats_do_not_narrow_an_interval(name):
    made, rows = predictions(), np.tile(np.arange(400), 3)
    alone = interval(name, made)
    np.testing.assert_allclose(
        interval(name, made.take(rows), groups=rows), alone, atol=0.01 * np.ptp(alone)
    )
    np.testing.assert_allclose(
        interval(name, made.take(rows), rows, np.repeat([0, 1, 2], 400)), alone
    )


@given(st.integers(0, 30), st.integers(4, 30))
def test_a_shares_interval_is_wilsons(found, missed):
    decisions = np.array([True] * (found + 1) + [False] * missed + [False] * 5)
    made = diabfw.Predictions(
        np.array([1] * (found + 1 + missed) + [0] * 5), decisions * 1.0, decisions, decisions * 1.0
    )
    expected = stats.binomtest(found + 1, found + 1 + missed).proportion_ci(method="wilson")
    np.testing.assert_allclose(interval("sensitivity", made), expected, atol=1e-6)


def margin_of(bounds, share):
    """The quantile times the standard error, undone from Wilson's interval."""
    low = bounds[0]
    return (share - low) * math.sqrt(share * (1 - share) / (low * (1 - low)))


@pytest.mark.parametrize(("name", "signal"), [("accuracy", 1), ("auc", 0), ("auc", 1)])
def test_several_folds_widen_an_interval_by_the_documented_factor(name, signal):
    random, outcome, fold = np.random.default_rng(0), np.tile([0, 1], 500), np.arange(1000) // 200
    scores = stats.norm.cdf(random.normal(size=1000) + signal * (outcome - 0.5))
    made = diabfw.Predictions(outcome, scores, scores > 0.5, scores)
    if name == "auc":
        wins = [np.greater.outer(each[1::2], each[::2]) for each in np.split(scores, 5)]
        share = np.mean(wins)
        variance = sum(w.mean(0).var(ddof=1) + w.mean(1).var(ddof=1) for w in wins) / 100 / 5**2
        factor = 1.3 + 0.9 / (1 + (share - 0.5) ** 2 / variance / 9)
    else:
        share = np.mean(made.decision == outcome)
        variance, by_fold = (
            share * (1 - share) / 1000,
            (made.decision == outcome).reshape(5, -1).mean(1),
        )
        factor = max(1.4, 1.3 * by_fold.var(ddof=1) / 5 / variance)
    assert margin_of(interval(name, made, fold=fold), share) == pytest.approx(
        stats.norm.ppf(0.975) * math.sqrt(factor * variance)
    )


@pytest.mark.parametrize("groups", [3, 6, 40])
def test_few_groups_get_students_interval_for_the_mean_of_their_means(groups):
    made, group = predictions(30 * groups), np.arange(30 * groups) % groups
    means = np.bincount(group, (made.risk - made.outcome) ** 2) / 30
    expected = np.ptp(stats.ttest_1samp(means, 0).confidence_interval()) / 2
    assert margin_of(interval("brier", made, group), means.mean()) == pytest.approx(expected)


def test_the_aucs_interval_covers_the_truth_on_a_small_test_set():
    random, outcome = np.random.default_rng(0), np.repeat([0, 1], [48, 12])
    truth, covered = stats.norm.cdf(2**-0.5), []
    for scores in random.normal(size=(2000, 60)) + outcome:
        low, high = interval("auc", diabfw.Predictions(outcome, scores, scores > 0, scores))
        covered.append(low <= truth <= high)
    assert 0.945 < np.mean(covered) < 0.98


def test_a_metric_with_no_influence_gets_a_jackknife(monkeypatch):
    expected = interval("brier", predictions())
    monkeypatch.setattr(type(diabfw.component("metric", "brier")), "influence", lambda *_: None)
    np.testing.assert_allclose(
        interval("brier", predictions()), expected, atol=0.15 * np.ptp(expected)
    )


def test_a_few_cases_give_no_figure_and_one_patient_no_interval():
    outcome, scores = np.r_[np.zeros(50, dtype=int), 1, 1, 1, 1], np.linspace(0, 1, 54)
    assert interval("auc", diabfw.Predictions(outcome, scores, scores > 0.5, scores))[0] is None
    made, groups = (
        diabfw.Predictions(outcome, scores, np.arange(54) >= 46, scores),
        np.arange(54).clip(max=46),
    )
    assert interval("precision", made, groups)[0] is None


@pytest.mark.parametrize(("name", "chance"), [("auc", 0.5), ("calibration_slope", 0)])
def test_a_cross_validated_figure_below_chance_does_not_rule_chance_out(name, chance):
    made = predictions(1000)
    reverse = diabfw.Predictions(made.outcome, 1 - made.score, made.decision, 1 - made.risk)
    assert (
        interval(name, reverse)[1]
        < chance
        < interval(name, reverse, fold=np.arange(1000) // 200)[1]
    )
