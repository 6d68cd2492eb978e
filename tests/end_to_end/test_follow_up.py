import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from helpers import (
    FOLLOWED,
    PREPARE,
    ROOT,
    cli,
    findings,
    followed,
    recipe,
    run,
    trained,
    value,
)
from run_page import carry_out

import diabfw
from diabfw_serving.web.app import create_app

TUTORIAL = (ROOT / "docs/follow_up.md").read_text()


def checked(table, model="logistic", steps=PREPARE, **data):
    given = {key: each for key, each in (FOLLOWED | data).items() if each is not None}
    return diabfw.check(recipe(model, steps, data=given), data=table)


def test_the_tutorial_runs_and_its_report_has_what_it_promises():
    printed = " ".join(carry_out(TUTORIAL).split())
    assert all(
        line in printed for line in re.search(r"```text\n(.*?)```", TUTORIAL, re.S)[1].splitlines()
    )
    page, finished = Path("five_years/report.html").read_text(), diabfw.open_run("five_years")
    for words in (
        "person-years",
        "Number at risk",
        "hazard ratios",
        "Observed over expected",
        "Net benefit",
    ):
        assert words in page
    assert "could not be drawn" not in page
    assert "analysis-failed" not in findings(finished)
    rows, table = (
        finished.predictions.query("model == 'screening'").sort_values("row"),
        pd.read_csv("cohort.csv"),
    )
    assert list(rows.outcome) == list((table.ended == "diabetes") & (table.days <= 1826))
    assert list(rows.weight == 0) == list((table.ended == "censored") & (table.days <= 1826))


def test_the_tutorials_recipe_runs_on_olmsted(real):
    shutil.copy(real("cohorts/olmsted_follow_up.csv"), "cohort.csv")
    Path("study.toml").write_text(re.search(r"# five_years.toml\n(.*?)```", TUTORIAL, re.S)[1])
    finished = run("study.toml", overrides={"features.complete.steps.1.draws": 2})
    assert 0.74 < value(finished, model="complete/cox") < value(finished) < 0.79
    assert finished.predictions.risk.mean() == pytest.approx(0.0559, abs=0.002)


@pytest.mark.parametrize("model", ["logistic", "cox", "lightgbm", {"use": "dense", "epochs": 8}])
def test_mean_risk_is_unbiased_where_censoring_depends_on_age(model):
    table = followed(12_000)
    rows = run(
        recipe(model, data=FOLLOWED, evaluation={"use": "kfold", "folds": 2}), table
    ).predictions
    assert rows.risk.mean() == pytest.approx(
        table.truth.mean(), rel=0.04 if model in ("logistic", "cox") else 0.1
    )
    assert (
        checked(table, censoring="kaplan_meier").cohort.outcome_weight @ table.truth / len(table)
        < 0.93 * table.truth.mean()
    )


def test_noise_scores_a_half():
    aucs = [
        value(
            run(
                recipe({"use": "random_forest", "n_estimators": 20}, data=FOLLOWED),
                followed(1500, seed, 0),
            )
        )
        for seed in range(3)
    ]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.04)


def test_a_test_rows_follow_up_changes_no_fit():
    table = followed(900).assign(fold=np.arange(900) % 3)
    changed = table.assign(years=table.years.where(table.fold > 0, table.years[::-1].to_numpy()))
    document = recipe(data=FOLLOWED, evaluation={"use": "by_column", "column": "fold"})
    first, second = (
        run(document, each).predictions.query("fold == 0") for each in (table, changed)
    )
    assert list(first.risk) == list(second.risk)
    assert list(first.weight) != list(second.weight)


