"""How often `validate` finds a model's own patients in a cohort, and how often among strangers."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from leaky_tables import MEASURES, honest

import diabfw
from diabfw_serving.validation.history import patients_of
from diabfw_serving.validation.overlap import Patients, overlap

START, TRIALS = 1000, 300


def later(random, table):
    """A year older, with each measurement moved by a tenth of its spread."""
    moved = {
        name: (table[name] + random.normal(0, spread / 10, len(table))).round(digits)
        for name, (_, spread, digits, kept) in MEASURES.items()
        if name in table and kept < 1
    }
    return table.assign(**moved, **({"age": table.age + 1} if "age" in table else {}))


def verdicts(seed):
    random, rows = np.random.default_rng(seed), [300, 1000, 3000][seed % 3]
    table = honest(random, 2 * rows).drop(columns="household", errors="ignore")
    seen, strangers = table[:rows], table[rows:][: rows // 2]
    older = table[rows:].sort_values(table.columns[0], kind="stable")[rows // 2 :]
    tenth = seen[: rows // 20]
    cohorts = {
        "Strangers": strangers,
        "Strangers, the older half": older,
        "Strangers without gaps": table[rows:].dropna(),
        "A tenth are its own rows": pd.concat([strangers[len(tenth) :], tenth]),
        "A tenth are its patients, a year later": pd.concat(
            [strangers[len(tenth) :], later(random, tenth)]
        ),
        "All are its patients, a year later": later(random, seen),
    }
    dataset, found = diabfw.component("dataset", "table", target="y"), {}
    for name, new in cohorts.items():
        both = dataset.load(diabfw.DataRequest(frame=pd.concat([seen, new])))
        first, second = (both.take((both.rows < rows) == side) for side in (True, False))
        shared = overlap(
            patients_of(first, {}), Patients(second.predictors, second.groups, {})
        ).shared
        found[name] = "Not checked" if shared is None else "Overlapping" if shared else "External"
    return found


if __name__ == "__main__":
    labels = ["External", "Overlapping", "Not checked"]
    results = pd.DataFrame(
        Parallel(-1)(delayed(verdicts)(seed) for seed in range(START, START + TRIALS))
    )
    print(f"| Cohort | {' | '.join(labels)} |\n| --- | --- | --- | --- |")
    for name, column in results.items():
        print(f"| {name} | {' | '.join(str((column == label).sum()) for label in labels)} |")
