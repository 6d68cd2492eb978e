import itertools
import math

import attrs
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import PREPARE, cohort, findings, recipe, run, trained, value
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score, roc_curve
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

import diabfw
from diabfw_evaluation import paired
from diabfw_kit.shapley import shapley_values

TWO = {
    "lr": {"use": "logistic", "features": ["raw"]},
    "dt": {"use": "decision_tree", "max_depth": 4, "features": ["raw"]},
}


def analyse(document, table, *names):
    only = {"analyses": {name: name in names for name in diabfw.defaults().analyses}, "outputs": []}
    finished = run(document | only, table, metrics_only=False)
    assert "analysis-failed" not in findings(finished)
    return finished


def predictions(rows=400, seed=0):
    random = np.random.default_rng(seed)
    risks = random.beta(2, 4, rows).round(2).clip(0.01)
    return diabfw.Predictions((random.random(rows) < risks).astype(int), risks, risks > 0.4, risks)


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


@given(st.integers(0, 30), st.integers(0, 30))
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
        factor = 1.3 + 1.2 / (1 + (share - 0.5) ** 2 / variance / 8**2)
    else:
        share = np.mean(made.decision == outcome)
        variance, factor = share * (1 - share) / 1000, 1.3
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


def test_curves_equal_their_references():
    finished = analyse(
        recipe(evaluation={"use": "holdout", "test_size": 0.5}),
        cohort(1000, prevalence=0.3),
        "curves",
    )
    rows, roc = finished.predictions, finished.table("roc")
    assert np.trapezoid(roc.sensitivity, roc.false_positive_rate) == pytest.approx(
        roc_auc_score(rows.outcome, rows.score), abs=0.005
    )
    observed, risk = calibration_curve(rows.outcome, rows.risk, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(
        finished.table("calibration")[["risk", "observed"]], np.c_[risk, observed]
    )
    for _, (name, threshold, benefit) in finished.table("decision_curve").iterrows():
        treated = (rows.risk >= threshold) | (name == "treat all")
        gain, harm = ((treated & (rows.outcome == label)).mean() for label in (1, 0))
        assert benefit == pytest.approx(gain - harm * threshold / (1 - threshold))
    assert (
        finished.table("confusion").iloc[0, 1:].tolist()
        == pd.crosstab(rows.outcome, rows.decision).to_numpy().ravel().tolist()
    )


@given(st.integers(0, 100), st.floats(0.05, 1))
def test_a_chosen_threshold_is_the_best_point_of_the_roc_curve(seed, wanted):
    made = predictions(80, seed)
    false, true, _ = roc_curve(made.outcome, made.score, drop_intermediate=False)

    def point(**rule):
        yes = made.score > diabfw.component("decider", "cutoff", **rule).choose(lambda: made)
        return yes[made.outcome == 0].mean(), yes[made.outcome == 1].mean()

    assert point(sensitivity=wanted)[0] == pytest.approx(false[true >= wanted - 1e-12].min())
    assert point(specificity=wanted)[1] == pytest.approx(true[1 - false >= wanted - 1e-12].max())
    assert np.diff(point(youden=True))[0] == pytest.approx((true - false).max())


@pytest.mark.parametrize("threshold", [0.0, 0.2, 0.85])
def test_a_typed_threshold_decides_in_the_run_and_in_its_saved_model(threshold):
    finished = trained(recipe(decision={"threshold": threshold}), cohort(), "out")
    rows, new = finished.predictions, diabfw.load("out").predict(cohort(200, seed=1))
    assert (rows.decision == (rows.score > threshold)).all()
    assert (new.decision == (new.risk > threshold))[new.risk.notna()].all()
    assert new.risk.notna().sum() > 190


def test_a_sensitivity_is_reached_on_new_rows_even_by_a_model_that_memorises():
    table = cohort(3000, prevalence=0.03).assign(fold=np.arange(3000) % 2)
    document = recipe(
        {"use": "random_forest", "n_estimators": 30, "min_samples_leaf": 3},
        evaluation={"use": "by_column", "column": "fold"},
    )
    assert value(run(document, table), "sensitivity") < 0.3
    aimed = document | {"decision": {"sensitivity": 0.8}}
    finished = run(aimed, table)
    assert value(finished, "sensitivity") == pytest.approx(0.8, abs=0.08)
    flipped = run(aimed, table.assign(y=np.where(table.fold == 0, 1 - table.y, table.y)))
    assert (
        flipped.results["models"]["raw/m"]["fits"][0]
        == finished.results["models"]["raw/m"]["fits"][0]
    )


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_recalibration_mends_an_overconfident_model(method):
    table = cohort(3000, signal=1)
    table = table.assign(again=table.x3 + 0.01 * table.x0, thrice=table.x3 + 0.01 * table.x1)
    plain, mended = (
        run(recipe("naive_bayes", **extra), table)
        for extra in ({}, {"calibration": {"use": method}})
    )
    assert value(plain, "calibration_slope") < 0.5
    assert value(mended, "calibration_slope") == pytest.approx(1, abs=0.15)
    assert (mended.predictions.decision == plain.predictions.decision).all()


def test_subgroups_have_counts_and_their_own_metrics():
    table = cohort(600).assign(
        Sex=np.tile(["f", "m", "m"], 200), clinic=np.repeat(["east", "west"], 300)
    )
    finished = analyse(recipe(), table, "subgroups")
    women, rows = (
        finished.table("subgroups").query("subgroup == 'f'").iloc[0],
        finished.predictions.query("row % 3 == 0"),
    )
    assert (women.rows, women.cases) == (200, rows.outcome.sum())
    assert women.low < women.value == pytest.approx(roc_auc_score(rows.outcome, rows.risk))
    chosen = run(
        recipe(
            data={"use": "table", "target": "y", "drop": ["clinic"]},
            analyses=dict.fromkeys(diabfw.defaults().analyses, False)
            | {"subgroups": {"by": ["clinic"]}},
        ),
        table,
        metrics_only=False,
    )
    assert set(chosen.table("subgroups").subgroup) == {"east", "west"}


@pytest.mark.parametrize("grouped", [False, True])
def test_odds_ratios_equal_statsmodels(grouped):
    table = cohort(400, 2).assign(
        ward=np.tile(list("aabc"), 100), person=np.arange(400) // (1 + grouped)
    )
    ours = analyse(
        recipe(data={"use": "table", "target": "y", "group": "person"}), table, "odds_ratios"
    ).table("odds_ratios")
    design = pd.get_dummies(table[["x0", "x1", "ward"]], drop_first=True, dtype=float)
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": table.person}} if grouped else {}
    for model, columns in (("univariate", ["x1"]), ("multivariate", list(design))):
        fitted = sm.Logit(table.y, sm.add_constant(design[columns])).fit(disp=0, **robust)
        row = ours[(ours.model == model) & (ours.variable == "x1")].iloc[0]
        expected = np.exp([fitted.params.x1, *fitted.conf_int().loc["x1"]])
        np.testing.assert_allclose([row.odds_ratio, row.low, row.high], expected, rtol=2e-3)
    assert ours.query("variable == 'ward'").term.tolist() == ["b against a", "c against a"] * 2


def test_shap_values_match_the_definition_and_add_up():
    random = np.random.default_rng(0)
    rows, background = (
        diabfw.Features.numbered(random.normal(size=(3, 4)), "x"),
        random.normal(size=(5, 4)),
    )

    def risk(features):
        a, b, c, _ = features.values.T
        return 1 / (1 + np.exp(-a - b * c))

    exact = np.zeros((3, 4))
    for order, (number, row) in itertools.product(
        itertools.permutations(range(4)), enumerate(rows.values)
    ):
        steps = [
            risk(
                attrs.evolve(rows, values=np.where(np.isin(range(4), order[:n]), row, background))
            ).mean()
            for n in range(5)
        ]
        exact[number, list(order)] += np.diff(steps) / 24
    base, few = shapley_values(risk, rows, background)
    np.testing.assert_allclose(base + few.sum(axis=1), risk(rows))
    assert not few[:, 3].any()
    np.testing.assert_allclose(
        shapley_values(risk, rows, np.tile(background, (200, 1)))[1], exact, atol=2e-3
    )


def test_explanations_reach_the_users_variables_through_a_network_and_a_vote():
    document = recipe(
        features={
            "raw": {"steps": PREPARE},
            "net": {"from": "raw", "steps": [{"use": "dense", "epochs": 15, "layers": [8]}]},
        },
        models={"rf": {"use": "random_forest", "n_estimators": 20, "features": ["net", "raw"]}},
        ensembles={"vote": {"use": "soft_vote", "members": ["net/rf", "raw/rf"]}},
        primary="vote",
    )
    finished = analyse(
        document,
        cohort(400, signal=3).assign(ward=np.tile(list("abcd"), 100)),
        "permutation",
        "shap",
        "tree_importance",
        "training_curves",
    )
    importances = [
        finished.table("permutation_importance").set_index("variable").auc_drop,
        finished.table("shap").groupby("variable").shap.std(),
        finished.table("tree_importance").set_index("variable").importance,
    ]
    for each in importances:
        assert (set(each.index), each.idxmax()) == ({"x0", "x1", "x2", "x3", "ward"}, "x3")
    waterfall = finished.table("shap_waterfall")
    assert waterfall.base[0] + waterfall.shap.sum() == pytest.approx(waterfall.risk[0])
    assert finished.table("training_curves").dropna()["round"].tolist() == list(range(1, 16))


PATIENTS = pd.DataFrame(
    {
        "Age": [39, 40, 54, 65],
        "Sex": ["female", "male", "female", "male"],
        "BMI": [24.9, 25, 30, 41],
        "waist": [79, 94, 89, 103],
        "active": ["yes", "no", None, "no"],
        "parent": ["no", "no", "yes", "yes"],
        "y": [0, 0, 1, 1],
    }
)


@pytest.mark.parametrize(
    ("name", "points", "lacking"),
    [
        ("ada", [0, 4, 5, 9], ["gestational_diabetes", "hypertension"]),
        (
            "findrisc",
            [0, 6, 12, 18],
            [
                "daily_vegetables",
                "blood_pressure_medication",
                "high_glucose",
                "distant_family_history",
            ],
        ),
    ],
)
def test_questionnaires_score_as_on_paper_and_say_what_they_lack(name, points, lacking):
    loaded = diabfw.component("dataset", "table", target="y").load(
        diabfw.DataRequest(frame=PATIENTS)
    )
    score = diabfw.component("classifier", name, items={"family_history": "parent"})
    fitted = score.fit(
        diabfw.Sample(loaded.predictors, loaded.outcome, loaded.groups), diabfw.Context()
    )
    assert fitted.points(loaded.predictors).tolist() == points
    assert (fitted.score(loaded.predictors) > 0.5).tolist() == [False, False, True, True]
    assert fitted.details()["lacking"] == lacking


def test_a_questionnaire_in_a_run_is_recalibrated_and_refuses_scaled_variables():
    finished = run(recipe("ada", [], data={"use": "nhanes"}))
    assert "gestational_diabetes, family_history, hypertension" in findings(finished)["model-note"]
    assert value(finished) > 0.72
    assert value(finished, "calibration_slope") == pytest.approx(1, abs=0.1)
    with pytest.raises(diabfw.InputError, match="a feature set with no steps"):
        run(recipe("ada", data={"use": "nhanes"}))
