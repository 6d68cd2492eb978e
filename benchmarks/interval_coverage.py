"""How often the AUC's 95% interval covers the truth.

The truth is the AUC, on 50,000 new patients, of the model fitted on all rows.
Usage: python benchmarks/interval_coverage.py [SIMULATIONS [FIRST_SEED]]
"""

import itertools
import sys
from concurrent.futures import ProcessPoolExecutor

import attrs
import numpy as np
import pandas as pd

import diabfw

FOREST = {"use": "random_forest", "n_estimators": 20, "min_samples_leaf": 10}
FOLDS, HOLDOUT = {"use": "kfold", "folds": 10}, {"use": "holdout"}
# Predictors, the spread of the true log-odds, their intercept, visits a patient, model, split.
SCENARIOS = {
    "logistic, strong signal": (8, 1.6, -0.9, 1, {"use": "logistic"}, FOLDS),
    "logistic, 30 weak predictors, 12% cases": (30, 0.8, -2.2, 1, {"use": "logistic"}, FOLDS),
    "logistic, no signal": (8, 0.0, -0.8, 1, {"use": "logistic"}, FOLDS),
    "logistic, 3 visits a patient": (8, 1.2, -0.9, 3, {"use": "logistic"}, FOLDS),
    "logistic, one holdout": (8, 1.2, -0.9, 1, {"use": "logistic"}, HOLDOUT),
    "forest, 5 folds": (8, 1.6, -0.9, 1, FOREST, {"use": "kfold", "folds": 5}),
}
SIZES = (300, 1000, 5000)


def patients(rows, width, spread, intercept, visits, random):
    values = random.normal(size=(-(-rows // visits), width))
    effects = 0.75 ** np.arange(width)
    logits = intercept + spread * values @ effects / np.linalg.norm(effects)
    outcome = (random.random(len(values)) < 1 / (1 + np.exp(-logits))).astype(int)
    person = np.arange(rows) // visits
    return values[person] + 0.3 * random.normal(size=(rows, width)), outcome[person], person


def simulate(job):
    name, rows, seed = job
    *truth, model, evaluation = SCENARIOS[name]
    random = np.random.default_rng([seed, rows])
    values, outcome, person = patients(rows, *truth, random)
    recipe = {
        "seed": seed,
        "metrics": ["auc"],
        "data": {"use": "table", "target": "y", "group": "person"},
        "evaluation": evaluation,
        "features": {"raw": {}},
        "models": {"m": {**model, "features": ["raw"]}},
    }
    table = pd.DataFrame(values).add_prefix("x").assign(y=outcome, person=person)
    study = diabfw.prepare(recipe, frame=table)
    (results,) = diabfw.evaluate([study], jobs=1, cache=False)
    values, outcome, _ = patients(50_000, *truth[:3], 1, random)
    scores = diabfw.fit(study, jobs=1).score(
        diabfw.Features(values, study.cohort.predictors.columns)
    )
    true = diabfw.component("metric", "auc").value(
        diabfw.Predictions(outcome, scores, scores > 0.5, scores)
    )
    return {
        "scenario": name,
        "rows": rows,
        "true": true,
        **attrs.asdict(results.models["raw/m"].metrics["auc"]),
    }


def main(simulations=200, first_seed=1000):
    jobs = itertools.product(SCENARIOS, SIZES, range(first_seed, first_seed + simulations))
    with ProcessPoolExecutor(diabfw.available_cores()) as pool:
        found = pd.DataFrame(pool.map(simulate, jobs, chunksize=10))
    found["covered"] = found.true.between(found.low, found.high)
    found["width"] = found.high - found.low
    print(
        found.pivot_table(["covered", "width"], "scenario", "rows", sort=False).round(3).to_string()
    )
    return found


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
