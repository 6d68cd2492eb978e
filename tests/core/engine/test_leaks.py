import numpy as np
import pandas as pd
import pytest
from helpers import PREPARE, cohort, findings, recipe, run, value

FOREST = {"use": "random_forest", "n_estimators": 30}
BY_FOLD = {"use": "by_column", "column": "fold"}


def everything(first_steps=()):
    """A recipe with each stage that could be tempted by a test row."""
    return {
        "data": {"use": "table", "target": "y"},
        "evaluation": BY_FOLD,
        "inner": {"folds": 2},
        "features": {
            "raw": {
                "steps": [
                    *first_steps,
                    *PREPARE,
                    {"use": "select_extra_trees", "keep": 3, "n_estimators": 10},
                ]
            },
            "balanced": {"from": "raw", "steps": [{"use": "smote"}]},
            "net": {
                "from": "balanced",
                "steps": [{"use": "dense", "layers": [4], "epochs": 3, "patience": 1}],
            },
            "both": {"from": ["balanced", "net"]},
        },
        "models": {
            "rf": {**FOREST, "features": ["raw", "both"], "tune": {"max_depth": [2, 5]}},
            "svc": {"use": "svc", "features": ["balanced"]},
            "xgb": {"use": "xgboost", "features": ["raw"], "patience": 3},
        },
        "ensembles": {
            "vote": {"use": "soft_vote", "weights": "accuracy", "members": ["both/rf", "raw/xgb"]},
            "stack": {"use": "stack", "members": ["vote", "balanced/svc"]},
        },
    }


