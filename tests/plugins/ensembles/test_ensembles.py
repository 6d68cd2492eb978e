import numpy as np
import pytest
from helpers import PREPARE, cohort, recipe, run, value

import diabfw

MODELS = {
    "lr": {"use": "logistic", "features": ["raw"]},
    "knn": {"use": "knn", "n_neighbors": 1, "features": ["raw"]},
    "dt": {"use": "decision_tree", "features": ["raw"]},
    "nb": {"use": "naive_bayes", "features": ["raw"]},
}
MEMBERS = [f"raw/{name}" for name in MODELS]


def combined(use, **options):
    document = recipe(models=MODELS, ensembles={"all": {"use": use, "members": MEMBERS, **options}})
    finished = run(document, cohort(500, signal=1))
    return finished, finished.predictions.pivot(index="row", columns="model")


def weights(finished):
    return [fit["weights"] for fit in finished.results["models"]["all"]["fits"]]


@pytest.mark.parametrize("given", ["equal", [3, 0, 1, 2]])
def test_a_soft_vote_is_the_weighted_mean_of_its_members_own_scores(given):
    _, wide = combined("soft_vote", weights=given)
    expected = np.average(wide.score[MEMBERS], axis=1, weights=None if given == "equal" else given)
    np.testing.assert_allclose(wide.risk["all"], expected)


def test_a_hard_vote_is_the_majority_and_its_share_of_votes_is_recalibrated():
    finished, wide = combined("hard_vote")
    assert (wide.decision["all"] == (wide.decision[MEMBERS].sum(axis=1) > 2)).all()
    assert value(finished, "calibration_slope", "all") == pytest.approx(1, abs=0.2)


def test_weights_come_from_held_out_rows_so_memorising_earns_nothing():
    for each in weights(combined("soft_vote", weights="accuracy")[0]):
        assert each["raw/lr"] > max(each["raw/knn"], each["raw/dt"])
    for each in weights(combined("select_best")[0]):
        assert each["raw/lr"] + each["raw/nb"] == 1


def test_a_stack_does_about_as_well_as_its_best_member():
    finished, _ = combined("stack")
    assert value(finished, "brier", "all") < value(finished, "brier", "raw/lr") + 0.006


@pytest.mark.parametrize(
    ("model", "step"),
    [
        ("logistic", "smote"),
        ("logistic", "adasyn"),
        ("logistic", "undersample"),
        ("logistic", "oversample"),
        ({"use": "logistic", "class_weight": "balanced"}, "min_max"),
    ],
)
def test_a_rebalanced_model_gives_true_risks_and_keeps_its_own_decisions(model, step):
    table = cohort(1500, signal=1, prevalence=0.12)
    document = recipe(
        model,
        [*PREPARE, {"use": step}],
        ensembles={"vote": {"use": "soft_vote", "members": ["raw/m"]}},
    )
    for _, rows in run(document, table).predictions.groupby("model"):
        assert rows.score.mean() > 0.35
        assert rows.risk.mean() == pytest.approx(table.y.mean(), abs=0.01)
        assert (rows.decision == (rows.score > 0.5)).all()


def test_too_few_cases_for_smote_are_counted():
    table = cohort(100).assign(y=[1] * 5 + [0] * 95)
    with pytest.raises(diabfw.InputError, match=r"steps\[0\]: .*4 cases and 76 non-cases"):
        diabfw.check(recipe(steps=[{"use": "smote"}]), data=table)
