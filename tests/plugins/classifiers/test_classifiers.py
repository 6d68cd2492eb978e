import warnings

import attrs
import numpy as np
import pytest
from helpers import cohort, fit, recipe, run, sample, samples, value
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.metrics import log_loss, roc_auc_score

import diabfw
from diabfw_classifiers.forest import Forest

TRAIN, TEST = samples()


def theirs(estimator):
    return estimator.fit(TRAIN.features.values, TRAIN.outcome).predict_proba(TEST.features.values)[
        :, 1
    ]


def boosters():
    import catboost
    import lightgbm
    import xgboost

    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return {
        "xgboost": xgboost.XGBClassifier(n_jobs=1),
        "lightgbm": lightgbm.LGBMClassifier(n_jobs=1, verbose=-1),
        "catboost": catboost.CatBoostClassifier(100, 0.1, border_count=31, random_seed=0, **quiet),
    }


@pytest.mark.parametrize(
    ("name", "options", "reference"),
    [
        ("logistic", {"C": 0.3}, linear_model.LogisticRegression(C=0.3, tol=1e-10)),
        (
            "logistic",
            {"class_weight": "balanced"},
            linear_model.LogisticRegression(class_weight="balanced", tol=1e-10),
        ),
        (
            "decision_tree",
            {"max_depth": 3, "min_samples_leaf": 15},
            tree.DecisionTreeClassifier(max_depth=3, min_samples_leaf=15),
        ),
        (
            "decision_tree",
            {"max_depth": 2, "criterion": "entropy"},
            tree.DecisionTreeClassifier(max_depth=2, criterion="entropy"),
        ),
        (
            "adaboost",
            {"learning_rate": 0.5},
            ensemble.AdaBoostClassifier(learning_rate=0.5, random_state=0),
        ),
        ("naive_bayes", {}, naive_bayes.GaussianNB()),
        ("knn", {"n_neighbors": 4}, neighbors.KNeighborsClassifier(4)),
        (
            "sklearn",
            {"name": "GradientBoostingClassifier", "params": {"max_depth": 2}},
            ensemble.GradientBoostingClassifier(max_depth=2, random_state=0),
        ),
    ],
)
def test_scores_equal_scikit_learns(name, options, reference):
    ours = fit("classifier", name, TRAIN, **options).score(TEST.features)
    np.testing.assert_allclose(ours, theirs(reference), atol=1e-6)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "catboost"])
def test_boosters_equal_their_libraries(name):
    with warnings.catch_warnings(action="ignore"):
        expected = theirs(boosters()[name])
    np.testing.assert_allclose(
        fit("classifier", name, TRAIN).score(TEST.features), expected, atol=1e-6
    )


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "catboost"])
def test_boosters_score_with_their_best_round(name):
    fitted = fit(
        "classifier", name, attrs.evolve(TRAIN, validation=TEST), patience=5, learning_rate=0.4
    )
    losses = fitted.curves()["validation_loss"]
    assert fitted.details()["rounds"] == np.argmin(losses) + 1 == len(losses) - 5
    assert log_loss(TEST.outcome, fitted.score(TEST.features)) == pytest.approx(
        min(losses), rel=1e-5
    )


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "catboost"])
def test_boosters_read_an_unforeseen_gap_as_the_median(name):
    values = TRAIN.features.values + 100
    fitted = fit("classifier", name, sample(values, TRAIN.outcome), n_estimators=10)
    rows = np.tile(values[:1], (2, 1))
    rows[:, -1] = np.nan, np.median(values[:, -1])
    gap, median = fitted.score(sample(rows, [0, 0]).features)
    assert gap == median


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("random_forest", ensemble.RandomForestClassifier),
        ("extra_trees", ensemble.ExtraTreesClassifier),
        ("bagging", ensemble.BaggingClassifier),
    ],
)
def test_forests_are_as_near_to_scikit_learns_as_its_seeds_are_to_each_other(name, reference):
    first, second = (theirs(reference(n_estimators=200, random_state=seed)) for seed in (0, 1))
    ours = fit("classifier", name, TRAIN, n_estimators=200).score(TEST.features)
    assert np.abs(ours - first).mean() < 1.2 * np.abs(second - first).mean()


