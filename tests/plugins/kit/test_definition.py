import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import cohort, findings, recipe, run, value
from hypothesis import given
from hypothesis import strategies as st

import diabfw
from diabfw_kit.tables.cells import Style
from diabfw_kit.tables.files import from_frame
from diabfw_kit.tables.reader import Reader
from diabfw_kit.tables.units import UNITS, converter

NAN = np.nan
PEOPLE = pd.DataFrame(
    {
        "Age (y)": [15, 40, 50, None, 60, 70, 45],
        "hba1c": [5, 7, None, 6, None, 5.5, 6.5],
        "told": ["no", None, "yes", "no", "no", "Borderline", "no"],
        "weight": [50, 176.4, 154.3, 150, 999, 132.3, 198.4],
        "height": [1.6, 2.0, 1.75, 1.7, 1.8, 1.5, 1.8],
        "धूम्रपान": ["छैन", "छ", "छैन", "छ", "छ", "थाहा छैन", "yes"],
    }
)
OUTCOME = "hba1c >= 6.5 or told == 'yes'"


def load(frame=PEOPLE, **options):
    return diabfw.component("dataset", "table", **options).load(diabfw.DataRequest(frame=frame))


def evaluated(text, frame=PEOPLE):
    return Reader(from_frame(frame), {}, Style()).evaluate(text).values


def test_rules_are_counted_and_a_gap_is_never_a_no():
    loaded = load(outcome=OUTCOME, include={"adults": "`Age (y)` >= 18"})
    assert [(step.rows, step.unknown) for step in loaded.flow] == [(7, 0), (5, 1), (4, 0)]
    assert dict(zip(loaded.rows.tolist(), loaded.outcome.tolist(), strict=True)) == {
        1: 1,
        2: 1,
        5: 0,
        6: 1,
    }
    assert loaded.left_out == {"hba1c": "outcome-column", "told": "outcome-column"}


def test_logic_is_kleenes_as_in_pandas():
    truths = pd.DataFrame(
        list(itertools.product([True, False, None], repeat=3)), columns=list("abc"), dtype="boolean"
    )
    a, b, c = (truths[name] for name in "abc")
    for text, expected in {
        "a or b": a | b,
        "a and not b": a & ~b,
        "a AND (b OR c)": a & (b | c),
        "a != b": a ^ b,
    }.items():
        np.testing.assert_array_equal(
            evaluated(text, truths), expected.to_numpy(float, na_value=NAN)
        )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("18 <= age_y < 50", [0, 1, 0, NAN, 0, 0, 1]),
        ("told not in ['YES', 'borderline']", [1, NAN, 0, 1, 1, 0, 1]),
        ("told == true", [0, NAN, 1, 0, 0, 0, 0]),
        ("missing(hba1c)", [0, 0, 1, 0, 1, 0, 0]),
        ("first(hba1c, 0) if told == 'no' else -1", [5, NAN, -1, 6, 0, -1, 6.5]),
        ("mean(hba1c, 5)", [5, 6, 5, 5.5, 5, 5.25, 5.75]),
        ("max(hba1c, 6) ** 0", [1, 1, NAN, 1, NAN, 1, 1]),
        ("1 / (hba1c - 5) > 0", [NAN, 1, NAN, 1, NAN, 1, 1]),
        ("9 ** 9 ** 9 ** 9", [NAN] * 7),
    ],
)
def test_expressions(text, expected):
    np.testing.assert_array_equal(evaluated(text), expected)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("__import__('os').system('touch hacked')", "no function"),
        ("hba1c.__class__", "uses Attribute"),
        ("[x for x in told]", "uses ListComp"),
        ("(lambda: 1)()", "no function"),
        ("hba1c = 6", "compare with =="),
        ("told == 'yess'", "Did you mean 'yes'"),
        ("hba1c == 'yes'", "holds numbers"),
        ("hbalc > 6", "Did you mean 'hba1c'"),
        ("hba1c or told == 'yes'", "is not yes or no"),
        ("hba1c + 1", "gives numbers"),
        ("not " * 200 + "true", "nested over 100"),
        ("1 + " * 5000 + "1", "the limit is 10,000"),
    ],
)
def test_an_expression_that_is_wrong_or_would_run_code_is_refused(text, words):
    with pytest.raises(diabfw.InputError, match=f"outcome: .*{words}"):
        load(outcome=text)


