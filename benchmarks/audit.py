"""How many made-up leaks the audit catches, and how many honest tables it stops.

python benchmarks/audit.py [FIRST_SEED] [TABLES_OF_EACH_KIND]
"""

import re
import subprocess
import sys
import tempfile
import timeit
from collections import Counter

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from leaky_tables import LEAKS, disguised, honest, people
from lightgbm import LGBMClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import diabfw

SIZES = [300, 500, 1000, 2000, 4000]
MATERIAL = 0.03
DIABFW_CHECK = [sys.executable, "-m", "diabfw", "check", "screening"]
RECIPE = {
    "data": {"use": "table", "target": "y"},
    "evaluation": {"use": "kfold", "folds": 4},
    "features": {"raw": {}},
    "models": {"m": {"use": "prevalence", "features": ["raw"]}},
}


def auc(values, y, splits):
    """Of whichever does better: a model that memorises rows, or one that finds single values."""
    values = np.nan_to_num(np.asarray(values, float), nan=-1)
    models = [
        ExtraTreesClassifier(30, random_state=0),
        LGBMClassifier(n_estimators=50, n_jobs=1, verbose=-1),
    ]
    return max(
        np.mean(
            [
                roc_auc_score(y[b], model.fit(values[a], y[a]).predict_proba(values[b])[:, 1])
                for a, b in splits
            ]
        )
        for model in models
    )


def unaudited(table):
    values, y = table.drop(columns="y").replace({"female": 0, "male": 1}), table.y.to_numpy()
    return auc(values, y, list(StratifiedKFold(4, shuffle=True, random_state=0).split(values, y)))


def leak(kind, seed):
    """What became of a leak; None if it adds too little to the AUC to count."""
    random = np.random.default_rng([seed, LEAKS.index(kind)])
    clean, table = kind(random, SIZES[seed % len(SIZES)])
    table, truth = disguised(random, table), unaudited(clean)
    if unaudited(table) - truth < MATERIAL:
        return None
    try:
        study = diabfw.check(RECIPE, data=table)
    except diabfw.InputError:
        return "Stopped"
    cohort, splits = study.cohort, [(split.train, split.test) for split in study.splits]
    if table.index.has_duplicates:  # What remains is what the test patients' other rows add.
        apart = [(a[~table.index[a].isin(table.index[b])], b) for a, b in splits]
        truth = auc(cohort.predictors.values, cohort.outcome, apart)
    is_gone = not table.index.has_duplicates and (
        table.shape[1] > clean.shape[1] and table.columns[-1] in cohort.left_out
    )
    if is_gone or auc(cohort.predictors.values, cohort.outcome, splits) - truth < MATERIAL:
        return "Removed"
    return "Missed"


def alarms(seed):
    random = np.random.default_rng([seed, len(LEAKS)])
    table = honest(random, SIZES[seed % len(SIZES)])
    table = disguised(random, table) if seed % 2 else table
    rate = {"data.prevalence": 0.1} if seed % 3 == 0 else {}
    try:
        cohort = diabfw.check(RECIPE, data=table, overrides=rate).cohort
    except diabfw.InputError as error:
        return {"stopped", *re.findall(r": \[([a-z-]+)\]", str(error))}
    grouped = {each.code for each in cohort.findings} & {"alike-rows", "repeated-identifier"}
    return grouped | set(cohort.left_out.values())


def cost(rows, blocks):
    """Seconds for the whole command, and for the audits within it. Each is the best of three."""
    random = np.random.default_rng(0)
    parts = [people(random, rows, width=12)[0].add_suffix(f"_{n}") for n in range(blocks)]
    table = pd.concat(parts, axis=1).rename(columns={"y_0": "y"})
    audits = [diabfw.component("audit", name) for name in diabfw.defaults().audits]
    cohort = diabfw.component("dataset", "table", target="y").load(diabfw.DataRequest(frame=table))
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := f"{folder}/table.csv", index=False)
        command = [*DIABFW_CHECK, f"--data={path}", "--target=y"]
        works = (
            lambda: subprocess.run(command, check=True, capture_output=True),
            lambda: [list(audit.examine(audit.group(cohort))) for audit in audits],
        )
        whole, own = (min(timeit.repeat(work, number=1, repeat=3)) for work in works)
    print(f"| {rows:,} by {table.shape[1] - 1:,} | {whole:.2f} | {own:.2f} |")


def main(first=20_000, count=40):
    each = Parallel(-1)
    print("| Leak | Stopped | Removed | Missed |\n| --- | --- | --- | --- |")
    for kind in LEAKS:
        found = each(delayed(leak)(kind, seed) for seed in range(first, first + count))
        counts = [found.count(fate) for fate in ("Stopped", "Removed", "Missed")]
        print(f"| {kind.__name__.replace('_', ' ')} | {' | '.join(map(str, counts))} |")
    found = each(delayed(alarms)(seed) for seed in range(first, first + 25 * count))
    print(f"\nOf {len(found):,} honest tables:", dict(Counter(c for codes in found for c in codes)))
    print("\n| Table | check, s | Its audits, s |\n| --- | --- | --- |")
    for size in ((1000, 1), (5000, 3), (100_000, 1), (1_000_000, 1), (2000, 72)):
        cost(*size)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