def test_no_fit_sees_a_test_row_or_its_group(seen):
    table = cohort(200, prevalence=0.3).assign(patient=np.arange(200) // 2)
    document = recipe(
        steps=[{"use": "spy_step", "name": "step"}, {"use": "oversample"}],
        data={"use": "table", "target": "y", "group": "patient"},
        evaluation={"use": "holdout"},
        models={
            "tuned": {"use": "spy", "features": ["raw"], "tune": {"name": ["a", "b"]}},
            "stopping": {"use": "spy", "features": ["raw"], "stops": True},
        },
        ensembles={"stack": {"use": "stack", "members": ["raw/tuned", "raw/stopping"]}},
    )
    tested = set(table.x0[run(document, table).predictions.row])
    patient = dict(zip(table.x0, table.patient, strict=True))

    def patients(rows):
        return {patient[row] for row in rows}

    fits = [event for event in seen if event[0] == "fit"]
    assert len(fits) > 20
    assert any(aside for *_, aside in fits)
    for _, _, trained, aside in fits:
        assert not patients(trained | aside) & patients(tested)
        assert not patients(trained) & patients(aside)
    for _, _, trained, scored in (event for event in seen if event[0] == "score"):
        assert not patients(trained) & patients(scored)


def test_validation_rows_are_set_aside_before_any_step(seen):
    document = recipe(
        {"use": "spy", "stops": True},
        [{"use": "spy_step", "name": "step"}],
        evaluation={"use": "holdout"},
    )
    run(document, cohort(200))
    (_, _, step_rows, _), (_, _, model_rows, aside) = (e for e in seen if e[0] == "fit")
    assert step_rows == model_rows
    assert (len(model_rows), len(aside)) == (128, 32)


def test_nothing_is_fitted_twice_on_the_same_rows(seen):
    members = ["raw/a", "raw/b"]
    document = recipe(
        steps=[{"use": "spy_step", "name": "step"}],
        models={name: {"use": "spy", "name": name, "features": ["raw"]} for name in "ab"},
        ensembles={
            use: {"use": use, "members": members} for use in ("stack", "select_best", "hard_vote")
        },
    )
    run(document, cohort(100), jobs=3)
    fits = [(name, frozenset(rows)) for kind, name, rows, _ in seen if kind == "fit"]
    assert len(fits) == len(set(fits)) == 3 * 5 * (1 + 5)


def test_changing_test_labels_changes_no_prediction():
    table = cohort(240, prevalence=0.3).assign(fold=np.arange(240) % 2)
    flipped = table.assign(y=np.where(table.fold == 0, 1 - table.y, table.y))
    before, after = (
        run(everything(), each).predictions.query("fold == 0") for each in (table, flipped)
    )
    assert (before.outcome != after.outcome).all()
    pd.testing.assert_frame_equal(
        before.drop(columns="outcome"), after.drop(columns="outcome"), check_exact=True
    )


def test_results_are_identical_for_any_number_of_jobs():
    table = cohort(240, prevalence=0.3).assign(fold=np.arange(240) % 2)
    one, *others = (run(everything(), table, jobs=jobs) for jobs in (1, 3, 40))
    for other in others:
        assert other.results == one.results
        assert (other.folder / "predictions.csv").read_bytes() == (
            one.folder / "predictions.csv"
        ).read_bytes()


def test_an_unrelated_model_changes_no_result():
    alone, beside = recipe(FOREST), recipe(FOREST)
    beside["models"] = {"first": {"use": "extra_trees", "features": ["raw"]}, **beside["models"]}
    first, second = (run(each, cohort()).results["models"]["raw/m"] for each in (alone, beside))
    assert first == second


@pytest.mark.parametrize("copies", [1, 4])
def test_random_labels_score_chance(copies):
    table = pd.concat([cohort(600, signal=0)] * copies).sample(frac=1, random_state=0)
    assert value(run(recipe(FOREST), table)) == pytest.approx(0.5, abs=0.07)


def test_repeats_split_apart_would_have_leaked():
    protocol = {"apart": {"why": "To compare.", "set": {"leaks": {"split_repeats": True}}}}
    table = pd.concat([cohort(300, signal=0)] * 4)
    assert value(run(recipe(FOREST, paper={"protocol": protocol}), table, as_published=True)) > 0.95


def test_selection_among_noise_columns_scores_chance():
    steps = [*PREPARE, {"use": "select_extra_trees", "keep": 10, "n_estimators": 40}]
    assert value(run(recipe(steps=steps), cohort(400, 500, signal=0))) == pytest.approx(
        0.5, abs=0.09
    )


@pytest.mark.parametrize("evaluation", [{"use": "kfold"}, BY_FOLD])
@pytest.mark.parametrize("agreement", [0.0, 0.7])
def test_a_coarse_table_scores_what_it_holds(evaluation, agreement):
    from sklearn.metrics import roc_auc_score

    random = np.random.default_rng(0)
    answers = random.random((5000, 3)) < 0.4
    answers = np.where(random.random((5000, 3)) < agreement, answers[:, :1], answers)
    # No model could guess these risks for a pattern that it had not seen.
    truth = np.array([0.1, 0.8, 0.7, 0.2, 0.6, 0.1, 0.3, 0.9])[answers @ [1, 2, 4]]
    table = pd.DataFrame(np.where(answers, "yes", "no"), columns=list("abc"))
    table["y"] = (random.random(5000) < truth).astype(int)
    if evaluation is BY_FOLD:
        table["fold"] = np.arange(5000) % 5
    finished = run(recipe("decision_tree", evaluation=evaluation), table)
    assert value(finished) == pytest.approx(roc_auc_score(table.y, truth), abs=0.015)
    assert "repeats-by-chance" in findings(finished)
    assert "rows-left-training" not in findings(finished)


@pytest.mark.parametrize("columns", [6, 10, 14])
def test_copies_are_found_among_yes_no_answers(columns):
    random = np.random.default_rng(1)
    table = (
        pd.DataFrame(random.integers(2, size=(400, columns + 1)))
        .add_prefix("q")
        .rename(columns={"q0": "y"})
    )
    assert value(run(recipe(FOREST), pd.concat([table] * 4))) < 0.6


def test_a_test_patients_other_rows_leave_training_and_are_counted(seen):
    table = cohort(100).assign(fold=np.arange(100) % 2, person=np.r_[np.arange(20) // 2, 100:180])
    document = recipe(
        "spy", [], evaluation=BY_FOLD, data={"use": "table", "target": "y", "group": "person"}
    )
    finished = run(document, table)
    assert [split["removed"] for split in finished.results["splits"]] == [10, 10]
    assert findings(finished)["rows-left-training"].startswith("20 rows")
    assert all(not rows & set(table.x0[:20]) for kind, _, rows, _ in seen if kind == "fit")
    assert finished.results["data"]["predictors"] == ["x0", "x1", "x2", "x3"]


def test_groups_and_repeats_link_up():
    table = cohort(120).assign(person=np.arange(120) // 2)
    table.iloc[2, :4] = table.iloc[0, :4]
    document = recipe(
        data={"use": "table", "target": "y", "group": "person"},
        evaluation={"use": "kfold", "repeats": 3},
    )
    folds = run(document, table).predictions.query("row < 4").groupby("repeat").fold.nunique()
    assert folds.tolist() == [1, 1, 1]