def test_the_dictionary_recodes_converts_bounds_and_derives():
    variables = {
        "age": {"column": "age (Y)", "range": [18, 110]},
        "kilos": {"column": "weight", "column_unit": "lb", "unit": "kg", "missing": [999]},
        "bmi": {"formula": "kilos / height ** 2"},
        "smoker": {"column": "धूम्रपान", "recode": {"छ": "yes", "छैन": "no", "थाहा छैन": ""}},
        "doubled": {"formula": "2 * hba1c"},
    }
    loaded = load(outcome="first(hba1c, 5) >= 6.5", variables=variables, drop=["kilos"])
    assert loaded.predictors.names == ["age", "bmi", "smoker"]
    np.testing.assert_array_equal(loaded.predictors["age"], [NAN, 40, 50, NAN, 60, 70, 45])
    np.testing.assert_allclose(loaded.predictors["bmi"][[1, 4]], [20, NAN], atol=0.01)
    np.testing.assert_array_equal(loaded.predictors["smoker"], [0, 1, 0, 1, 1, NAN, 1])
    assert {"out-of-range", "outcome-column"} == {finding.code for finding in loaded.findings}


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        (
            {"told": {"levels": ["yes", "no"]}},
            "row 6, column 'told': 'Borderline' is not one of its levels",
        ),
        (
            {"height": {"unit": "cm", "range": [100, 220]}},
            "height.range: 5 of 5 values.*column_unit",
        ),
        ({"a": {"formula": "b + 1"}, "b": {"formula": "a + 1"}}, "cycle"),
        ({"x": {"column": "weight", "column_unit": "mg/dL", "unit": "mmol/L"}}, "cannot convert"),
    ],
)
def test_a_dictionary_that_does_not_fit_is_refused(variables, words):
    with pytest.raises(diabfw.InputError, match=words):
        load(outcome="hba1c > 6", variables=variables)


@pytest.mark.parametrize(
    ("quantity", "source", "amount", "target", "expected"),
    [
        ("glucose", "mmol/L", 7.0, "mg/dL", 126.1),
        ("hba1c", "mmol/mol", 48, "%", 6.54),
        ("cholesterol", "mg/dl", 200, "mmol/L", 5.17),
        ("triglycerides", "mg/dL", 150, "mmol/L", 1.69),
        ("creatinine", "\N{MICRO SIGN}mol/L", 88.4, "mg/dL", 1),
        ("glucose", "g/L", 1.26, "mg/dL", 126),
        ("cholesterol", "g/L", 2, "mmol/L", 5.17),
        ("creatinine", "mmol/L", 0.1, "umol/L", 100),
        (None, "ft", 6, "mm", 1829),
        (None, "st", 10, "g", 63_500),
        ("urea", "mmol/L", 5, "mg/dL", 30),
        ("urea_nitrogen", "mg/dL", 14, "mmol/L", 5),
        (None, "in", 70, "m", 1.778),
        (None, "lbs", 220.5, "kg", 100),
    ],
)
def test_conversions_give_the_textbook_values(quantity, source, amount, target, expected):
    factor, offset = converter(quantity, source, target)
    assert amount * factor + offset == pytest.approx(expected, rel=3e-3)


@given(
    st.sampled_from(
        [(q, *pair) for q, units in UNITS.items() for pair in itertools.permutations(units, 2)]
    ),
    st.floats(0.1, 500),
)
def test_a_conversion_and_its_reverse_cancel(units, amount):
    (there, offset), (back, back_offset) = (
        converter(*units),
        converter(units[0], units[2], units[1]),
    )
    assert (amount * there + offset) * back + back_offset == pytest.approx(amount)


