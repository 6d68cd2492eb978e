"""Leaks that no header names. The tables are those of benchmarks/audit.py, on other seeds."""

import contextlib
import re
from pathlib import Path

import leaky_tables
import numpy as np
import pandas as pd
import pytest
from helpers import cli, clinic, findings, recipe, run, saved, trained, value
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn import over_sampling
from leaky_tables import disguised, people

import diabfw


def checked(table, **data):
    return diabfw.check(recipe(data={"use": "table", "target": "y", **data}), data=table)


def leaky(kind, seed=0, rows=1000):
    random = np.random.default_rng(seed)
    return disguised(random, getattr(leaky_tables, kind)(random, rows)[1])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ("oversampled", "(oversampled|near-copies)"),
        ("filled_by_outcome", "filled-by-outcome"),
        ("treatments", "giveaway-"),
        ("rule_or_formula", "giveaway-"),
    ],
)
def test_a_leak_that_was_in_the_file_stops_the_run(kind, code, seed):
    with pytest.raises(diabfw.InputError, match=rf"\[{code}"):
        checked(leaky(kind, seed))


@pytest.mark.parametrize("seed", range(3))
def test_a_key_is_found_by_its_rows_and_gives_exactly_the_patients(seed):
    table = leaky("visits_with_a_key", seed)
    cohort = checked(table).cohort
    assert cohort.left_out[table.columns[-1]] == "identifier"
    assert (pd.factorize(cohort.groups)[0] == pd.factorize(table.index)[0]).all()


def test_visits_years_apart_are_found_by_sex_and_height_and_a_household_is_not_a_patient():
    random = np.random.default_rng(0)
    table = people(random, 900, width=8)[0].assign(key=np.arange(900) // 3 * 7)
    assert len(set(checked(table).cohort.groups)) == 900
    same = table.groupby("key")[["sex", "height"]].transform("first")
    assert len(set(checked(table.assign(**same)).cohort.groups)) == 300


def test_noise_entered_twice_scores_as_noise():
    once = people(np.random.default_rng(0), 400, width=9, signal=0)[0]
    twice = pd.concat([once, once.assign(age=once.age + 1, bmi=once.bmi.round())])
    finished = run(recipe({"use": "knn", "n_neighbors": 1}), twice)
    assert "alike-rows" in findings(finished)
    assert value(finished) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("kind", ["visits_without_a_key", "noisy_visits"])
def test_visits_without_a_key_are_kept_together_or_stop_the_run(kind):
    shares = []
    for table in (leaky(kind, seed, 1500) for seed in range(8)):
        with contextlib.suppress(diabfw.InputError):
            split = checked(table).splits[0]
            shares.append(table.index[split.test].isin(table.index[split.train]).mean())
    assert sum(share > 0.03 for share in shares) <= 1


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from(["visits_with_a_key", "entered_twice"]))
def test_neither_headers_nor_outcomes_change_a_grouping(seed, kind):
    random = np.random.default_rng(seed)
    table = getattr(leaky_tables, kind)(random, 400)[1]
    nonsense = table.rename(columns=lambda name: name if name == "y" else f"z{name[::-1]}z")
    shuffled = nonsense.assign(y=random.permutation(table.y))
    first, *others = (
        pd.factorize(checked(each, allow=["near-copies"]).cohort.groups)[0].tolist()
        for each in (table, nonsense, shuffled)
    )
    assert others == [first, first]


def test_honest_tables_run_ungrouped_and_hardly_ever_lose_a_column():
    tables = (leaky_tables.honest(np.random.default_rng(seed), 600) for seed in range(40))
    cohorts = [checked(table, prevalence=0.1).cohort for table in tables]
    codes = {finding.code for cohort in cohorts for finding in cohort.findings}
    assert not codes & {"alike-rows", "repeated-identifier"}
    assert sum(len(cohort.left_out) for cohort in cohorts) <= 1


def test_a_matched_sample_takes_no_prevalence():
    table = clinic(4000)
    cases = table[table.y == 1]
    pools = table[table.y == 0].groupby("age")
    matched = [pools.get_group(age)[: len(rows)] for age, rows in cases.groupby("age")]
    sample = pd.concat([cases, *matched])
    assert checked(sample).cohort.prevalence is None
    with pytest.raises(diabfw.InputError, match=r"matched-sample.*'age'"):
        checked(sample, prevalence=0.05)


def test_an_allowed_stop_and_a_result_that_is_too_good_open_the_report():
    table = clinic(600)
    table["later"] = (table.y * 4 + np.random.default_rng(1).normal(size=600)).round(2)
    document = recipe(data={"use": "table", "target": "y", "allow": ["later"]})
    cli("run", saved(document, table), "--out=out")
    opening = Path("out/report.html").read_text().partition("the primary model")[0]
    assert "The recipe allows it" in opening
    assert "more than routine measurements give" in opening
    assert "are 'later' (" in findings(diabfw.open_run("out"))["too-good"]


