import json
from pathlib import Path

import numpy as np
from helpers import cli, cohort, recipe, run, saved, value


def test_reproduce_measures_each_protocol_and_says_what_came_back(seen, monkeypatch):
    monkeypatch.setenv("DIABFW_DATA", "nowhere")
    paper = {
        "citation": "<b>A paper</b>",
        "claims": [
            {"model": "raw/m", "metric": "auc", "value": 0.95},
            {
                "model": "raw/m",
                "metric": "brier",
                "value": 0.0001,
                "evaluation": {"use": "holdout"},
            },
        ],
        "protocol": {
            "apart": {"why": "Repeats are split.", "set": {"leaks": {"split_repeats": True}}},
            "harmless": {"why": "Another title.", "set": {"title": "Other"}},
        },
    }
    table = cohort(150, signal=0).loc[np.repeat(np.arange(150), 4)]
    saved(recipe({"use": "random_forest", "n_estimators": 20}, paper=paper), table)
    done = cli("reproduce", "recipe.toml", "chi2_mi_xgboost", "--repeats=3", "--out=out")
    own, absent = json.loads(Path("out/reproduce.json").read_text())["recipes"]
    auc, brier = own["claims"]
    assert (auc["verdict"], brier["verdict"]) == ("came back", "did not come back")
    assert auc["leak_free"]["values"] == [
        value(run("recipe.toml", overrides={"seed": seed})) for seed in (42, 43, 44)
    ]
    assert auc["departures"]["harmless"]["adds"] == 0
    assert (
        auc["departures"]["apart"]["adds"]
        == auc["as_published"]["mean"] - auc["leak_free"]["mean"]
        > 0.3
    )
    assert {claim["verdict"] for claim in absent["claims"]} == {"not run"}
    assert "diabfw datasets fetch dryad" in done.stdout
    page = Path("out/reproduce.html").read_text()
    assert "<svg" in page
    assert "<b>" not in page
    assert "$DIABFW_DATA/dryad/" in Path("out/papers/chi2_mi_xgboost.md").read_text()
