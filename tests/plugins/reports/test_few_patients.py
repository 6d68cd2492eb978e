"""Figures and counts that would rest on a few patients, however many rows they have."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import PREPARE, clinic, findings, recipe, run
from pages import page_of, prose

import diabfw

REGRESSION = {"features": {"raw": {}}, "models": {"m": {"use": "regression", "features": ["raw"]}}}


def in_full(document, table, **options):
    return run(document, table, metrics_only=False, **options)


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    """One patient has 40 visits, and another, who is too young, 25."""
    table = clinic(400).assign(person=np.arange(400), hiv=0, crp=np.nan)
    table["job"] = np.random.default_rng(1).choice(["farmer", "nurse", "clerk"], 400)
    table.loc[0, "job"], table.loc[1, "age"] = "senator", 93
    often = clinic(40, seed=2).assign(person=400, hiv=1, job="astronaut", y=1)
    often["crp"] = np.linspace(86.3, 90.1, 40).round(1)
    young = clinic(25, seed=3).assign(person=401, hiv=0, job="clerk", age=15)
    data = {"use": "table", "target": "y", "group": "person", "allow": ["hiv", "crp", "job"]}
    data["include"] = {"adult": "age >= 18", "private": "job != 'senator'"}
    everyone = pd.concat([table, often, young], ignore_index=True)
    out = tmp_path_factory.mktemp("visits") / "run"
    return in_full(recipe(data=data, **REGRESSION), everyone, out=out)


def test_one_patients_visits_are_not_a_crowd(visits):
    calculator = (visits.folder / "calculator.html").read_text(encoding="utf-8")
    for text in (calculator, re.sub(r"<svg.*?</svg>", "", page_of(visits), flags=re.S)):
        assert not re.findall(r"astronaut|senator|86\.3|90\.1|crp_used|40 of \d", text)
    flow = (visits.folder / "tables/flow.csv").read_text(encoding="utf-8-sig")
    assert "the rows of fewer than 5 patients" in flow
    assert "job != [withheld]" in flow
    assert not re.findall(r"\b(25|26|465)\b", flow)


def test_the_calculators_range_is_one_that_five_patients_reach(visits):
    calculator = (visits.folder / "calculator.html").read_text(encoding="utf-8")
    assert "21 to 74" in calculator
    assert "21 to 93" not in calculator


def test_blanks_at_a_few_patients_visits_do_not_mark_the_outcome():
    table = clinic(300).assign(person=np.arange(300), hdl=np.linspace(1, 2, 300).round(2))
    table.loc[table.index[table.y == 1][:3], "hdl"] = np.nan
    table = table.loc[table.index.repeat(5)]
    table["glucose"] += np.random.default_rng(0).integers(-5, 6, len(table))
    data = {"use": "table", "target": "y", "group": "person"}
    assert "telling-blanks" not in findings(run(recipe(data=data), table))


def test_a_small_site_is_in_no_average_and_its_neighbour_gives_no_count_back():
    table = clinic(630).assign(site=np.repeat(["a", "b", "c", "tiny"], [200, 200, 200, 30]))
    tiny = table.index[table.site == "tiny"]
    table.loc[tiny, "y"] = 1 * (tiny == table.glucose[tiny].idxmax())
    finished = in_full(recipe(evaluation={"use": "by_column", "column": "site"}), table)
    model, roc = finished.record.models["raw/m"], finished.table("roc").query("model == 'raw/m'")
    auc = model.metrics["auc"].value
    assert model.folds["auc"].mean == pytest.approx(auc)
    assert np.trapezoid(roc.sensitivity, roc.false_positive_rate) == pytest.approx(auc, abs=0.005)
    assert set(finished.table("permutation_importance").rows) == {600}
    hidden = finished.table("sites").query("cases.isna() and value.notna()")
    assert list(hidden.metric) == ["auc"]
    assert (hidden.value == hidden.value.round(2)).all()


def test_under_five_held_out_cases_give_no_curve_and_no_comparison():
    table = clinic(300)
    table["y"] = 1 * (table.glucose + 3 * table.cholesterol.fillna(195)).rank().gt(288)
    finished = in_full(recipe(evaluation={"use": "holdout", "test_size": 0.2}), table)
    assert finished.record.tested.cases < 5
    assert "cannot be judged" in prose(finished, "summary")
    assert "Differences between models" not in prose(finished)
    for name in ("roc", "calibration", "decision_curve", "permutation_importance"):
        assert finished.table(name) is None


def test_a_row_of_table_1_has_one_denominator():
    table = clinic(600)
    table["diet"] = np.random.default_rng(0).choice(["a", "b", "c"], 600)
    table.loc[[*table.index[table.y == 0][:14], *table.index[table.y == 1][:3]], "diet"] = None
    finished = in_full(recipe(), table)
    rows = finished.table("characteristics").query("variable == 'diet'")
    np.testing.assert_allclose(rows["mean"], rows["count"] / rows.rows)
    assert "but for diet of all" in prose(finished, "characteristics")


def test_the_difference_from_a_constant_has_the_aucs_own_interval():
    record = in_full(recipe(), clinic(300)).record
    auc = record.models["raw/m"].metrics["auc"]
    found = next(c for c in record.comparisons if "prevalence" in c.other).differences[0]
    assert (found.low, found.high) == pytest.approx((auc.low - 0.5, auc.high - 0.5))


def test_with_a_prevalence_the_explanations_and_a_recalibration_are_at_it():
    data = {"use": "table", "target": "y", "prevalence": 0.05}
    first = clinic(800, intercept=0)
    finished = in_full(recipe(steps=PREPARE, data=data), first, out="first")
    assert finished.table("shap_waterfall").base[0] == pytest.approx(0.05, abs=0.012)
    new = clinic(400, seed=1, intercept=0)
    again = diabfw.validate("first", new, target="y", recalibrate=True, out="second")
    lines = again.record.recalibration.equation
    assert lines[0].strip() in page_of(again)
    slope = again.record.recalibration.correction["slope"]
    assert repr(slope) in " ".join(lines)


def test_no_mean_gives_away_one_case_or_a_withheld_number_of_gaps():
    table = clinic(800, intercept=-2.5).astype({"age": float})
    table["sbp"] = np.random.default_rng(0).normal(130, 10, 800).round()
    cases = table.index[table.y == 1]
    table.loc[cases[0], "sbp"], table.loc[cases[1:3], "age"] = 300, np.nan
    found = in_full(recipe(), table).table("characteristics").set_index("variable")
    assert found.loc["sbp", "mean"].isna().all()
    assert (found.loc["age", "mean"] % 1 == 0).all()


def test_a_validation_keeps_its_ratios_where_the_model_dropped_a_subgroups_variable():
    features = {"raw": {"variables": ["age", "glucose"], "steps": PREPARE}}
    in_full(recipe(features=features), clinic(300), out="first")
    again = diabfw.validate("first", clinic(300, seed=1), target="y")
    assert "analysis-failed" not in findings(again)
    assert set(again.table("odds_ratios").variable) == {"age", "glucose"}


def test_a_rule_may_name_a_word_among_codes():
    table = clinic(200).assign(told=["0", "1", "0", "0", "Borderline"] * 40)
    data = {"use": "table", "target": "y", "drop": ["told"], "include": {"new": "told != 'yes'"}}
    assert run(recipe(data=data), table).record.data.flow[-1].label == "new: told != 'yes'"
