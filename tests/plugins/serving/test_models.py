import io
import json
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import PREPARE, cli, clinic, findings, recipe, run, trained, value

import diabfw
from diabfw_serving import archive

TABLE = clinic()
NEW = clinic(40, seed=1).drop(columns="y")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A run whose recipe gives no units and no ranges, on a table with stray zeros."""
    table = TABLE.assign(glucose=TABLE.glucose.mask(TABLE.index < 30, 0))
    return trained(recipe(), table, tmp_path_factory.mktemp("model")).folder


@pytest.fixture(scope="module")
def model(folder):
    return diabfw.load(folder / "model.diabfw")


def predicted(folder, table, *options, status=0):
    table.to_csv("new.csv", index=False)
    done = cli("predict", folder / "model.diabfw", "new.csv", *options, status=status)
    return pd.read_csv(io.StringIO(done.stdout), dtype={"id": str}), done.stderr


def rewritten(folder, change, *, checksum):
    with zipfile.ZipFile(folder / "model.diabfw") as original:
        members = {name: original.read(name) for name in original.namelist()}
    state = json.loads(members["state.json"])
    change(state, members)
    with zipfile.ZipFile("changed.diabfw", "w") as changed:
        for name, content in (members | {"state.json": json.dumps(state)}).items():
            if name != "sha256":
                changed.writestr(name, content)
        changed.writestr("sha256", archive._checksum(changed) if checksum else members["sha256"])
    return "changed.diabfw"


def test_a_saved_network_and_ensemble_give_the_risks_that_they_gave_in_memory():
    document = recipe(
        features={
            "raw": {"steps": PREPARE},
            "net": {
                "from": "raw",
                "steps": [
                    {"use": "smote"},
                    {"use": "cnn_lstm", "epochs": 2, "filters": [4], "units": 4},
                ],
            },
        },
        models={
            "rf": {"use": "random_forest", "n_estimators": 10, "features": ["net"]},
            "xgb": {"use": "xgboost", "n_estimators": 10, "features": ["raw"]},
        },
        ensembles={"stack": {"use": "stack", "members": ["net/rf", "raw/xgb"]}},
        primary="stack",
        evaluation={"use": "holdout"},
        inner={"folds": 2},
    )
    finished = trained(document, TABLE, "out")
    assert "model-recalibrated" not in findings(finished)
    study = diabfw.check(document, data=TABLE)
    in_memory = diabfw.fit(study)
    expected = in_memory.risk(in_memory.score(study.cohort.predictors))
    np.testing.assert_allclose(diabfw.load("out").predict(TABLE).risk, expected, atol=1e-9)
    np.testing.assert_allclose(predicted(finished.folder, TABLE)[0].risk, expected, atol=1e-9)


def test_the_file_holds_no_pickle_no_patient_and_no_path(folder):
    with zipfile.ZipFile(folder / "model.diabfw") as file:
        assert {Path(name).suffix for name in file.namelist()} <= {".json", ".npy", ""}
        assert str(folder.parent) not in file.read("state.json").decode()
    made_up = diabfw.load(folder).about.made_up_rows[:, :3]
    assert not set(map(tuple, made_up)) & set(map(tuple, TABLE.iloc[:, :3].to_numpy()))


def test_a_damaged_altered_or_newer_file_is_refused(folder, monkeypatch):
    def plugin(state, _):
        state["predictor"]["nodes"][-1]["model"] |= {
            "package": "diabfw-gone",
            "component": {"use": "gone"},
        }

    def code(_, members):
        np.save(content := io.BytesIO(), np.array([Path], dtype=object))
        members["0.npy"] = content.getvalue()

    def intercept(state, _):
        state["predictor"]["nodes"][-1]["model"]["state"]["intercept"] += 1

    for change, checksum, words in (
        (intercept, False, "was altered"),
        (intercept, True, "no longer gives the risks"),
        (lambda state, _: state.update(format=2), False, "newer diabfw"),
        (plugin, True, "needs the classifier 'gone' of the package diabfw-gone"),
        (code, True, "allow_pickle=False"),
    ):
        with pytest.raises(diabfw.InputError, match=words):
            diabfw.load(rewritten(folder, change, checksum=checksum))
    for content in ((folder / "model.diabfw").read_bytes()[:-200], b"", pickle.dumps(Path)):
        Path("bad.diabfw").write_bytes(content)
        assert (
            "cut short, damaged or not a diabfw model"
            in cli("predict", "bad.diabfw", "x.csv", status=2).stderr
        )
    monkeypatch.setattr(archive, "LARGEST_MODEL_BYTES", 1000)
    with pytest.raises(diabfw.InputError, match="too large"):
        diabfw.load(folder)


def test_an_overfitted_model_is_recalibrated_when_saved_and_says_if_it_holds_rows():
    finished = trained(recipe({"use": "knn", "n_neighbors": 2}), TABLE, "out")
    assert {"model-recalibrated", "model-holds-rows"} <= set(findings(finished))
    later = clinic(3000, seed=2)
    risks = diabfw.load("out").predict(later).risk
    assert np.mean((risks - later.y) ** 2) < value(finished, "brier") - 0.02
    assert 0 < risks.min() < risks.max() < 0.9


def test_predict_keeps_identifiers_and_order_whatever_the_columns_order_and_case(folder, model):
    messy = (
        NEW.iloc[:, ::-1]
        .rename(columns=str.upper)
        .assign(id=[f"{n:03}" for n in range(40)], note="=1+1", risk="high")
    )
    messy["SEX"] = messy.SEX.str.lower()
    scored, _ = predicted(folder, messy, "--explain")
    assert scored.id.tolist() == messy.id.tolist()
    np.testing.assert_allclose(scored.risk, model.predict(NEW).risk)
    assert (scored.decision == (scored.risk > model.threshold)).all()
    assert scored.reasons[scored.risk.idxmax()].startswith("glucose = ")
    assert (scored.note == "'=1+1").all()


def test_a_missing_column_is_refused_by_name(model):
    with pytest.raises(diabfw.InputError, match=r"no column 'glucose'.*Did you mean 'glucos'"):
        model.predict(NEW.rename(columns={"glucose": "glucos"}))


def test_a_bad_row_gets_its_reason_and_no_risk_while_the_rest_are_scored(folder, model):
    table = NEW.astype(object)
    table.loc[0, "sex"], table.loc[1, "age"], table.loc[3, "glucose"] = "unsure", 550, 6.1
    table.loc[2, table.columns[1:]], table.loc[4, "cholesterol"], table.loc[5] = (
        None,
        "see note",
        None,
    )
    scored, complaint = predicted(folder, table, status=2)
    assert scored.risk[:6].isna().all()
    np.testing.assert_allclose(scored.risk[6:], model.predict(NEW).risk[6:])
    expected = [
        "'unsure' is not one of its levels",
        "age = 550",
        "only 1 of 5",
        "probably in mmol/L",
        "'see note'",
        "only 0 of 5",
    ]
    assert all(words in problem for words, problem in zip(expected, scored.problem, strict=False))
    assert "6 of 40 rows got no risk" in complaint


@pytest.mark.parametrize(("name", "factor"), [("glucose", 18.016), ("cholesterol", 38.67)])
def test_another_unit_is_converted_where_declared_and_otherwise_refused(model, name, factor):
    molar = NEW.assign(**{name: NEW[name] / factor})
    molar.loc[0, name] = np.nan
    refused = model.predict(molar)
    assert refused.risk.isna().all()
    assert refused.problem.str.contains(
        f"whole column {name} has shifted.*probably in mmol/L"
    ).all()
    assert np.isnan(model.predict(molar.iloc[1].to_dict()).risk[0])
    for converted in (
        model.predict(molar, units={name: "mmol/l"}),
        model.predict(molar.rename(columns={name: f"{name} (mmol/L)"})),
    ):
        np.testing.assert_allclose(converted.risk[1:], model.predict(NEW).risk[1:])


def test_unusual_but_real_patients_get_a_risk(model):
    unusual = NEW[:4].assign(
        age=[97, 18, 50, 50], glucose=[100, 100, 600, 45], cholesterol=[90, 450, 200, np.nan]
    )
    assert model.predict(unusual).risk.notna().all()
    assert (
        model.predict(NEW.assign(age=NEW.age / 4 + 75, glucose=NEW.glucose * 2)).risk.notna().all()
    )


def test_the_recipes_dictionary_applies_to_new_rows():
    variables = {
        "sugar": {
            "column": "glucose",
            "column_unit": "mg/dL",
            "unit": "mmol/L",
            "range": [1, 200],
            "missing": [999],
        },
        "ratio": {"formula": "cholesterol / age"},
        "sex": {"recode": {"女": "Female"}},
    }
    trained(recipe(data={"use": "table", "target": "y", "variables": variables}), TABLE, "out")
    model = diabfw.load("out")
    expected = model.predict(NEW).risk
    own_names = pd.DataFrame(
        {
            "sugar": NEW.glucose / 18.016,
            "ratio": NEW.cholesterol / NEW.age,
            "sex": NEW.sex.replace("Female", "女"),
        }
    )
    np.testing.assert_allclose(model.predict(own_names).risk, expected)
    assert (
        model.predict(own_names[:1].assign(sugar=110))
        .problem.str.contains("probably in mg/dL")
        .all()
    )
    assert model.predict(NEW[:1].assign(glucose=999, cholesterol=200)).risk.notna().all()


def test_what_a_formula_reads_is_checked_as_a_predictor_is():
    variables = {
        "load": {"formula": "glucose + cholesterol / 10"},
        "male": {"formula": "sex == 'male'"},
    }
    trained(recipe(data={"use": "table", "target": "y", "variables": variables}), TABLE, "out")
    model, women = diabfw.load("out"), NEW[NEW.sex == "Female"].dropna()
    assert model.predict(women).risk.notna().all()
    assert (
        model.predict(women.assign(sex="femail"))
        .problem.str.contains("not one of its levels")
        .all()
    )
    assert (
        model.predict(women.assign(cholesterol=women.cholesterol / 38.67))
        .problem.str.contains("mmol/L")
        .all()
    )


def test_a_model_with_no_imputation_refuses_a_row_with_a_gap():
    trained(recipe(steps=[{"use": "encode"}]), TABLE.dropna(), "out")
    assert diabfw.load("out").predict(
        NEW.dropna()[:2].assign(age=[50, None])
    ).risk.isna().tolist() == [False, True]


def test_validation_scores_the_frozen_model_and_can_save_a_recalibrated_one(folder, model):
    other = clinic(1500, seed=3, intercept=-2.5)
    other.to_csv("other.csv", index=False)
    assert (
        "external validation"
        in cli(
            "validate", folder / "model.diabfw", "other.csv", "--out=out", "--recalibrate"
        ).stdout
    )
    finished = diabfw.open_run("out")
    np.testing.assert_allclose(finished.predictions.risk, model.predict(other).risk)
    assert value(finished, "calibration_intercept") < -1
    page = Path("out/report.html").read_text()
    assert all(words in page for words in ("The two cohorts", "too high", "Decision curves"))
    assert "could not be drawn" not in page
    assert "analysis-failed" not in findings(finished)
    assert diabfw.load("out").predict(other).risk.mean() == pytest.approx(other.y.mean(), abs=0.005)
    again = diabfw.validate("out", "other.csv", out="again")
    assert again.record.validation.shared_rows == 1500
    assert "recalibrated on a second cohort" in findings(again)["model-note"]


def test_validation_through_a_recipe_maps_columns_levels_and_units(folder, model):
    other = clinic(300, seed=3)
    foreign = other.assign(
        cholesterol=other.cholesterol / 38.67, sex=other.sex.map({"Female": 2, "Male": 1})
    )
    foreign.rename(columns={"cholesterol": "TC", "y": "dm"}).to_csv("other.csv", index=False)
    head = (
        '[data]\nuse = "table"\npath = "other.csv"\ntarget = "dm"\n[data.variables]\nage = '
        "{}\nglucose = {}\nsmoker = {}\n"
    )
    sex = 'sex = { recode = { 1 = "male", 2 = "female" } }\n'
    for variables, words in (
        (sex, "the model needs 'cholesterol'"),
        (sex + 'cholesterol = { column = "TC" }', "probably in mmol/L"),
        ('sex = {}\ncholesterol = { column = "TC" }', "map them with recode"),
    ):
        Path("other.toml").write_text(head + variables)
        with pytest.raises(diabfw.InputError, match=words):
            diabfw.validate(folder, "other.toml")
    Path("other.toml").write_text(head + sex + 'cholesterol = { column = "TC", unit = "mmol/L" }')
    np.testing.assert_allclose(
        diabfw.validate(folder, "other.toml").predictions.risk, model.predict(other).risk
    )


def test_shared_rows_are_noticed_only_with_the_runs_fingerprints(folder):
    pd.concat([TABLE[100:150], clinic(100, seed=4)]).to_csv("other.csv", index=False)
    shutil.copy(folder / "model.diabfw", "shared.diabfw")
    assert (
        "not checked"
        in findings(diabfw.validate("shared.diabfw", "other.csv"))["overlap-not-checked"]
    )
    finished = diabfw.validate("shared.diabfw", "other.csv", run=folder)
    assert findings(finished)["rows-shared-with-training"].startswith("50 of these 150 rows")
    assert "external" not in (finished.folder / "report.html").read_text().lower()


def test_frankfurt_is_not_an_external_cohort_for_pima(real):
    trained(recipe(data={"use": "pima"}), None, "pima")
    validation = diabfw.validate("pima", real("frankfurt/diabetes.csv"), target="Outcome").results[
        "validation"
    ]
    assert (validation["external"], validation["shared_rows"]) == (False, 1981)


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


def test_a_run_with_only_metrics_saves_no_model():
    assert sorted(path.name for path in run(recipe(), TABLE).folder.glob("[!.]*")) == [
        "predictions.csv",
        "recipe.toml",
        "results.json",
    ]


def test_validation_stops_at_a_code_behind_its_outcome():
    document = recipe(data={"use": "table", "outcome": "glucose >= 126"})
    trained(document, TABLE.drop(columns="y"), "out")
    other = clinic(seed=3)
    other.assign(glucose=other.glucose.mask(other.index < 5, 9999)).to_csv("b.csv", index=False)
    with pytest.raises(diabfw.InputError, match="5 rows hold codes"):
        diabfw.validate("out", "b.csv")


def test_a_labelled_yes_or_no_takes_its_own_codes_and_refuses_others():
    codes = TABLE.smoker.map({"no": 1, "yes": 2}).mask(TABLE.index < 20, 9)
    labels = {"smoker": {1: "No", 2: "Yes", 9: "Don't know"}}
    pyreadstat.write_sav(TABLE.assign(smoker=codes), "t.sav", variable_value_labels=labels)
    trained(recipe(data={"use": "table", "target": "y", "path": "t.sav"}), None, "out")

    def risks(*answers):
        rows = TABLE.iloc[[0] * len(answers)].assign(smoker=answers)
        return diabfw.load("out").predict(rows).risk.to_numpy()

    np.testing.assert_equal(risks("1", "2", "9", "3"), [*risks("No", "Yes", None), np.nan])
    assert not np.isnan(risks("1", "2", "9")).any()
    assert np.isnan(risks("1", "0")).all()