@given(st.integers(0, 1000), st.sampled_from([1, 3, None]), st.sampled_from([1, 70, 40_000]))
def test_trees_as_arrays_predict_exactly_what_scikit_learns_do(seed, depth, rows):
    random = np.random.default_rng(seed)
    values = random.normal(size=(200, 3)).round(1) * 1.1
    grown = ensemble.RandomForestClassifier(3, max_depth=depth, random_state=seed).fit(
        values, random.integers(2, size=200)
    )
    trees = [each.tree_ for each in grown.estimators_]
    # Values on and beside the thresholds are where rounding would show.
    new = random.choice(trees[0].threshold, (rows, 3)) + random.choice([-1e-7, 0, 1e-7], (rows, 3))
    forest = Forest.of(trees, [each.value[:, 0, 1] for each in trees], np.ones(3))
    np.testing.assert_allclose(
        forest.score(diabfw.Features.numbered(new, "x")), grown.predict_proba(new)[:, 1], atol=1e-12
    )


@pytest.mark.parametrize("precomputed", [True, False])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_the_svc_ranks_as_scikit_learns_does_and_gives_probabilities(
    kernel, precomputed, monkeypatch
):
    monkeypatch.setattr("diabfw_classifiers.svc._MOST_ROWS_PRECOMPUTED", 8000 * precomputed)
    margins = (
        svm.SVC(C=3, kernel=kernel)
        .fit(TRAIN.features.values, TRAIN.outcome)
        .decision_function(TEST.features.values)
    )
    scores = fit("classifier", "svc", TRAIN, C=3, kernel=kernel).score(TEST.features)
    assert spearmanr(scores, margins).statistic > 0.9999
    assert scores.mean() == pytest.approx(TEST.outcome.mean(), abs=0.06)


def test_an_svc_that_cannot_scale_says_so_before_the_run():
    with pytest.raises(diabfw.InputError, match=r"models.m: an exact SVC.*use lightgbm"):
        diabfw.check(recipe("svc"), data=cohort(70_000))
    with pytest.raises(diabfw.InputError, match=r"an exact SVC.*its 6\d,\d+ training rows"):
        diabfw.check(recipe("svc", [{"use": "smote"}]), data=cohort(45_000, prevalence=0.02))
    with pytest.raises(diabfw.InputError, match="GaussianProcessClassifier cannot scale"):
        diabfw.check(
            recipe({"use": "sklearn", "name": "GaussianProcessClassifier"}), data=cohort(20_000)
        )


def test_logistic_regression_survives_separation_and_wild_scales():
    values = TRAIN.features.values * [1e-8, 1e8, 0, 1, 1] + [0, 1e9, 5, 0, 0]
    outcome = (values[:, -1] > 0).astype(int)
    train = sample(values, outcome)
    assert (
        roc_auc_score(outcome, fit("classifier", "logistic", train, C=1e8).score(train.features))
        == 1
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"name": "os.system"}, "no classifier 'os.system'"),
        ({"name": "LinearSVC", "params": {"CC": 1}}, "Did you mean 'C'"),
        ({"name": "LinearSVC", "params": {"C": -1}}, "'C' parameter"),
        ({"name": "VotingClassifier"}, "wraps other estimators"),
    ],
)
def test_a_scikit_learn_name_and_its_parameters_are_checked(options, words):
    with pytest.raises(diabfw.InputError, match=words):
        diabfw.component("classifier", "sklearn", **options)


def test_a_scikit_learn_classifier_without_probabilities_is_tuned_and_recalibrated():
    model = {
        "use": "sklearn",
        "name": "RidgeClassifier",
        "tune": {"params": {"alpha": [1.0, 1e9]}},
        "search": {"metric": "brier"},
    }
    finished = run(recipe(model), cohort(600))
    fitted = finished.results["models"]["raw/m"]["fits"][0]
    assert (fitted["tuned"], fitted["recalibrated"]) == ({"params.alpha": 1.0}, True)
    assert value(finished, "calibration_slope") == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("rows", [200, 201, 400])
def test_an_extra_tree_sees_as_many_distinct_rows_as_it_may(rows):
    train = sample(np.arange(rows, dtype=float)[:, None], np.arange(rows) % 2)
    forest = diabfw.component("classifier", "extra_trees", max_samples=200)
    drawn, counts = forest._draw(rows, np.random.RandomState(0))
    assert (len(set(np.arange(rows)[drawn])), counts) == (200, 1)
    # A tree that is grown in full gives each of its own rows its outcome.
    one = fit("classifier", "extra_trees", train, max_samples=200, n_estimators=1)
    assert (one.score(train.features) == train.outcome).sum() >= 200
