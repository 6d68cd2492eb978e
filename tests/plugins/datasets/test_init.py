import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, cohort

import diabfw
from diabfw_datasets.drafting.recipe import Draft

TABLE = cohort(1000, prevalence=0.2)
CASE = TABLE.y == 1
CHANCE, NOISE = np.random.default_rng(1).random(1000), np.random.default_rng(2).normal(size=1000)


def drafted(path, **given):
    draft = Draft(Path(path), given)
    Path("draft.toml").write_text(draft.text(), encoding="utf-8")
    return draft, tomllib.loads(draft.text())["data"]


def test_init_drafts_a_recipe_that_runs_and_says_what_it_left_out():
    table = TABLE.assign(
        **{
            "Patient ID": range(1000),
            'Odd "name"\\': np.tile(["a\nb", "c"], 500),
            "Glucose (mmol/L)": 6 + NOISE,
        },
        treated=CASE,
        minutes=np.where(CHANCE < 0.02, 9999, (300 * CHANCE).round()),
        lab=np.where(CHANCE < 0.01, "<0.1", CHANCE.astype(str)),
    )
    table.to_csv("my table.csv", index=False, sep=";")
    text = cli("init", "my table.csv", "--target=Y").stdout
    variables = tomllib.loads(text)["data"]["variables"]
    assert list(variables) == [
        "x0",
        "x1",
        "x2",
        "x3",
        'Odd "name"\\',
        "Glucose (mmol/L)",
        "minutes",
    ]
    assert variables["Glucose (mmol/L)"] == {"unit": "mmol/L", "range": [0.5, 110]}
    assert variables["minutes"] == {"missing": [9999]}
    comments = " ".join(re.findall(r"^# (.*)", text, re.MULTILINE))
    assert all(
        why in comments
        for why in ("'treated' gives the outcome away", "identifiers", "'<0.1' is not a number")
    )
    Path("draft.toml").write_text(text)
    assert "y = 1" in cli("check", "draft.toml").stdout
    assert diabfw.load_recipe("draft.toml").decider.component.sensitivity == 0.8


def test_init_asks_for_the_prevalence_of_a_balanced_table():
    TABLE.groupby("y").head(100).to_csv("matched.csv", index=False)
    done = cli("init", "matched.csv", "--target=y")
    assert "prevalence" in done.stderr
    assert "# prevalence =" in done.stdout
    assert drafted("matched.csv", target="y", prevalence=0.07)[1]["prevalence"] == 0.07


def test_init_turns_a_measured_target_into_an_outcome():
    TABLE.drop(columns="y").assign(HbA1c=(42 + 8 * NOISE).round()).to_csv("labs.csv", index=False)
    assert drafted("labs.csv", target="hba1c")[1]["outcome"] == "HbA1c >= 48"


@pytest.mark.parametrize(
    ("name", "given", "left_out", "kept"),
    [
        (
            "cohorts/nhanes_2017_2018.tsv",
            {"target": "DoctorToldYouHaveDiabetes"},
            ["SEQN", "EverToldYouHavePrediabetes", "FamilyHistory", "TakingInsulinNow"],
            ["BodyMassIndexKgm2", "Glycohemoglobin"],
        ),
        (
            "cohorts/nhanes_2009_2012.csv",
            {"target": "Diabetes"},
            ["ID", "DiabetesAge"],
            ["Age", "LittleInterest"],
        ),
        (
            "cohorts/dryad_case_control_2000.csv",
            {"target": "diabetes"},
            [
                "unnamed 1",
                "id",
                "fpg_of_final_visit_mmol_l",
                "censor_of_diabetes_at_followup_1_yes_0_no",
            ],
            ["fpg_mmol_l"],
        ),
        ("cohorts/brfss_2015_balanced.csv", {"target": "diabetes_binary"}, [], ["general_health"]),
        (
            "cohorts/hospitals_130.csv.gz",
            {"target": "readmitted", "positive": "<30"},
            ["encounter_id", "patient_nbr"],
            ["diag_1", "admission_type_id"],
        ),
        (
            "early_stage/diabetes_data_upload.csv",
            {"target": "class"},
            [],
            ["Polyuria", "Polydipsia"],
        ),
        ("frankfurt/diabetes.csv", {"target": "Outcome"}, [], ["Glucose"]),
        (
            "iraqi/Dataset of Diabetes .csv",
            {"target": "CLASS"},
            ["ID", "No_Pation"],
            ["AGE", "Gender"],
        ),
        (
            "tianchi/d_train_20180102.csv",
            {"target": "血糖", "encoding": "gbk"},
            ["id", "体检日期"],
            ["年龄"],
        ),
    ],
)
def test_each_real_table_goes_from_init_to_a_sound_study(real, name, given, left_out, kept):
    draft, data = drafted(real(name), **given)
    assert not set(left_out) & set(data["variables"])
    assert set(kept) <= set(data["variables"])
    Path("draft.toml").write_text(
        draft.text().replace("# negative =", "negative ="), encoding="utf-8"
    )
    allowed = {"data.allow": ["near-copies"]} if "early_stage" in name else {}
    assert ("the run will stop" in draft.text()) == bool(allowed)
    study = diabfw.check("draft.toml", overrides=allowed)
    if "hospitals" in name:
        assert len(np.unique(study.cohort.groups)) == 71_518
