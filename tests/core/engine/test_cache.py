import numpy as np
import pytest
from helpers import cohort, recipe, run

from diabfw_storage.cache import cache_folder, cached_files

STEPS = [{"use": "spy_step", "name": "first"}, {"use": "spy_step", "name": "second"}]


def refitted(seen, table, **overrides):
    seen.clear()
    finished = run(recipe("spy", STEPS), table, cache=True, overrides=overrides)
    return {name for kind, name, *_ in seen if kind == "fit"}, finished.results["models"]


def test_only_what_changed_is_fitted_again(seen):
    table = cohort(100)
    everything, results = refitted(seen, table)
    assert everything == {"first", "second", "spy"}
    assert refitted(seen, table) == (set(), results)
    assert refitted(seen, table, title="Another")[0] == set()
    assert refitted(seen, table, **{"models.m.name": "new"})[0] == {"new"}
    assert refitted(seen, table, **{"features.raw.steps.1.name": "new"})[0] == {"new", "spy"}
    assert refitted(seen, table, seed=1)[0] == everything
    assert refitted(seen, table.assign(x1=table.x1 + 1e-9))[0] == everything


@pytest.mark.parametrize("changed", ["y", "person"])
def test_other_outcomes_or_groups_on_the_same_predictors_are_fitted_again(seen, changed):
    table = cohort(100).assign(fold=np.arange(100) // 50, person=np.arange(100))
    fixed = {"evaluation": {"use": "by_column", "column": "fold"}, "data.group": "person"}
    everything, _ = refitted(seen, table, **fixed)
    other = {"y": 1 - table.y, "person": table.person // 2}[changed]
    assert refitted(seen, table.assign(**{changed: other}), **fixed)[0] == everything


@pytest.mark.parametrize("cache", [False, True])
def test_each_candidate_of_a_search_has_inner_scores_of_its_own(cache):
    for tried in ([1, 40], [40, 1]):
        finished = run(
            recipe({"use": "knn", "tune": {"n_neighbors": tried}}), cohort(), cache=cache
        )
        fits = finished.results["models"]["raw/m"]["fits"]
        assert [fit["tuned"] for fit in fits] == [{"n_neighbors": 40}] * 5


@pytest.mark.parametrize("what", ["_environment", "_source"])
def test_other_code_does_not_use_these_fits(seen, monkeypatch, what):
    everything, _ = refitted(seen, cohort(100))
    monkeypatch.setattr(f"diabfw.engine.cache.{what}", lambda *_: "newer")
    assert refitted(seen, cohort(100))[0] == everything


def test_every_kind_of_fit_comes_back_exactly():
    names = [
        "random_forest",
        "svc",
        "knn",
        "naive_bayes",
        "xgboost",
        "lightgbm",
        "catboost",
        "adaboost",
    ]
    models = {name: {"use": name, "features": ["raw"]} for name in names}
    models["dense"] = {"use": "dense", "epochs": 2, "patience": 1, "features": ["raw"]}
    models["named"] = {
        "use": "sklearn",
        "name": "QuadraticDiscriminantAnalysis",
        "features": ["raw"],
    }
    document = recipe(models=models, evaluation={"use": "holdout"})
    cold = run(document, cohort(150), cache=True)
    written = {
        path: path.stat().st_ino for _, _, path in cached_files() if path.parent == cache_folder()
    }
    assert run(document, cohort(150), cache=True).results == cold.results
    assert {path: path.stat().st_ino for path in written} == written


def test_a_variable_that_changes_a_components_results_is_part_of_the_key(seen, monkeypatch):
    monkeypatch.setattr("spies.SpyClassifier.environment", ("SPY_MODE",))
    refitted(seen, cohort(100))
    monkeypatch.setenv("SPY_MODE", "other")
    assert refitted(seen, cohort(100))[0] == {"spy"}


def test_a_second_run_explains_its_model_without_scoring_again(monkeypatch):
    from diabfw_classifiers.linear import Linear

    scored, score = [], Linear.score
    monkeypatch.setattr(Linear, "score", lambda s, rows: scored.append(len(rows)) or score(s, rows))

    def explained(strength):
        scored.clear()
        document = recipe({"use": "logistic", "C": strength}, outputs=["model"])
        finished = run(document, cohort(100), cache=True, metrics_only=False)
        return finished.table("shap").to_csv() + finished.table("permutation_importance").to_csv()

    first, rows = explained(1.0), sum(scored)
    assert explained(1.0) == first
    assert sum(scored) < rows / 50
    assert explained(0.001) != first
