import contextlib
import tomllib
from pathlib import Path

import leaky_tables
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import cli, clinic
from hypothesis import given, settings
from hypothesis import strategies as st

import diabfw
from diabfw_datasets.drafting.recipe import Draft


def loaded(table, **data):
    data = data if "outcome" in data else {"target": "y", **data}
    return diabfw.component("dataset", "table", **data).load(diabfw.DataRequest(frame=table))


def drafted(table, target="y"):
    table.to_csv("table.csv", index=False)
    return Draft(Path("table.csv"), {"target": target})


@pytest.mark.parametrize("header", ["Follow up, days", "随访时间"])
def test_the_length_of_follow_up_is_no_predictor(header):
    table = leaky_tables.follow_up_time(np.random.default_rng(0), 2000)[1]
    table = table.rename(columns={"follow_up": header})
    assert loaded(table).left_out == {header: "follow-up-time"}
    assert header in loaded(table, allow=[header]).predictors.names
    assert f'\ntime = "{header}"' in drafted(table).text()


@pytest.mark.parametrize("headers", [("WTMEC2YR", "SDMVPSU", "SDMVSTRA"), ("p", "u", "e")])
def test_a_surveys_design_is_no_predictor(headers):
    random = np.random.default_rng(0)
    design = (
        random.lognormal(10, 0.5, 500).round(2),
        *random.integers([1, 134], [3, 149], (500, 2)).T,
    )
    table = clinic().assign(weight=random.normal(80, 12, 500).round(1))
    table = table.assign(**dict(zip(headers, design, strict=True)))
    roles = "survey-weights", "survey-clusters", "survey-strata"
    assert loaded(table).left_out == dict(zip(headers, roles, strict=True))
    assert f'\nstrata = "{headers[2]}"' in drafted(table).text()


def test_a_date_written_as_one_number_is_a_date():
    days = pd.Timestamp("2015-01-01") + pd.to_timedelta(np.arange(500) * 37 % 301, "D")
    assert loaded(clinic().assign(d=days.strftime("%Y%m%d"))).left_out == {"d": "date-column"}


def test_baseline_and_outcome_on_different_rows_are_named():
    table = clinic().assign(record=range(500))
    rows = pd.concat([table.drop(columns="y"), table[["record", "y"]].assign(complete=2)])
    with pytest.raises(diabfw.InputError, match="on different rows: 'age'"):
        loaded(rows)


@pytest.mark.parametrize("wrong", [9999, 0, -1])
def test_an_impossible_value_behind_the_outcome_stops_until_its_rule_is_added(wrong):
    table = clinic().astype({"glucose": float}).drop(columns="y")
    table.loc[:2, "glucose"] = wrong
    (stop,) = (each for each in loaded(table, outcome="glucose >= 126").findings if each.stops)
    mended = loaded(table, outcome="glucose >= 126", include={"p": stop.private.split('"')[1]})
    assert len(mended) == 497
    assert not any(each.stops for each in mended.findings)


def test_a_draft_blanks_no_real_value_and_takes_no_code_for_a_case_or_a_number():
    random = np.random.default_rng(0)
    table = clinic().assign(
        y=random.choice([1, 2, 9], 500, p=[0.3, 0.65, 0.05]),
        site=random.choice([1, 2, 3, 8], 500),
        change=random.integers(-1, 20, 500),
        drinks=random.choice([0, *range(8, 40)], 500),
    )
    draft = drafted(table)
    variables = tomllib.loads(draft.text())["data"]["variables"]
    assert variables["site"] == {"levels": [1, 2, 3, 8]}
    assert variables["change"] == variables["drinks"] == {}
    assert '# positive = "1"' in draft.text()
    assert '# negative = ["2"]' in draft.text()
    assert any("'site' have an order" in question for question in draft.questions())


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from([None, *leaky_tables.LEAKS]))
def test_check_takes_a_draft_or_refuses_it_for_a_reason_that_the_draft_names(seed, leak):
    random = np.random.default_rng(seed)
    draft = drafted(leak(random, 400)[1] if leak else leaky_tables.honest(random, 400))
    Path("draft.toml").write_text(draft.text(), encoding="utf-8")
    try:
        refusals = [] if diabfw.check("draft.toml") else None
    except diabfw.InputError as error:
        refusals = [fault.message for fault in error.faults if "allow" not in fault.message]
    assert all(each.partition("] ")[2] in draft.questions() for each in refusals)


def test_nhanes_runs_from_its_transport_files(real):
    names = "DEMO_J", "DIQ_J", "GHB_J", "BMX_J"
    first, *others = (real(f"cohorts/nhanes_xpt/{name}.XPT") for name in names)
    joins = ", ".join(f"{{ path = '{path}', on = 'SEQN' }}" for path in others)
    Path("r.toml").write_text(
        f"extends = 'screening'\n[data]\nuse = 'table'\npath = '{first}'\njoin = [{joins}]\n"
        "outcome = 'LBXGH >= 6.5'\ninclude.undiagnosed = 'DIQ010 == 2'\n"
        "[data.variables]\nRIDAGEYR = {}\nBMXBMI = {}\n"
    )
    assert "joined" in "".join(cli("check", "r.toml").stdout)
    merged = pd.read_sas(first)
    for path in others:
        merged = merged.merge(pd.read_sas(path), how="left", on="SEQN")
    merged = merged[(merged.DIQ010 == 2) & merged.LBXGH.notna()]
    cohort = diabfw.check("r.toml").cohort
    np.testing.assert_array_equal(cohort.outcome, merged.LBXGH >= 6.5)
    np.testing.assert_allclose(cohort.predictors["BMXBMI"], merged.BMXBMI)


