import numpy as np
import pytest
from helpers import cohort, predictions, recipe, run, trained, value
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

import diabfw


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


def test_a_cutoff_takes_one_rule_and_says_which():
    assert diabfw.component("decider", "cutoff").describe() == "A score above 0.5 was a yes."
    for wrong in ({"threshold": 0.3, "youden": True}, {"sensitivity": 0.0}):
        with pytest.raises(diabfw.InputError):
            diabfw.component("decider", "cutoff", **wrong)
    made = predictions()
    made = diabfw.Predictions(made.outcome, 1 - made.score, made.decision, made.risk)
    everyone = diabfw.component("decider", "cutoff", sensitivity=1.0).choose(lambda: made)
    assert (made.score[made.outcome == 1] > everyone).all()