def test_each_way_of_giving_time_and_death_gives_one_study():
    table = followed(600).assign(years=lambda t: np.ceil(t.years * 365.25) / 365.25)
    entered = pd.Timestamp("2005-01-01") + pd.to_timedelta(np.arange(600), "D")
    left = entered + pd.to_timedelta((table.years * 365.25).round().to_numpy(), "D")
    dated = table.drop(columns="years").assign(
        entered=entered.strftime("%d/%m/%Y"), left=left.strftime("%d/%m/%Y")
    )
    apart = table.assign(ended=1 * (table.ended == 1), died=np.where(table.ended == 2, 1, np.nan))
    aged = table.drop(columns="years").assign(
        x0=50 + 9 * table.x0, leaving=50 + 9 * table.x0 + table.years
    )
    expected, *others = (
        checked(table).cohort,
        checked(dated, time="left - entered", time_unit=None).cohort,
        checked(
            apart, target=None, positive=None, outcome="ended == 1", competing="died == 1"
        ).cohort,
        checked(aged, time="leaving - x0").cohort,
        checked(table.assign(years=table.years * 12), time_unit="months").cohort,
    )
    for each in others:
        assert each.predictors.names == ["x0", "x1"]
        np.testing.assert_allclose(each.outcome_weight, expected.outcome_weight, rtol=1e-6)

    dated.drop(columns="truth").replace({"ended": {0: "alive", 1: "diabetes", 2: "died"}}).to_csv(
        "t.csv", index=False
    )
    Path("draft.toml").write_text(
        cli("init", "t.csv", "--target=ended", "--positive=diabetes", "--horizon=5").stdout
    )
    np.testing.assert_allclose(
        diabfw.check("draft.toml").cohort.outcome_weight, expected.outcome_weight
    )


def test_a_study_that_closes_at_the_horizon_has_no_censoring():
    table = followed(500).assign(
        ended=lambda t: t.truth, years=lambda t: np.where(t.truth, np.linspace(1, 5, 500), 5)
    )
    for days in (1825, 1826, 1827):
        in_days = table.assign(years=(table.years * days / 5).round())
        assert (checked(in_days, competing=None, time_unit="days").cohort.outcome_weight == 1).all()


@pytest.mark.parametrize(
    ("change", "data", "words"),
    [
        ("years = years * (ended != 1)", {}, "had the disease at entry"),
        ("years = years - 0.05", {}, "0 or less in .* not cases"),
        ("years = years * ended / ended", {}, "is empty in"),
        ("years = years * 365", {}, "would last up to"),
        ("x0 = x0", {"horizon": 13}, "0 of 900 rows were followed for 13 years"),
        ("x0 = x0", {"horizon": None}, "horizon: is missing"),
        ("x0 = x0", {"time": None}, "time: is missing"),
        ("x0 = x0", {"time_unit": None}, "time_unit: is missing"),
        ("x0 = x0", {"competing": None}, "3 labels"),
        ("x0 = x0", {"prevalence": 0.1}, "cannot be used with follow-up"),
        ("died = ended == 2", {}, "'died' seems to be known only after"),
        ("Deceased = x0 > 1", {}, "its name speaks of death"),
        ("visits = 3 + years ** 0.3 + x1 / 50", {}, "'visits' seems to be known only after"),
        ("treated = (ended == 1) & (x1 > 0)", {"horizon": 1}, "'treated' gives the outcome away"),
    ],
)
def test_what_would_give_a_wrong_risk_stops(change, data, words):
    with pytest.raises(diabfw.InputError, match=words):
        checked(followed(900).eval(change), **data)


@pytest.mark.parametrize("censoring", ["cox", "kaplan_meier"])
@pytest.mark.parametrize("as_wave", [False, True])
def test_a_year_of_entry_that_decides_who_reaches_the_horizon_stops(as_wave, censoring):
    table = followed(3000).assign(entry=2011 + np.arange(3000) % 10)
    closing = 2021 - table.entry - np.random.default_rng(0).random(3000)
    table = table.assign(
        ended=table.ended * (table.years <= closing), years=table.years.clip(upper=closing)
    )
    table["entry"] = np.where(table.entry > 2015, "second", "first") if as_wave else table.entry
    with pytest.raises(diabfw.InputError, match="'entry' picks out"):
        checked(table, censoring=censoring)
    cohort = checked(table, drop=("entry", "truth")).cohort
    assert np.average(cohort.outcome, weights=cohort.outcome_weight) == pytest.approx(
        table.truth.mean(), rel=0.1
    )


def test_start_and_stop_rows_and_undated_cases_stop():
    table = followed(400).assign(id=np.arange(400))
    with pytest.raises(diabfw.InputError, match="stretches of one follow-up"):
        checked(pd.concat([table.assign(years=table.years / 2, ended=0), table]), group="id")
    table["diagnosed"] = table.years.where((table.ended == 1) & (table.id > 40))
    with pytest.raises(diabfw.InputError, match="who have no 'diagnosed'"):
        checked(table, time="first(diagnosed, years)")


