"""Values are what their owner sees in Stata, SPSS or Excel."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from helpers import clinic, recipe, trained
from hypothesis import given
from hypothesis import strategies as st

import diabfw


def load(source, **options):
    options = options if "outcome" in options else {"target": "y", **options}
    frame = source if isinstance(source, pd.DataFrame) else None
    path = {} if frame is not None else {"path": source}
    return diabfw.component("dataset", "table", **path, **options).load(
        diabfw.DataRequest(frame=frame)
    )


def text(*cells, **options):
    table = pd.DataFrame({"x": cells, "y": np.arange(len(cells)) % 2})
    return load(table, **options).predictors


SINGLE = {
    "dta": lambda table: table.astype("float32").to_stata("t.dta", write_index=False),
    "sav": lambda table: pyreadstat.write_sav(table.astype("float32").astype(float), "t.sav"),
    "parquet": lambda table: table.astype("float32").to_parquet("t.parquet"),
}


@pytest.mark.parametrize("suffix", SINGLE)
def test_a_single_precision_value_is_the_one_shown(suffix):
    table = pd.DataFrame({"hba1c": np.arange(40, 90) / 10, "weight": np.arange(50) / 100 + 70})
    SINGLE[suffix](table)
    cohort = load(f"t.{suffix}", outcome="hba1c >= 5.7")
    assert cohort.outcome.sum() == 33
    assert cohort.predictors["weight"].tolist() == table.weight.round(2).tolist()


LABELS = {
    "cigarettes": {0: "None", 99: "Refused"},
    "age": {74: "74 and over"},
    "health": {1: "Poor", 5: "Excellent"},
    "school": {1: "Primary", 2: "Secondary", 3: "College"},
    "sex": {1: "Male", 2: "Female"},
    "y": {1: "Yes", 2: "No"},
}


def labelled(suffix="sav"):
    random, table = np.random.default_rng(0), clinic(300)[["age", "y"]]
    for name, codes in {"health": 5, "school": 3, "sex": 2}.items():
        table[name] = random.integers(codes, size=300) + 1
    table = table.assign(y=2 - table.y, cigarettes=random.choice([0, 0, 5, 10, 20, 40, 99], 300))
    getattr(pyreadstat, f"write_{suffix}")(table, f"t.{suffix}", variable_value_labels=LABELS)
    return table


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_labelled_numbers_stay_numbers_and_labelled_levels_keep_their_order(suffix):
    table = labelled(suffix)
    cohort = load(f"t.{suffix}")
    for name in ("age", "health", "cigarettes"):
        np.testing.assert_array_equal(cohort.predictors[name], table[name].replace(99, np.nan))
    assert cohort.predictors.column("school").levels == ("Primary", "Secondary", "College")
    assert (cohort.outcome == (table.y == 1)).all()


def test_a_recipe_names_a_labelled_value_by_its_label_or_its_code():
    table = labelled()
    for rule in ("sex == 2 and health == 5", "sex == 'female' and health == 'Excellent'"):
        assert len(load("t.sav", include={"some": rule})) == len(
            table.query("sex == 2 and health == 5")
        )
    for key in ("3", "College"):
        school = load("t.sav", variables={"school": {"recode": {key: "Secondary"}}}).predictors
        assert (school["school"] == (table.school > 1)).all()
    assert (load("t.sav", positive=1).outcome == (table.y == 1)).all()


def test_a_model_trained_on_labels_takes_codes_labels_and_the_file_itself():
    table = labelled().replace({"cigarettes": {99: np.nan}})
    model = diabfw.load(
        trained(recipe(data={"use": "table", "path": "t.sav", "target": "y"}), None, "m").folder
    )
    expected = model.predict("t.sav").risk
    assert expected.notna().all()
    for given_as in (table, table.replace(LABELS)):
        np.testing.assert_array_equal(model.predict(given_as).risk, expected)


def workbook(rows, formats=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for column, form in dict(formats).items():
        for cell in book.active[column][1:]:
            cell.number_format = form
    book.save("t.xlsx")
    return "t.xlsx"


@pytest.mark.parametrize("form", ["0%", "0.0%", "0.00%", "0.0\\ %;[Red]-0.0\\ %"])
def test_a_percent_cell_is_the_percentage_and_padded_codes_keep_their_zeros(form):
    rows = [
        ["a1c", "typed", "ward", "y"],
        *([0.057 + n / 1000, 6.1 + n, n + 7, n % 2] for n in range(4)),
    ]
    cohort = load(workbook(rows, {"A": form, "B": '0.0"%"', "C": "000"})).predictors
    assert (cohort["a1c"].tolist(), cohort["typed"][0]) == ([5.7, 5.8, 5.9, 6.0], 6.1)
    assert cohort.column("ward").levels == ("007", "008", "009", "010")


@pytest.mark.parametrize(
    "top",
    [
        [["age", "Blutdruck", None, "y"], [None, "oben", "unten", None]],
        [["age", "sbp", "dbp", "y"], ["years", "mmHg", "mmHg", None]],
        [["age", "sbp", "dbp", "y"], ["How old?", "Upper?", "Lower?", "Ill?"]],
    ],
)
def test_a_second_header_row_is_named(top):
    rows = [*top, *([40 + n, 120 + n, 80 + n, n % 2] for n in range(9))]
    pd.DataFrame(rows).to_csv("t.csv", header=False, index=False)
    for path in (workbook(rows), "t.csv"):
        with pytest.raises(diabfw.InputError, match=r"two header rows: (row|line) 2 holds"):
            load(path)


@pytest.mark.parametrize(
    "codes", [["250.0", "250.00", "250.1", "V58.67", "041.1", "41.1"], ["007", "07", "7", "70"]]
)
def test_every_digit_of_a_code_counts(codes):
    found = text(*codes * 10)
    assert [found.column("x").show(value) for value in found["x"]] == codes * 10
    assert (
        text(*codes * 10, variables={"x": {"levels": codes}})["x"].tolist()
        == [*range(len(codes))] * 10
    )


def test_padded_measurements_are_numbers_where_the_recipe_says_so():
    assert text("045", "061", "102", "038", variables={"x": {"unit": "years"}})["x"][0] == 45


@given(st.sets(st.text("İıIiΣσςßẞÉé城ａǅ", min_size=1, max_size=4), min_size=2, max_size=5))  # noqa: RUF001
def test_the_levels_that_a_column_shows_are_accepted_when_declared(cells):
    found = text(*sorted(cells) * 2)
    declared = text(*sorted(cells) * 2, variables={"x": {"levels": found.column("x").levels}})
    assert declared["x"].tolist() == found["x"].tolist()


def test_each_column_has_its_own_decimal_mark_unless_it_is_ambiguous():
    table = pd.DataFrame({"bmi": ["28.5", "31.25"], "glucose": ["5,6", "11,1"], "y": [0, 1]})
    assert load(table).predictors.values.tolist() == [[28.5, 5.6], [31.25, 11.1]]
    with pytest.raises(diabfw.InputError, match="decimal or a thousands mark"):
        load(table.assign(steps=["1,200", "900"]))


@pytest.mark.parametrize(
    ("name", "units", "cut_offs", "step"),
    [
        ("hba1c", ("%", "mmol/mol"), (6.5, 48), (0.1, 1)),
        ("hba1c", ("%", "mmol/mol"), (5.7, 39), (0.01, 0.1)),
        ("glucose", ("mg/dL", "mmol/L"), (126, 7.0), (1, 0.01)),
        ("glucose", ("mg/dL", "mmol/L"), (200, 11.1), (1, 0.1)),
        ("triglycerides", ("mg/dL", "mmol/L"), (150, 1.7), (1, 0.01)),
        ("height", ("m", "cm"), (1.15, 115), (0.01, 1)),
    ],
)
@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize(("operator", "cases"), [(">=", 4), (">", 3), ("<", 3), ("==", 1)])
def test_a_converted_value_stays_on_its_side_of_a_cut_off(
    name, units, cut_offs, step, way, operator, cases
):
    (old, new), (source, target) = cut_offs[::way], units[::way]
    table = pd.DataFrame({name: (old + step[::way][0] * np.arange(-3, 4)).round(2), "x": [0.5] * 7})
    variables = {name: {"column_unit": source, "unit": target}, "x": {}}
    assert (
        load(table, outcome=f"{name} {operator} {new}", variables=variables).outcome.sum() == cases
    )


def test_a_column_that_nothing_uses_stops_nothing():
    table = clinic(40).assign(left=["9999-12-31", *["2020-01-31"] * 39], lists=[[1]] * 40)
    assert "left" in load(table, drop=["lists"]).left_out
    with pytest.raises(diabfw.InputError, match="'lists' holds list"):
        load(table)
    with pytest.raises(diabfw.InputError, match="'9999-12-31' is not a date"):
        load(table, variables={"stay": {"formula": "left - '2019-01-01'"}})
    Path("t.csv").write_text("x,note,Note,y\n1.5,a,b,0\n2.5,a,b,1\n")
    assert load("t.csv", variables={"x": {}}).predictors.names == ["x"]
