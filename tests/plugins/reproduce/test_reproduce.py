import json
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, cohort, recipe, run, saved, value
from scipy import stats

import diabfw
from diabfw_reproduce.loading import load_papers
from diabfw_reproduce.verdicts import (
    Difference,
    Spread,
    difference_of,
    spread_of,
    verdict_on,
    whether_it_holds,
)

MODELS = {
    "m": {"use": "random_forest", "n_estimators": 20, "features": ["raw"]},
    "lr": {"use": "logistic", "features": ["raw"]},
}
PAPER = {
    "citation": "<b>A paper</b>",
    "seeds": 4,
    "claims": [
        {"model": "raw/m", "figures": {"accuracy": 1.0, "auc": 0.6}},
        {"model": "raw/lr", "metric": "brier", "value": 0.0001, "evaluation": {"use": "holdout"}},
    ],
    "protocol": {
        "apart": {"why": "Split.", "inferred": True, "set": {"leaks": {"split_repeats": True}}},
        "harmless": {"why": "Another title.", "set": {"title": "Other"}},
        "deep": {
            "why": "Deep trees.",
            "set": {"models": {"m": {"max_depth": 30}}},
            "control": {"models": {"m": {"max_depth": 1}}},
        },
    },
    "readings": {"together": {"why": "Perhaps not.", "without": ["apart"], "models": ["raw/m"]}},
    "contrast": {"claim": "Trees win.", "model": "raw/m", "against": ["raw/lr"]},
    "stand_ins": {"noise": {"why": "Nothing.", "data": {"use": "noise", "rows": 400}}},
}


@pytest.fixture
def paper():
    table = cohort(150, signal=0).loc[np.repeat(np.arange(150), 4)]
    return saved(recipe(models=MODELS, paper=PAPER), table)


def test_reproduce_judges_each_claim_under_each_protocol_and_reading(paper, monkeypatch):
    monkeypatch.setenv("DIABFW_DATA", "nowhere")
    done = cli("reproduce", paper, "cnn_voting_frankfurt", "--out=out")
    own, absent = json.loads(Path("out/reproduce.json").read_text())["recipes"]
    accuracy, auc, brier = own["claims"]
    verdicts = [
        [c[side]["verdict"] for side in ("as_published", "leak_free")] for c in own["claims"]
    ]
    assert verdicts[0] == ["consistent", "above"]
    assert (verdicts[1][0], verdicts[2]) == ("below", ["below", "below"])
    for side, published in (("leak_free", False), ("as_published", True)):
        runs = [run(paper, overrides={"seed": n}, as_published=published) for n in range(42, 46)]
        assert auc[side]["spread"]["values"] == list(map(value, runs))
    assert accuracy["readings"]["together"]["verdict"] == "above"
    assert not brier["readings"]
    apart, harmless, deep = (each["adds"] for each in own["departures"])
    assert (apart["low"] > 0.3, harmless["mean"], deep["low"] > 0.2) == (True, 0, True)
    assert [each["verdict"] for each in own["comparisons"]] == ["holds", "not shown"]
    scales = {each["model"]: each["metrics"] for each in own["leak_free"][:4]}
    assert list(scales) == ["raw/m", "raw/lr", "logistic regression", "always no"]
    assert scales["always no"]["accuracy"] == pytest.approx(1 - cohort(150, signal=0).y.mean())
    assert own["stand_ins"][0]["leak_free"]["metrics"]["auc"] == pytest.approx(0.5, abs=0.08)
    assert {claim["as_published"]["verdict"] for claim in absent["claims"]} == {"not run"}
    assert "its protocol changes with how the text is read" in " ".join(done.stdout.split())
    page = Path("out/reproduce.html").read_text()
    assert page.index("<table") < page.index("<svg") < page.index("<h2")
    assert "our inference" in page
    assert "<b>" not in page
    assert "$DIABFW_DATA/frankfurt/" in Path("out/papers/cnn_voting.md").read_text()


def test_a_quick_run_has_only_the_headline_and_says_so(paper):
    assert "This is a quick run" in cli("reproduce", paper, "--quick", "--out=out").stdout
    (found,) = json.loads(Path("out/reproduce.json").read_text())["recipes"]
    assert (found["quick"], len(found["claims"]), found["comparisons"]) == (True, 1, [])
    assert "quick run" in Path("out/summary.md").read_text()


