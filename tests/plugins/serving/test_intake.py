"""What a model takes, refuses and notes."""

import numpy as np
import pandas as pd
import pytest
from clinics import PATIENT, patients
from helpers import clinic, recipe, trained

import diabfw


@pytest.fixture(scope="module")
def model(clinic_run):
    return diabfw.load(clinic_run)


def one(model, units=None, **changes):
    return model.predict(PATIENT | changes, units=units).iloc[0]


@pytest.mark.parametrize(
    ("typed", "plain", "note"),
    [
        ({"Weight": "110 kg"}, {"Weight": 110 / 0.45359237}, "weight: converted from kg"),
        ({"Weight": "176LBS"}, {}, ""),
        ({"glucose": "108 mg/dl"}, {"glucose": 108 / 18.016}, "glucose: converted from mg/dL"),
        ({"glucose": "6,0", "Height": "1.70 m"}, {}, "height: converted from m"),
        ({"glucose": "6,125", "Weight": "176.0"}, {"glucose": 6.125}, ""),
        ({"age": "\N{FULLWIDTH DIGIT FIVE}0 yrs", "seen": "2021-04-03"}, {}, ""),
        ({"bmi": 27.6}, {}, ""),
        ({"bmi": 28}, {}, ""),
        ({"bmi": 176 * 0.45359237 / 1.7**2, "Weight": None, "Height": ""}, {}, ""),
        ({"x18": "n/a"}, {"x18": None}, "x18: blank"),
        ({"Height": None}, {"Height": None}, "height: blank"),
    ],
)
def test_a_cell_is_read_by_itself(model, typed, plain, note):
    assert one(model, **typed).risk == pytest.approx(one(model, **plain).risk)
    assert one(model, **typed).note == note


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"Weight": "18o"}, "weight: '18o' is not a number in kg or lb"),
        ({"x18": "25 kg"}, "x18: '25 kg' is not a number"),
        ({"x18": "1,200"}, "write it as 1200 or as 1.2"),
        ({"x18": "1,200", "glucose": "6,5"}, "write it as 1200 or as 1.2"),
        ({"x18": 9999}, "x18: "),
        ({"x18": -1}, "too far from the training values"),
        ({"age": 250}, "age: 250 years is outside what is possible, 0 to 120 years"),
        ({"health": 9}, "health: 9 is not on its scale, 1 to 5"),
        ({"health": 2.5}, "not on its scale"),
        ({"glucose": 108}, "glucose: '108' is unlikely in mmol/L"),
        ({"Height": 67}, "height: '67' is unlikely in cm"),
        ({"Weight": 80}, "weight: '80' is unlikely in lb"),
        ({"Weight": 2000}, "weight: 2000 lb is outside what is possible, 2.2 to 882 lb"),
        ({"bmi": 48}, "bmi, weight, height: 48 was given, but its sources make it 27.6"),
        ({"seen": "31/12/2019"}, "since, seen: the formula has no value"),
        ({"seen": "31/13/2019"}, "seen: '31/13/2019' is not a date"),
    ],
)
def test_the_impossible_and_the_unclear_are_refused(model, changes, words):
    scored = one(model, **changes)
    assert words in scored.problem
    assert np.isnan(scored.risk)
    assert not scored.note


def test_every_fault_of_a_row_is_named(model):
    problem = one(model, age=250, Weight="?!", activity=7, health=0, x18="high").problem
    assert all(f"{name}: " in problem for name in ("age", "weight", "activity", "health", "x18"))


@pytest.mark.parametrize(
    "changes",
    [{"x18": 280}, {"x18": 3000}, {"glucose": 33}, {"glucose": 1.1}, {"age": 101}, {"Weight": 450}],
)
def test_the_sick_are_scored_with_a_note(model, changes):
    assert 0 < one(model, **changes).risk <= 1
    assert "beyond the training range" in one(model, **changes).note


def test_a_patient_outside_the_studys_rules_gets_a_note(model):
    assert "built only on patients with age >= 25" in one(model, age=12).note


def test_a_name_that_could_mean_two_units_needs_one(model):
    patient = {key.replace("Weight", "weight"): each for key, each in PATIENT.items()}
    assert "could be in lb or in kg" in model.predict(patient).problem[0]
    assert model.predict(patient, units={"weight": "lb"}).risk[0] == one(model).risk


def test_advice_on_a_unit_comes_only_from_a_whole_column(model):
    table = patients(50, seed=1)
    table.loc[0, "glucose"] = 1.1
    assert "g/L" not in model.predict(table).to_csv()
    moved = model.predict(table, units={"glucose": "g/L"})
    assert moved.problem.str.contains("g/L moves the whole column out of place").all()
    in_kilograms = table.assign(Weight=table.Weight / 2.2)
    assert model.predict(in_kilograms).problem.str.contains("probably in kg").all()
    assert model.predict(in_kilograms, units={"Weight": "kg"}).risk.notna().all()


