import itertools

import attrs
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import PREPARE, analyse, cohort, recipe, run
from scipy.interpolate import CubicSpline
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

import diabfw
from diabfw_kit.shapley import shapley_values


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
    for _, (name, threshold, benefit, *_) in finished.table("decision_curve").iterrows():
        treated = (rows.risk >= threshold) | (name == "treat all")
        gain, harm = ((treated & (rows.outcome == label)).mean() for label in (1, 0))
        assert benefit == pytest.approx(gain - harm * threshold / (1 - threshold))
    assert (
        finished.table("confusion").iloc[0, 1:].tolist()
        == pd.crosstab(rows.outcome, rows.decision).to_numpy().ravel().tolist()
    )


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
        finished.table("shap").groupby("variable").mean_absolute.first(),
        finished.table("tree_importance").set_index("variable").importance,
    ]
    for each in importances:
        assert (set(each.index), each.idxmax()) == ({"x0", "x1", "x2", "x3", "ward"}, "x3")
    waterfall = finished.table("shap_waterfall")
    assert waterfall.base[0] + waterfall.shap.sum() == pytest.approx(waterfall.risk[0])
    assert finished.table("training_curves").dropna()["round"].tolist() == list(range(1, 16))


def test_bands_can_be_set_and_a_subgroup_with_few_cases_has_no_figure():
    table = cohort(900).assign(
        age=np.arange(900) % 60 + 20, ward=np.repeat(list("abc"), [40, 400, 460])
    )
    table.loc[:39, "y"] = [1] + [0] * 39
    analyses = dict.fromkeys(diabfw.defaults().analyses, False)
    analyses["subgroups"] = {"by": ["ward"], "bands": {"age": [45, 65]}}
    data = {"use": "table", "target": "y", "drop": ["age"]}
    found = run(recipe(data=data, analyses=analyses, outputs=[]), table, metrics_only=False).table(
        "subgroups"
    )
    sizes = found.groupby("subgroup").rows.first()
    assert sizes[["under 45", "45 to under 65", "65 and over"]].tolist() == [375, 300, 225]
    assert found.query("subgroup == 'a'").value.isna().all()
    assert found.query("subgroup == 'b'").dropna(subset="value").metric.tolist() == ["auc"]
    assert found.dropna(subset="cases").query("variable == 'ward'").subgroup.unique().tolist() == [
        "c"
    ]


def test_a_missing_answer_is_not_counted_as_the_reference():
    table = cohort(900, 1).assign(ward=np.tile(["a", "a", "b", None], 225))
    table.loc[table.ward.isna() & (table.index % 3 == 0), "y"] = 1
    ours = analyse(recipe(), table, "odds_ratios").table("odds_ratios")
    design = table[["x0"]].assign(b=1.0 * (table.ward == "b"), gap=1.0 * table.ward.isna())
    expected = np.exp(sm.Logit(table.y, sm.add_constant(design)).fit(disp=0).params.b)
    assert ours.query("term == 'b against a'").odds_ratio.iloc[-1] == pytest.approx(
        expected, rel=1e-4
    )


def test_the_smooth_curve_and_the_table_of_thresholds_equal_their_references():
    finished = analyse(
        recipe(evaluation={"use": "holdout", "test_size": 0.5}), cohort(2000), "curves"
    )
    rows, curve = finished.predictions, finished.table("smooth_calibration")
    logits, grid = (np.log(risk / (1 - risk)).to_numpy() for risk in (rows.risk, curve.risk))
    knots = np.quantile(logits, [0.05, 0.35, 0.65, 0.95])
    natural = CubicSpline(knots, np.eye(4), bc_type="natural")

    def basis(values):
        inside = values.clip(knots[0], knots[-1])
        return natural(inside) + natural(inside, 1) * (values - inside)[:, None]

    fitted = sm.GLM(rows.outcome, basis(logits), sm.families.Binomial()).fit(cov_type="HC0")
    expected = fitted.get_prediction(basis(grid)).summary_frame()[
        ["mean", "mean_ci_lower", "mean_ci_upper"]
    ]
    np.testing.assert_allclose(curve[["observed", "low", "high"]], expected, atol=1e-4)
    for row in finished.table("net_benefit").itertuples():
        assert row.sensitivity == pytest.approx(
            (rows.risk[rows.outcome == 1] >= row.threshold).mean()
        )
        assert row.sensitivity_low < row.sensitivity <= row.sensitivity_high
