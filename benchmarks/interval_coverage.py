"""How often 95% intervals cover the truth, and how often a verdict is false or is missed.

The truth is that of the models fitted on all rows, in 40,000 new patients or at 200 new sites.
Usage: python benchmarks/interval_coverage.py [SIMULATIONS [FIRST_SEED [WORD...]]]
"""

import itertools
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

import attrs
import numpy as np
import pandas as pd
from harness import header, row
from scipy.special import expit

import diabfw

METRICS = ["auc", "calibration_slope", "brier", "sensitivity"]
NAMES = [f"x{n}" for n in range(10)]
# The two halves foretell equally well, so a verdict between them is false.
SETS = {"all": NAMES, "left": NAMES[:5], "right": NAMES[5:], "fewer": NAMES[:1] + NAMES[2:]}
EFFECTS = np.tile(0.6 ** np.arange(5), 2) / np.linalg.norm(np.tile(0.6 ** np.arange(5), 2))
CUTOFF = 0.3
LOGISTIC = {"use": "logistic"}
FOREST = {"use": "random_forest", "n_estimators": 30, "min_samples_leaf": 10}


@attrs.frozen
class Scenario:
    signal: float
    """The spread of the true log-odds."""
    rows: int
    visits: int = 1
    sites: int = 0
    evaluation: dict = attrs.Factory(lambda: {"use": "kfold", "folds": 10})
    model: dict = LOGISTIC
    tested: bool = False
    """Whether the truth is that of the split's own models."""


FIVE, BY_SITE = {"use": "kfold", "folds": 5}, {"use": "by_column", "column": "site"}
SIGNALS = {"no": 0.0, "weak": 0.5, "strong": 1.6}
SCENARIOS = {
    f"{rows:,} rows, {word} signal": Scenario(signal, rows)
    for rows in (300, 2000)
    for word, signal in SIGNALS.items()
}
for word in ("weak", "strong"):
    SCENARIOS |= {
        f"400 patients with 3 visits, {word}": Scenario(
            SIGNALS[word], 1200, visits=3, evaluation=FIVE
        ),
        f"8 sites of 200, {word}": Scenario(SIGNALS[word], 1600, sites=8, evaluation=BY_SITE),
    }
SCENARIOS |= {
    "Holdout of 2,000, strong": Scenario(1.6, 2000, evaluation={"use": "holdout"}, tested=True),
    "The same, for the saved model": Scenario(1.6, 2000, evaluation={"use": "holdout"}),
    "Bootstrap of 500, strong": Scenario(
        1.6, 500, evaluation={"use": "bootstrap", "resamples": 30, "folds": 5}
    ),
    "Forest on 600, strong": Scenario(1.6, 600, evaluation=FIVE, model=FOREST),
}


def patients(random, signal, rows, visits=1, sites=0):
    people = rows // visits
    values, site = random.normal(size=(people, len(NAMES))), np.arange(people) % max(sites, 1)
    spread = 0.25 * bool(sites)
    strengths = np.exp(random.normal(0, spread, (max(sites, 1), 2))).repeat(5, axis=1)
    shifts = random.normal(-1, spread, max(sites, 1))
    logits = shifts[site] + signal * (values * strengths[site]) @ EFFECTS
    outcome, person = 1 * (random.random(people) < expit(logits)), np.arange(rows) // visits
    table = pd.DataFrame(
        values[person] + 0.3 * random.normal(size=(rows, len(NAMES))), columns=NAMES
    )
    return table.assign(y=outcome[person], person=person, site=site[person])


FITTED, TESTED = {}, {}


@diabfw.register
@attrs.frozen
class Keep(diabfw.Writer):
    def write(self, run, view):
        FITTED.update({name: view.fitted(name) for name in view.predictions})


@diabfw.register
@attrs.frozen
class KeepTested(diabfw.Analysis):
    def of_fold(self, fold):
        TESTED.update({name: fitted() for name, fitted in fold.predictors.items()})

    def tables(self, run, of_folds, of_model):
        return {}


