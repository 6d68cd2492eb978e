"""A marked patient is planted, and every output is searched."""

import re
import zipfile

import attrs
import numpy as np
import pandas as pd
import pytest
from helpers import PREPARE, cli, clinic, findings, recipe, run, saved
from pages import page_of

import diabfw
from diabfw_kit.frames import tables

MARKS = ["senator", "MRN500003", "MRN500007", "Tristan", "7654", "987.6", "8642"]
PRIVATE = {"predictions.csv", "recipe.toml", "equation.toml", "cohorts.toml", "model.diabfw"}


def planted(rows=600, seed=0):
    random, table = np.random.default_rng(seed + 100), clinic(rows, seed).astype({"glucose": float})
    table = table.assign(
        job=random.choice(["farmer", "nurse", "clerk"], rows),
        site=random.choice(["north", "south", "east"], rows),
        hiv="no",
        dose=0,
        ferritin=random.normal(100, 20, rows).round(1),
        patient_id=[f"MRN{500000 + n + 1000 * seed}" for n in range(rows)],
    )
    marks = {
        "job": "senator",
        "site": "Tristan",
        "dose": 8642,
        "ferritin": 7654.3,
        "cholesterol": 987.6,
        "y": 1,
    }
    table.loc[7, list(marks)] = list(marks.values())
    table.loc[[7, 8], ["hiv", "y"]] = ["yes", 1]
    table.loc[[20, 21], "sex"] = None
    return table


def texts_in(folder):
    for path in folder.rglob("*"):
        if path.suffix == ".docx":
            yield (
                path.name,
                re.sub("<[^>]+>", " ", zipfile.ZipFile(path).read("word/document.xml").decode()),
            )
        elif path.suffix in (".html", ".svg", ".csv", ".json") and path.name not in PRIVATE:
            text = re.sub(
                r"<image[^>]+>|<(?!/?script)[^>]+>", " ", path.read_text(encoding="utf-8")
            )
            yield path.name, text


def assert_unmarked(folder):
    for name, text in texts_in(folder):
        assert not [
            m
            for m in MARKS
            if re.search(rf"(?<![\w.]){re.escape(m)}", text.replace("7,654", "7654"))
        ], name


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    planted().to_csv(folder / "table.csv", index=False)
    data = {"use": "table", "target": "y", "path": str(folder / "table.csv")}
    data["include"] = {"consent": "patient_id not in ['MRN500003']"}
    models = {
        "regression": {"use": "regression", "features": ["all"]},
        "card": {"use": "points", "features": ["all"]},
        "xgb": {"use": "xgboost", "n_estimators": 10, "features": ["raw"]},
    }
    document = recipe(
        data=data,
        features={"all": {}, "raw": {"steps": PREPARE}},
        models=models,
        analyses={
            "subgroups": {"by": ["job", "sex", "hiv", "site", "age"]},
            "shap": {"budget": 5000},
        },
    )
    return run(document, metrics_only=False, out=folder / "run")


def test_no_output_holds_the_marked_patient(study):
    cli("report", study.folder, "--format", "docx")
    assert "analysis-failed" not in findings(study)
    assert (study.folder / "calculator.html").exists()
    assert_unmarked(study.folder)


def test_no_table_holds_a_small_count_or_gives_one_by_difference(study):
    table = study.table("characteristics")
    assert not table[["count", "missing"]].isin(range(1, 5)).any(axis=None)
    for (_, _), rows in table.query("kind == 'answer' and variable != 'smoker'").groupby(
        ["variable", "group"]
    ):
        assert (
            not 0
            < rows.rows.iloc[0] - rows["count"].sum() - np.nan_to_num(rows.missing.iloc[0])
            < 5
        )
    assert set(table.query("variable in ['hiv', 'dose']").kind) == {"withheld"}
    assert table.query("variable == 'ferritin'")["mean"].isna().all()
    for name in (
        "odds_ratios",
        "shap",
        "permutation_importance",
        "tree_importance",
        "subgroups",
        "effects",
    ):
        assert not {"hiv", "dose"} & set(study.table(name).variable), name
    assert not {"hiv", "dose", "ferritin"} & set(study.table("correlations")["first"])
    assert (
        study.table("odds_ratios")
        .query("variable == 'sex' and model == 'univariate'")
        .rows.isna()
        .all()
    )
    subgroups = study.table("subgroups").query("metric == 'auc'").groupby("variable").rows.sum()
    assert set(subgroups) == {599}
    page = page_of(study)
    assert not re.search(r"(?<![.\w])600\b(?!\.\d)", re.sub(r"<svg.*?</svg>", "", page, flags=re.S))
    assert "predictions.csv: a row for each patient" in page


def test_a_validation_and_a_study_of_sites_hold_no_marks_either(study):
    planted(seed=1).to_csv("second.csv", index=False)
    assert_unmarked(diabfw.validate(study.folder, "second.csv", recalibrate=True).folder)
    document = recipe(
        steps=[*PREPARE[:2], {"use": "min_max"}],
        evaluation={"use": "by_column", "column": "site"},
        analyses={"shap": False},
    )
    by_site = run(document, planted(), metrics_only=False)
    assert_unmarked(by_site.folder)
    assert by_site.table("sites").groupby("site").rows.first().isna().sum() == 1


def test_an_equation_does_not_print_the_extremes():
    document = recipe(steps=[*PREPARE[:2], {"use": "min_max"}], analyses={"shap": False})
    finished = run(document, clinic(), metrics_only=False)
    assert "gives the extremes" in findings(finished)["equation-not-shown"]
    assert not (finished.folder / "calculator.html").exists()


def test_one_patients_visits_are_no_crowd():
    table = clinic(400).assign(job=np.tile(["farmer", "nurse"], 200), person=np.arange(400))
    table.loc[:11, ["job", "person", "y"]] = ["senator", 0, 1]
    document = recipe(
        data={"use": "table", "target": "y", "group": "person"},
        analyses={"subgroups": {"by": ["job"]}, "shap": False},
    )
    assert_unmarked(run(document, table, metrics_only=False).folder)


def test_another_packages_table_and_finding_pass_the_gate(register):
    @register
    @attrs.frozen
    class Careless(diabfw.Analysis):
        def tables(self, run, of_folds, of_model):
            run.note(diabfw.Finding("odd", "Only 1 of 600 rows has the job 'senator'."))
            return tables(
                jobs=({"job": level} for level in run.cohort.predictors.column("job").levels)
            )

    only = dict.fromkeys(diabfw.defaults().analyses, False) | {"careless": True}
    finished = run(recipe(analyses=only), planted(), metrics_only=False)
    assert list(finished.table("jobs").job) == ["clerk", "farmer", "nurse"]
    assert "Only [withheld] rows has the job 'withheld'." in page_of(finished)


def test_the_owner_still_sees_the_evidence():
    table = pd.concat([clinic(), clinic().head(1).assign(y=lambda rows: 1 - rows.y)])
    assert "data rows 1, 501" in " ".join(cli("check", saved(recipe(), table)).stdout.split())
    assert "501" not in findings(run(recipe(), table))["conflicting-labels"]