def test_more_labels_than_two_must_all_be_placed():
    with pytest.raises(diabfw.InputError, match=r"'no' \(4\)"):
        load(target="told", positive="yes")
    loaded = load(target="told", positive=["yes", "borderline"], negative="no")
    assert (loaded.outcome.tolist(), loaded.positive) == (
        [0, 1, 0, 0, 1, 0],
        "told = Borderline or yes",
    )
    assert len(load(target="told", include={"clear": "told != 'Borderline'"})) == 5


def test_identifiers_are_left_out_and_repeated_ones_keep_rows_together():
    people = cohort(150, signal=0)
    visits = people.loc[np.repeat(people.index, 4)].reset_index(names="Patient ID")
    visits.iloc[:, 1:5] += np.random.default_rng(0).normal(0, 0.01, (600, 4))
    visits = visits.assign(
        line=range(600), code=[f"V-{n * 7919 % 1000}" for n in range(600)], seen="2020-01-31"
    )
    finished = run(recipe({"use": "random_forest", "n_estimators": 20}), visits)
    assert finished.results["data"]["predictors"] == ["x0", "x1", "x2", "x3"]
    assert "450 rows repeat a value of 'Patient ID'" in findings(finished)["repeated-identifier"]
    assert value(finished) < 0.62


def test_measurements_are_not_taken_for_identifiers():
    random = np.random.default_rng(0)
    columns = {
        "number_of_steps": random.permutation(20_000)[:200],
        "admission_type_id": random.integers(8, size=200),
        "income": random.permutation(90_000)[:200],
        "age": np.sort(random.integers(20, 80, 200)),
    }
    assert not load(cohort(200).assign(**columns), target="y").left_out


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y", "%B %d, %Y", None]
)
def test_a_temporal_split_tests_on_later_rows_however_dates_are_spelt(form):
    days = (
        pd.Series(pd.date_range("2019-12-01", periods=100))
        .sample(200, replace=True, random_state=0)
        .reset_index(drop=True)
    )
    table = cohort(200).assign(seen=days.dt.strftime(form) if form else days)
    made = run(
        recipe(evaluation={"use": "temporal", "column": "seen", "cutoff": "2020-02-10"}), table
    ).predictions
    assert set(made.row) == set(days.index[days >= "2020-02-10"])


def test_temporal_folds_train_only_on_the_past_and_without_their_test_patients():
    table = cohort(400).assign(
        year=2000 + np.arange(400) // 40, person=np.r_[np.arange(390), np.arange(10)]
    )
    evaluation = {"use": "temporal", "column": "year", "test_size": 0.4, "folds": 2}
    study = diabfw.check(recipe(evaluation=evaluation), data=table, target="y", group="person")
    assert [(table.year[s.train].max(), *np.unique(table.year[s.test])) for s in study.splits] == [
        (2005, 2006, 2007),
        (2007, 2008, 2009),
    ]
    assert study.removed == (0, 10)


def test_dates_that_could_be_either_way_round_are_refused_until_their_form_is_given():
    table = cohort(60).assign(seen=np.tile(["01/02/2020", "03/04/2020", "05/01/2020"], 20))
    document = recipe(evaluation={"use": "temporal", "column": "seen"})
    with pytest.raises(diabfw.InputError, match="'01/02/2020' could be day or month first"):
        diabfw.check(document, data=table)
    study = diabfw.check(document, data=table, overrides={"data.date_format": "%m/%d/%Y"})
    assert set(table.seen[study.splits[0].test]) == {"05/01/2020"}


def test_prevalence_corrects_a_case_control_tables_risks_to_the_populations():
    population = cohort(60_000, prevalence=0.04, signal=1)
    table = population.groupby("y").head(1500)
    assert "balanced-classes" in findings(run(recipe(), table))
    finished = run(recipe(), table, overrides={"data.prevalence": population.y.mean()})
    truth = 1 / (1 + np.exp(-table.x3.to_numpy()[finished.predictions.row] - np.log(0.04 / 0.96)))
    assert np.abs(finished.predictions.risk - truth).mean() < 0.01
    assert value(finished, "calibration_intercept") == pytest.approx(0, abs=0.05)
    assert value(finished, "precision") < 0.2