def truths(model, new):
    columns = tuple(map(diabfw.Column, NAMES))
    scores = model.score(diabfw.Features(new[NAMES].to_numpy(), columns))
    made = diabfw.Predictions(new.y.to_numpy(), scores, scores > CUTOFF, scores)
    found = {name: diabfw.component("metric", name).value(made) for name in METRICS}
    by_site = map(made.take, new.groupby("site").indices.values())
    return found | {"auc": np.mean(list(map(diabfw.component("metric", "auc").value, by_site)))}


def recipe_of(scenario, seed):
    variables = {name: {} for name in NAMES}
    return {
        "seed": seed,
        "metrics": METRICS,
        "data": {
            "use": "table",
            "target": "y",
            "group": "person",
            "variables": variables,
            "allow": [*NAMES, "near-copies"],
        },
        "evaluation": scenario.evaluation,
        "decision": {"score": CUTOFF},
        "features": {name: {"variables": each} for name, each in SETS.items()},
        "models": {"m": {**scenario.model, "features": list(SETS)}},
        "compare": [["left/m", "right/m"], ["all/m", "fewer/m"]],
        "analyses": dict.fromkeys(diabfw.defaults().analyses, False)
        | {"contrasts": True, "keep_tested": True},
        "outputs": ["keep"],
    }


def simulate(job):
    name, seed = job
    scenario, random = SCENARIOS[name], np.random.default_rng([seed, *name.encode()])
    table = patients(random, scenario.signal, scenario.rows, scenario.visits, scenario.sites)
    with tempfile.TemporaryDirectory() as out:
        record = diabfw.run(
            recipe_of(scenario, seed), data=table, out=out, jobs=1, cache=False
        ).record
    new = patients(random, scenario.signal, 40_000, sites=200 * bool(scenario.sites))
    models, metrics = TESTED if scenario.tested else FITTED, record.models["all/m"].metrics
    true = {name: truths(model, new) for name, model in models.items()}
    found = {"scenario": name}
    found |= {
        m: each.low <= true["all/m"][m] <= each.high
        for m, each in metrics.items()
        if each.low is not None
    }
    for pair, label in zip(record.comparisons, ("equal", "unequal"), strict=True):
        for each in (each for each in pair.differences if each.metric in METRICS):
            gap = true[pair.model][each.metric] - true[pair.other][each.metric]
            found[f"{label} {each.metric}"] = each.low <= gap <= each.high
            if each.metric == "auc":
                found |= {f"{label} estimate": each.value, f"{label} error": each.value - gap}
        found[f"{label} verdict"] = pair.verdict
    return found


def show(found):
    header(
        "Study",
        "AUC",
        "Slope",
        "Brier",
        "Sensitivity",
        "Difference in AUC",
        "in Brier",
        "in sensitivity",
        "False verdicts",
        "Power",
        "Its ceiling",
    )
    for name, runs in found.groupby("scenario", sort=False):
        shares = [runs[metric].mean() for metric in METRICS]
        shares += [
            runs[[f"equal {m}", f"unequal {m}"]].mean().min()
            for m in ("auc", "brier", "sensitivity")
        ]
        shares.append(runs["equal verdict"].isin(["better", "worse"]).mean())
        # That of a test which knew the estimate's true error.
        ceiling = (runs["unequal estimate"] > 1.96 * runs["unequal error"].std()).mean()
        powers = [(runs["unequal verdict"] == "better").mean(), ceiling]
        row(
            name,
            *(f"{100 * s:.1f}" for s in shares),
            *(f"{100 * p:.0f}" if SCENARIOS[name].signal else "" for p in powers),
        )


def main(simulations=250, first_seed=2000, *words):
    names = [name for name in SCENARIOS if not words or any(word in name for word in words)]
    jobs = itertools.product(names, range(int(first_seed), int(first_seed) + int(simulations)))
    with ProcessPoolExecutor(diabfw.available_cores()) as pool:
        show(pd.DataFrame(pool.map(simulate, jobs, chunksize=10)))


if __name__ == "__main__":
    main(*sys.argv[1:])