@pytest.mark.parametrize(
    ("model", "steps"),
    [
        ("logistic", [{"use": "encode"}, {"use": "impute", "indicators": True}]),
        ("logistic", [{"use": "impute", "indicators": True}]),
        ("lightgbm", []),
    ],
)
def test_skipping_a_question_scores_as_a_real_answer_does(model, steps):
    table = clinic(1500).drop(columns="sex")
    skipped = np.random.default_rng(1).random(1500) < np.where(table.y, 0.4, 0.04)
    finished = trained(recipe(model, steps), table.assign(smoker=table.smoker.mask(skipped)), "out")
    assert "telling-blanks" in findings(finished)
    asked = table.iloc[[0, 0, 0]].assign(smoker=["no", "yes", None])
    *real, blank = diabfw.load("out").predict(asked).risk
    assert blank in real


@pytest.mark.parametrize(
    ("method", "decimals", "evidence"),
    [("SMOTE", 9, "decimals"), ("SMOTE", 0, "straight line"), ("RandomOverSampler", 0, "copies")],
)
def test_oversampling_is_named_with_its_evidence_and_can_be_allowed(method, decimals, evidence):
    table = people(np.random.default_rng(0), 900, width=9)[0].drop(
        columns=["sex", "hdl", "glucose"]
    )
    table = table[(table.y == 0) | (table.index % 2 == 0)].round()
    made, y = getattr(over_sampling, method)(random_state=0).fit_resample(
        table.iloc[:, :-1], table.y
    )
    made = made.round(decimals).assign(y=y)
    with pytest.raises(diabfw.InputError, match=rf"oversampled\].*{evidence}.*original table"):
        checked(made)
    allowed = checked(made, allow=["oversampled", "near-copies"]).cohort.findings
    assert "oversampled" in [each.code for each in allowed if each.allowed]


@pytest.mark.parametrize("seed", range(5))
def test_a_code_with_an_uneven_risk_is_no_sign_of_copies(seed):
    random = np.random.default_rng(seed)
    table = people(random, 1500, width=3)[0].assign(race=random.integers(1, 7, 1500))
    table["y"] = random.random(1500) < np.where(table.race % 2, 0.55, 0.1)
    assert not any(each.stops for each in checked(table).cohort.findings)


def stops(table, **data):
    with pytest.raises(diabfw.InputError) as caught:
        checked(table, **data)
    return set(re.findall(r": \[([a-z-]+)\]", str(caught.value)))


def test_a_code_or_a_copied_value_in_one_class_stops_the_run_for_that_alone():
    table, random = clinic(1500), np.random.default_rng(0)
    some = (table.y == 1) & (random.random(1500) < 0.35)
    assert stops(table.assign(glucose=table.glucose.mask(some, 999))) == {"giveaway-value"}
    assert stops(table.assign(dose=some * random.integers(1, 60, 1500))) == {"giveaway-value"}
    onset = table.age - table.y * random.integers(0, 12, 1500)
    assert stops(table.assign(onset=onset)) == {"giveaway-together"}


def test_only_a_drugs_name_adds_to_the_evidence():
    table = clinic(1500)
    marked = np.random.default_rng(0).random(1500) < np.where(table.y, 0.2, 0.03)
    assert stops(table.assign(on_insulin=marked)) == {"giveaway-together"}
    assert (
        "insulin_resistance"
        in checked(table.assign(insulin_resistance=marked)).cohort.predictors.names
    )


def test_matching_within_a_few_years_is_found():
    table = clinic(3000)
    cases, others = (table[table.y == label][:400] for label in (1, 0))
    near = cases.age.to_numpy() + np.random.default_rng(0).integers(-5, 6, 400)
    assert stops(pd.concat([cases, others.assign(age=near)]), prevalence=0.05) == {"matched-sample"}


@pytest.mark.parametrize("steps", [[], [{"use": "encode"}], [{"use": "impute"}]])
def test_telling_blanks_in_a_column_of_noise_add_nothing_whatever_fills_them(steps):
    table, random = clinic(2000).drop(columns="sex"), np.random.default_rng(1)
    skipped = random.random(2000) < np.where(table.y, 0.5, 0.04)
    noisy = table.assign(score=np.where(skipped, np.nan, random.normal(10, 2, 2000).round(1)))
    without, within = (value(run(recipe("lightgbm", steps), each)) for each in (table, noisy))
    assert within == pytest.approx(without, abs=0.02)


def test_gaps_filled_by_class_within_strata_stop_the_run_and_by_strata_alone_do_not():
    random = np.random.default_rng(0)
    table = people(random, 1500, width=6)[0]
    gappy = table.bmi.mask(random.random(1500) < 0.15)
    strata = [table.sex, table.age // 10]
    checked(table.assign(bmi=gappy.fillna(gappy.groupby(strata).transform("mean"))))
    with pytest.raises(diabfw.InputError, match="filled-by-outcome"):
        checked(table.assign(bmi=gappy.fillna(gappy.groupby([*strata, table.y]).transform("mean"))))


def test_a_few_rare_risk_factors_are_not_treatments():
    random, table = np.random.default_rng(0), clinic(4000)
    rare = {name: random.random(4000) < np.where(table.y, 0.17, 0.02) for name in "abc"}
    assert set("abc") < set(checked(table.assign(**rare)).cohort.predictors.names)
