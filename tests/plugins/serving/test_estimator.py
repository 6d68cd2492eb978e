import pickle

import numpy as np
import pytest
from helpers import clinic, recipe, trained

import diabfw

TABLE = clinic()
X, NEW = TABLE.drop(columns="y"), clinic(40, seed=1).drop(columns="y")


def test_a_recipe_is_a_scikit_learn_classifier():
    from sklearn.base import clone
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    ours, numbers, labels = (
        diabfw.RecipeClassifier(recipe()),
        TABLE[["age", "glucose"]].to_numpy(),
        TABLE.y.map({0: "healthy", 1: "ill"}),
    )
    scores = [
        cross_val_score(
            make_pipeline(StandardScaler(), each), numbers, labels, scoring="neg_log_loss"
        )
        for each in (ours, LogisticRegression(tol=1e-9))
    ]
    np.testing.assert_allclose(*scores, atol=1e-6)
    fitted = clone(ours).fit(TABLE.drop(columns="y"), labels)
    assert set(fitted.predict(NEW)) == {"healthy", "ill"}
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(fitted)).predict_proba(NEW.iloc[:, ::-1]),
        fitted.predict_proba(NEW),
    )
    search = GridSearchCV(
        ours,
        {"overrides": [{"models.m.C": 1e-5}, {"models.m.C": 1.0}]},
        scoring="neg_log_loss",
        cv=2,
    )
    assert search.fit(numbers, labels).best_index_ == 1


@pytest.mark.parametrize("model", ["logistic", {"use": "random_forest", "max_depth": 1}])
def test_it_gives_the_saved_models_risks_with_the_recipes_prevalence(model):
    document = recipe(model, data={"use": "table", "target": "y", "prevalence": 0.05})
    trained(document, TABLE, "out")
    risks = diabfw.RecipeClassifier(document).fit(X, TABLE.y).predict_proba(NEW)[:, 1]
    np.testing.assert_allclose(risks, diabfw.load("out").predict(NEW).risk)
    assert risks.mean() < 0.12


def test_it_protects_the_sensitivity_of_the_class_that_is_named_and_never_guesses():
    document, labels = (
        recipe(decision={"sensitivity": 0.95}),
        TABLE.y.map({1: "diabetic", 0: "healthy"}),
    )
    with pytest.raises(diabfw.InputError, match="say which is a case"):
        diabfw.RecipeClassifier(document).fit(X, labels)
    named = document | {"data": document["data"] | {"positive": "diabetic"}}
    for each in (
        diabfw.RecipeClassifier(document, positive="diabetic"),
        diabfw.RecipeClassifier(named),
    ):
        each.fit(X, labels)
        assert np.mean(each.predict(X[TABLE.y == 1]) == "diabetic") > 0.9
        assert each.predict_proba(X)[:, 0].mean() == pytest.approx(TABLE.y.mean(), abs=0.01)


def test_it_refuses_as_a_saved_model_does_unless_told_not_to():
    fitted, odd = diabfw.RecipeClassifier(recipe()).fit(X, TABLE.y), NEW[:1].assign(sex="other")
    with pytest.raises(diabfw.InputError, match="sex: 'other' is not one of its levels"):
        fitted.predict(odd)
    fitted.set_params(refuse=False)
    np.testing.assert_equal(fitted.predict_proba(odd), fitted.predict_proba(odd.assign(sex=None)))


def test_a_rule_may_be_removed_or_name_a_patient_of_another_fold():
    rules = {"adult": False, "left": "pid not in ['P3', 'P499']"}
    table = X.assign(pid=[f"P{n}" for n in range(500)])
    classifier = diabfw.RecipeClassifier(
        recipe(data={"use": "table", "target": "y", "include": rules})
    )
    assert classifier.fit(table[:300], TABLE.y[:300]).predict_proba(NEW).shape == (40, 2)
