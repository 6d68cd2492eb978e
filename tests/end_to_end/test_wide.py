"""Tables with more columns than Newton's whole Hessian, or a pass for each variable, can afford."""

import numpy as np
import pandas as pd
import pytest
from helpers import recipe, run
from pages import prose
from sklearn.linear_model import LogisticRegression

import diabfw
from diabfw_kit import newton
from diabfw_kit.cox import RiskSets, fit_cox
from diabfw_kit.logistic import expit, fit_logistic
from diabfw_kit.shapley import shapley_values


def wide(rows, columns):
    random = np.random.default_rng(0)
    values = random.normal(size=(rows, columns)) + 0.3 * random.normal(size=(rows, 1))
    return values, 1 * (random.random(rows) < expit(2 * values[:, -1] - 2 * values[:, 3]))


@pytest.mark.parametrize("ridge", [0.5, 50])
def test_logistic_regression_is_scikit_learns(ridge):
    values, outcome = wide(200, 900)
    values, weights = values * np.geomspace(0.1, 10, 900), 1.0 + np.arange(200) % 3
    theirs = LogisticRegression(C=1 / ridge, solver="newton-cholesky", tol=1e-12)
    theirs.fit(values, outcome, weights)
    ours = fit_logistic(values, outcome, ridge=ridge, weights=weights)
    assert ours.converged
    np.testing.assert_allclose(ours.slopes, theirs.coef_[0], atol=1e-5)


def test_coxs_model_is_the_same_by_either_way(monkeypatch):
    values, event = wide(150, 450)
    sets = RiskSets(1.0 + np.arange(150) % 20, event == 1, np.ones(150))
    by_gradients = fit_cox(values, sets, ridge=5).slopes
    monkeypatch.setattr(newton, "_MOST_FOR_A_WHOLE_HESSIAN", 1000)
    np.testing.assert_allclose(by_gradients, fit_cox(values, sets, ridge=5).slopes, atol=1e-5)


def test_variables_that_move_as_one_leave_the_others_their_shap_values():
    values, slopes = wide(9, 7)[0], np.arange(7.0)
    rows, explained = diabfw.Features.numbered(values[:4], "x"), np.array([1, 5])
    _, found = shapley_values(lambda each: each.values @ slopes, rows, values[4:], 0, explained)
    exact = (values[:4] - values[4:].mean(axis=0)) * slopes
    np.testing.assert_allclose(found, exact[:, explained])


def test_the_variables_that_matter_are_among_those_explained():
    values, outcome = wide(500, 150)
    table = pd.DataFrame(values).add_prefix("m").assign(y=outcome)
    finished = run(recipe({"use": "logistic", "C": 0.05}), table, metrics_only=False)
    for name, key in (("permutation_importance", "auc_drop"), ("shap", "mean_absolute")):
        found = finished.table(name).drop_duplicates("variable")
        assert set(found.nlargest(2, key).variable) == {"m3", "m149"}
    assert finished.table("shap").variable.nunique() == 100
    assert "Of 150 variables" in prose(finished, "explanations")
    patient = table.drop(columns="y").head(1).assign(m149=3.0, m3=0.0)
    assert diabfw.load(finished.folder).predict(patient, explain=True).reasons[0].startswith("m149")