def test_a_file_with_decimal_commas_gives_the_same_risks(model):
    table = patients(30, seed=1).assign(glucose=lambda t: t.glucose + 0.125)
    table.to_csv("new.csv", index=False, sep=";", decimal=",")
    np.testing.assert_allclose(model.predict("new.csv").risk, model.predict(table).risk)


def awkward(seed):
    random, table = np.random.default_rng(seed), clinic(300, seed)

    def spoilt(values, *odd):
        return values.mask(random.random(300) < 0.03, random.choice(odd, 300))

    table = table.assign(
        age=spoilt(table.age, 250, 0),
        glucose=spoilt(table.glucose, 0, 5.5, 999, 3000),
        cholesterol=spoilt(table.cholesterol, 0, 4.9, 1500),
        scale=spoilt(pd.Series(random.integers(1, 6, 300)), 2.5, 9),
        ratio=random.random(300).round(2),
        waist=[f"{n} cm" for n in random.integers(60, 120, 300)],
        pulse=[f"{n} bpm" for n in random.integers(50, 99, 300)],
        smoker=random.choice(["never", "current", "former"], 300),
        months=random.integers(1, 400, 300),
    )
    table.iloc[0, 1:5] = None
    return table


@pytest.mark.parametrize("seed", range(3))
def test_no_training_row_is_refused_and_each_gets_the_risk_that_the_fit_gave_it(seed):
    variables = {name: {} for name in ("age", "glucose", "scale", "sex", "waist", "pulse")}
    variables |= {
        "cholesterol": {"range": [50, 600]},
        "ratio": {"formula": "cholesterol / glucose", "range": [0.5, 10]},
        "smoker": {"formula": "smoker == 'current'"},
        "months": {"formula": "months / 12"},
    }
    document, table = (
        recipe(data={"use": "table", "target": "y", "variables": variables}),
        awkward(seed),
    )
    trained(document, table, "out")
    model, study = diabfw.load("out"), diabfw.check(document, data=table)
    expected = model.predictor.risk(model.predictor.score(study.cohort.predictors))
    np.testing.assert_allclose(model.predict(table).risk, expected, equal_nan=False)
    alone = [model.predict(row).risk[0] for row in table[:60].to_dict("records")]
    np.testing.assert_allclose(alone, expected[:60], equal_nan=False)
    assert model.predict(table[:1].assign(age=251)).risk.isna().all()


def test_an_age_is_bounded_under_any_header():
    trained(recipe(), clinic().rename(columns={"age": "ikä"}), "out")
    scored = diabfw.load("out").predict(
        clinic(2).rename(columns={"age": "ikä"}).assign(ikä=[99, 250])
    )
    assert scored.risk.isna().tolist() == [False, True]


def test_a_unit_in_every_training_cell_is_converted_to_the_variables():
    table = clinic().assign(mass=[f"{n} lb" for n in range(100, 600)])
    data = {"use": "table", "target": "y", "variables": {"mass": {"unit": "kg"}}}
    assert diabfw.check(recipe(data=data), data=table).cohort.predictors["mass"][0] == 45.359237


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    random = np.random.default_rng(0)
    table = clinic().assign(
        steps=random.integers(0, 12_000, 500),
        tg=random.lognormal(0.4, 0.4, 500).round(1),
        cigarettes=random.integers(8, 30, 500) * (random.random(500) < 0.3),
        sbp=random.normal(130, 15, 500).round(),
    )
    variables = {name: {} for name in ("steps", "cigarettes", "sbp")}
    variables["tg"] = {"column_unit": "mmol/L", "unit": "mg/dL", "missing": [999]}
    document = recipe(data={"use": "table", "target": "y", "variables": variables})
    model = diabfw.load(trained(document, table, tmp_path_factory.mktemp("second")).folder)
    return lambda **changes: model.predict(table[:30].assign(**changes))


def test_a_high_count_is_never_taken_for_a_low_one(second):
    assert "1200 or as 1.2" in second(steps="15,000").problem[0]
    assert second(steps="6,500").risk[0] == second(steps=6500).risk[0]
    assert "steps: read as thousands" in second(steps="6,500").note[0]


def test_a_number_with_its_unit_is_no_code(second):
    assert second(tg="999 mg/dL").risk[0] == pytest.approx(second(tg="998 mg/dL").risk[0], abs=1e-3)
    assert "tg: blank" in second(tg=999).note[0]


def test_a_few_light_smokers_are_no_shift_and_a_pressure_of_13_is_nobodys(second):
    assert second(cigarettes=[1, 1, 1, 2, 2] + [0] * 25).risk.notna().all()
    assert second(sbp=[13] + [60] * 29).risk.isna().tolist() == [True] + [False] * 29


def test_a_training_file_with_thousands_marked_is_scored_whole():
    table = clinic().assign(steps=[f"{n:,}" for n in range(0, 12_500, 25)], dose=1.5)
    trained(recipe(data={"use": "table", "target": "y", "drop": ["dose"]}), table, "out")
    plain = table.assign(steps=range(0, 12_500, 25))
    model = diabfw.load("out")
    np.testing.assert_allclose(
        model.predict(table).risk, model.predict(plain).risk, equal_nan=False
    )