def test_two_units_behind_the_outcome_are_named_and_no_rule_is_advised():
    table = clinic().drop(columns="y")
    table["glucose"] = np.where(table.index % 3, table.glucose / 18, table.glucose).round(1)
    (stop,) = (each for each in loaded(table, outcome="glucose >= 7").findings if each.stops)
    assert "mix two units" in stop.message
    assert "include" not in stop.message


@pytest.mark.parametrize("text", ["first(g, g) >= 7", "max(g, 1) >= 7", "either >= 7"])
def test_a_converted_value_keeps_its_side_through_a_choice(text):
    table = clinic().drop(columns="y")
    variables = {"g": {"column": "glucose", "column_unit": "mg/dL", "unit": "mmol/L"}, "age": {}}
    cohort = loaded(
        table, outcome=text, variables=variables | {"either": {"formula": "mean(g, g)"}}
    )
    assert (table.glucose == 126).any()
    np.testing.assert_array_equal(cohort.outcome, table.glucose >= 126)


def test_the_year_or_the_age_of_leaving_is_follow_up():
    table, random = clinic(1500), np.random.default_rng(0)
    years = np.where(table.y | (random.random(1500) < 0.15), random.integers(0, 13, 1500), 12)
    assert loaded(table.assign(a=2008 + years)).left_out == {"a": "follow-up-time"}
    assert loaded(table.assign(a=table.age + years)).left_out == {"a": "follow-up-time"}


def test_impossible_values_are_found_under_any_header_and_a_long_tail_is_not_one():
    random = np.random.default_rng(0)
    table = clinic().assign(
        a=random.normal(5.8, 0.6, 500).round(1), b=random.lognormal(0, 1.5, 500)
    )
    table.loc[:2, "a"] = 1139, 57, 56
    (stop,) = (each for each in loaded(table, outcome="a >= 6.5 or b > 9").findings if each.stops)
    assert "'a' decides" in stop.message
    assert len(loaded(table, outcome="a >= 6.5", include={"p": stop.private.split('"')[1]})) == 497


@pytest.mark.parametrize(
    ("share", "factor", "evidence"),
    [(0.4, 1 / 18, "two units"), (0.004, 1 / 18, "nobody has"), (0.03, 0, "nobody has")],
)
def test_other_units_and_zeros_behind_an_outcome_need_no_known_header(share, factor, evidence):
    random = np.random.default_rng(0)
    sugar = random.lognormal(np.log(105), 0.2, 500).round()
    honest = clinic().assign(cukier=sugar)
    assert not [each for each in loaded(honest, outcome="cukier >= 126").findings if each.stops]
    mixed = honest.assign(cukier=np.where(random.random(500) < share, sugar * factor, sugar))
    (stop,) = (each for each in loaded(mixed, outcome="cukier >= 126").findings if each.stops)
    assert evidence in stop.message


def test_follow_up_in_waves_is_left_out_and_a_weekly_mean_is_no_weight():
    random, table = np.random.default_rng(0), clinic(1500)
    waves = np.where(table.y | (random.random(1500) < 0.2), 12 * random.integers(1, 6, 1500), 60)
    steps = random.lognormal(10.7, 0.4, 1500).round() / 7
    assert loaded(table.assign(u=waves, v=steps)).left_out == {"u": "follow-up-time"}


@pytest.mark.parametrize(("outcome", "code"), [("q >= 126", -9), ("d >= 1", 9)])
def test_a_small_code_that_cannot_be_a_value_stops_an_outcome(outcome, code):
    table = clinic().rename(columns={"glucose": "q", "y": "d"})
    table.loc[:20, outcome[0]] = code
    (stop,) = (each for each in loaded(table, outcome=outcome).findings if each.stops)
    assert "21 rows hold codes" in stop.message


@pytest.mark.parametrize("labels", [{1: "No", 2: "Yes"}, {1: "Yes", 2: "No"}])
def test_a_labelled_yes_or_no_is_never_compared_with_a_number_of_two_meanings(labels):
    table = clinic().assign(smoker=np.arange(500) % 5 // 4 + 1)
    pyreadstat.write_sav(table, "t.sav", variable_value_labels={"smoker": labels})

    def rows(rule):
        dataset = diabfw.component(
            "dataset", "table", path="t.sav", target="y", include={"a": rule}
        )
        return len(dataset.load(diabfw.DataRequest()))

    assert rows(f"smoker == '{labels[2]}'") == 100
    for rule in ("smoker == 2", "smoker != 2", "smoker < 2", "2 > smoker", "smoker in [2]"):
        with pytest.raises(diabfw.InputError, match="make 2 unclear"):
            rows(rule)
    with contextlib.nullcontext() if labels[1] == "Yes" else pytest.raises(diabfw.InputError):
        assert rows("smoker == 1") == 400