def test_what_a_paper_names_is_checked_before_any_run():
    readings = {"other": {"why": "So.", "without": ["aprat"], "models": ["raw/x"]}}
    saved(recipe(models=MODELS, paper=PAPER | {"readings": readings}), cohort())
    with pytest.raises(diabfw.InputError, match=r"(?s)'raw/x'.*Did you mean 'apart'"):
        load_papers(["recipe.toml"])
    assert (
        len({diabfw.structure(dict, r.document()["paper"])["citation"] for _, r in load_papers([])})
        == 7
    )


@pytest.mark.parametrize("seeds", [3, 10, 50])
@pytest.mark.parametrize(
    ("draw", "digits", "most"),
    [
        (lambda random, size: random.normal(0.8, 0.03, size), 4, 0.965),
        (lambda random, size: random.binomial(77, 0.77, size) / 77, 4, 0.965),
        (lambda random, size: random.binomial(80, 0.97, size) / 80, 2, 0.995),
    ],
)
def test_a_claim_drawn_from_the_protocol_is_consistent_about_95_times_in_100(
    seeds, draw, digits, most
):
    trials = draw(np.random.default_rng(0), (3000, seeds + 1))
    verdicts = [verdict_on(round(t[0], digits), digits, spread_of(t[1:], (0, 1))) for t in trials]
    assert 0.92 < verdicts.count("consistent") / len(trials) < most


def test_a_result_far_better_than_a_claim_does_not_reproduce_it():
    assert verdict_on(0.85, 2, spread_of([0.96, 0.97, 0.965, 0.97], (0, 1))) == "below"
    exact = Spread(63 / 77, 63 / 77, 63 / 77, ())
    found = [verdict_on(claim, 4, exact) for claim in (0.818, 0.8181, 0.8182, 0.8183)]
    assert found == ["below", "consistent", "consistent", "above"]
    assert verdict_on(0.9, 2, spread_of([0.9, 0.91], (0, 1))) == "too few seeds"


def test_a_difference_of_independent_splits_has_the_paired_t_interval():
    first, second = np.random.default_rng(0).random((2, 12))
    found, expected = difference_of(first, second, 0), stats.ttest_rel(first, second)
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()))
    assert difference_of(first, second, 0.25).high == pytest.approx(
        found.mean + 2 * (found.high - found.mean)
    )


def test_a_contrast_does_not_hold_where_another_metric_is_clearly_worse():
    better, worse, unclear = (Difference(at, at - 0.02, at + 0.02) for at in (0.04, -0.08, 0.01))
    assert whether_it_holds([(better, 1), (unclear, 1)]) == "holds"
    assert whether_it_holds([(better, 1), (worse, 1)]) == "mixed"
    assert whether_it_holds([(unclear, 1), (better, 1)]) == "not shown"
    assert whether_it_holds([(better, 0)]) == "reversed"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"claims": [{"model": "raw/m", "figures": {"accuracy": 82}}]}, "percentage as a share"),
        ({"contrast": PAPER["contrast"] | {"against": ["raw/m"]}}, "with itself"),
        ({"claims": PAPER["claims"][1:]}, "no claim is about 'raw/m'"),
        (
            {"protocol": {"apart": {"why": "So.", "set": {}, "control": {"seed": "one"}}}},
            "paper.protocol.apart.control",
        ),
    ],
)
def test_a_mistake_in_a_paper_is_refused(mistake, message):
    saved(recipe(models=MODELS, paper=PAPER | mistake), cohort())
    with pytest.raises(diabfw.InputError, match=message):
        load_papers(["recipe.toml"])


def test_a_control_that_leaves_the_leak_in_place_gives_no_effect():
    apart = PAPER["protocol"]["apart"] | {"control": {"title": "Other"}}
    paper = {"seeds": 3, "claims": PAPER["claims"][:1], "protocol": {"apart": apart}}
    done = cli("reproduce", saved(recipe(models=MODELS, paper=paper), cohort()), "--out=out")
    (found,) = json.loads(Path("out/reproduce.json").read_text())["recipes"]
    assert found["departures"][0]["adds"] is None
    assert "must undo the departure" in done.stdout


def test_a_paper_of_which_nothing_can_be_run_is_an_error(monkeypatch):
    monkeypatch.setenv("DIABFW_DATA", "nowhere")
    assert "Not run" in cli("reproduce", "cnn_voting_frankfurt", "--out=out", status=2).stderr
    assert not Path("out").exists()
