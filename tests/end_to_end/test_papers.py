from pathlib import Path

import numpy as np
import pytest
from helpers import cli, cohort, findings, recipe, run, value
from sklearn.model_selection import StratifiedKFold

import diabfw

PAPERS = [name for name in diabfw.shipped_recipes() if diabfw.load_recipe(name).tables]
XGB_ALONE = {"models": {"xgb": {"use": "xgboost", "features": ["balanced"]}}}


def shrunk(name):
    """Overrides that keep a recipe's graph, and make its fits short."""
    document, overrides = (
        diabfw.load_recipe(name).document(),
        {"inner.folds": 2, "evaluation": {"use": "holdout"}},
    )
    parts = {f"models.{key}": table for key, table in document["models"].items()}
    for key, table in document["features"].items():
        parts |= {f"features.{key}.steps.{n}": step for n, step in enumerate(table["steps"])}
    for path, table in parts.items():
        small = {"epochs": 1, "n_estimators": 3, "layers": [8] * len(table.get("layers", ()))}
        overrides |= {f"{path}.{key}": small[key] for key in small.keys() & table.keys()}
    return overrides


@pytest.mark.parametrize("as_published", [False, True])
@pytest.mark.parametrize("name", PAPERS)
def test_each_papers_recipe_runs_on_any_table(name, as_published):
    table = cohort(200, 6, signal=3, prevalence=0.3).assign(ward=np.tile(list("abcd"), 50))
    table.loc[::9, "x1"] = None
    finished = run(name, table, target="y", as_published=as_published, overrides=shrunk(name))
    assert finished.results["protocol"] == ("as-published" if as_published else "leak-free")
    assert ("as-published" in findings(finished)) == as_published
    assert finished.metrics.auc.max() > 0.8
    if as_published and name == "cnn_lstm_rf":
        assert "joined_on_outcome" in findings(finished)["protocol-not-applied"]


def test_smote_before_the_split_finds_signal_in_pure_noise_and_the_default_does_not():
    noise = cohort(10_000, 12, signal=0, prevalence=0.02)
    published = run("chi2_mi_xgboost", noise, target="y", overrides=XGB_ALONE, as_published=True)
    assert value(published) > 0.9
    assert published.predictions.row.isna().mean() == pytest.approx(0.49, abs=0.02)
    default = run("chi2_mi_xgboost", noise, target="y", overrides=XGB_ALONE)
    assert value(default) == pytest.approx(0.5, abs=0.1)
    assert default.predictions.risk.mean() == pytest.approx(0.02, abs=0.004)
    assert default.predictions.row.notna().all()


def test_a_published_run_says_so_saves_no_model_and_can_be_run_again():
    cohort(400, 10, prevalence=0.2).to_csv("mine.csv", index=False)
    models = 'models={xgb={use="xgboost",features=["balanced"]}}'
    done = cli(
        "run",
        "chi2_mi_xgboost",
        "--data=mine.csv",
        "--target=y",
        "--set",
        models,
        "--as-published",
        "--out=out",
    )
    assert "(as-published)" in done.stdout
    assert not Path("out/model.diabfw").exists()
    assert "as-published" in Path("out/recipe.toml").read_text()
    assert "--as-published" in cli("run", "out/recipe.toml", status=2).stderr
    assert (
        run("out/recipe.toml", as_published=True).results["models"]
        == diabfw.open_run("out").results["models"]
    )


def test_a_step_fitted_again_on_test_rows_uses_their_statistics():
    table = cohort(200).assign(fold=np.arange(200) % 2)
    shifted = table.assign(x3=table.x3 + 50 * (table.fold == 0))
    protocol = {
        "refit": {"why": "To compare.", "set": {"leaks": {"refit_on_test": ["standardize"]}}}
    }
    document = recipe(
        evaluation={"use": "by_column", "column": "fold"}, paper={"protocol": protocol}
    )
    first, second = (
        run(document, each, as_published=True).predictions.score for each in (table, shifted)
    )
    np.testing.assert_allclose(first, second)


def test_hasans_protocol_keeps_636_rows_and_fills_them_by_class():
    study = diabfw.check("hasan", as_published=True)
    kept = study.as_read.predictors["Insulin"][study.cohort.rows]
    assert len(study.cohort) == 636
    for label in (0, 1):
        own = study.cohort.outcome == label
        filled = study.cohort.predictors["Insulin"][own & np.isnan(kept)]
        np.testing.assert_allclose(filled, np.nanmean(kept[own]))
    folds = StratifiedKFold(5).split(kept, study.cohort.outcome)
    assert [split.test.tolist() for split in study.splits] == [test.tolist() for _, test in folds]
    with pytest.raises(diabfw.InputError, match="fill_by_class leaks"):
        diabfw.check(recipe(steps=[{"use": "fill_by_class"}]), data=cohort())


def test_the_first_papers_table_has_its_25_columns_in_its_order(real):
    real("iraqi/Dataset of Diabetes .csv")
    names = diabfw.check("cnn_lstm_rf", as_published=True).cohort.predictors.names
    assert (len(names), names[0], names[8:10]) == (
        25,
        "AGE (Iraqi)",
        ["BMI (Iraqi)", "Pregnancies"],
    )