def test_init_takes_a_column_of_deaths_for_the_competing_event():
    table = followed(800)
    apart = table.assign(
        ended=np.where(table.ended == 2, np.nan, table.ended), died=1 * (table.ended == 2)
    )
    apart.drop(columns="truth").to_csv("t.csv", index=False)
    Path("draft.toml").write_text(
        cli("init", "t.csv", "--target=ended", "--time=years", "--horizon=5").stdout
    )
    drafted = diabfw.check("draft.toml").cohort
    assert drafted.predictors.names == ["x0", "x1"]
    assert list(drafted.follow_up.ended) == list(table.ended)


def test_cox_needs_its_times():
    with pytest.raises(diabfw.InputError, match="cox needs follow-up; give time"):
        diabfw.check(recipe("cox"), data=followed(300)[["x0", "truth"]], target="truth")
    with pytest.raises(diabfw.InputError, match="which oversample does not keep"):
        checked(followed(300), "cox", [{"use": "oversample"}])


def test_cox_gets_the_censored_rows_through_a_step_that_does_not():
    table, selecting = followed(600), [{"use": "select_chi_square", "keep": 2}]
    risks = [
        run(recipe("cox", steps, data=FOLLOWED), table).predictions.risk
        for steps in ([], selecting)
    ]
    np.testing.assert_allclose(*risks)


def test_extreme_weights_are_bounded_and_reported():
    table = followed(4000).assign(x2=np.arange(4000) < 300)
    table.loc[1:299, ["years", "ended"]] = np.column_stack(
        [np.linspace(0.1, 1, 299), np.zeros(299)]
    )
    table.loc[0, ["years", "ended"]] = 8, 0
    cohort = checked(table, allow=("x2",)).cohort
    usual = checked(table, allow=("x2",), censoring="kaplan_meier").cohort.outcome_weight[0]
    assert cohort.outcome_weight[0] == pytest.approx(20 * usual)
    assert "weights-bounded" in [finding.code for finding in cohort.findings]


def test_a_site_or_period_with_short_follow_up_is_named():
    table = followed(900).assign(site=np.repeat(["Ayr", "Bath", "Cork"], 300))
    short = (table.site == "Cork") & (table.years > 3)
    table.loc[short, ["years", "ended"]] = 3, 0
    with pytest.raises(diabfw.InputError, match="0 of 300 rows of Cork"):
        run(recipe(data=FOLLOWED, evaluation={"use": "by_column", "column": "site"}), table)


def test_the_saved_model_knows_its_horizon_at_every_door():
    followed(800).to_csv("table.csv", index=False)
    trained(recipe("cox", data=FOLLOWED | {"path": "table.csv"}), None, "built")
    model, second = diabfw.load("built"), followed(6000, seed=1)
    client = TestClient(create_app(model))
    assert model.horizon == client.get("/api/model").json()["horizon_years"] == 5
    assert (
        "Estimated risk within 5 years"
        in client.post("/", data={"value0": "0.5", "value1": "1"}).text
    )

    validated = diabfw.validate(model, second, recalibrate=True, out="second")
    assert validated.record.validation.external
    assert "within 5 years" in Path("second/report.html").read_text()
    assert validated.record.data.share == pytest.approx(second.truth.mean(), rel=0.05)
    assert diabfw.load("second").predict(second).risk.mean() == pytest.approx(
        second.truth.mean(), rel=0.05
    )
    immortal = diabfw.validate(model, second[:900].replace({"ended": {2: 0}}), out="third")
    assert "competing-events-differ" in findings(immortal)
    with pytest.raises(diabfw.InputError, match="horizon is 10"):
        diabfw.validate(model, second, horizon=10)
    with pytest.raises(diabfw.InputError, match="name this table's length of follow-up"):
        diabfw.validate(model, second.drop(columns="years"))
    with pytest.raises(diabfw.InputError, match="needs more than a yes/no y"):
        diabfw.RecipeClassifier(recipe(data=FOLLOWED)).fit(second[["x0"]], second.truth)
