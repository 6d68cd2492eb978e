"""Large cohorts: checking, the chi2_mi_xgboost and screening recipes, and the report.

Usage: large.py [check] [chi2] [screening] [report]. screening needs the tables under DIABFW_DATA.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
from harness import DIABFW, QUICK, header, peer, row, run, scratch, timed

DATA = ("--data=table.csv", "--target=y")


def generate(rows, columns, sparse=0.0):
    """2% cases. The share `sparse` of the rows each lack a fifth of their values."""
    random = np.random.default_rng(0)
    values = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    outcome = random.random(rows) < 1 / (
        1 + np.exp(5.2 - values[:, :6] @ [1.2, 0.5, 0.4, 0.3, -0.3, 0.2])
    )
    values = (50 + 10 * values).round(1)
    values[
        (random.random((rows, 1)) < sparse)
        & (np.arange(columns) % 5 == random.integers(5, size=(rows, 1)))
    ] = np.nan
    table = pd.DataFrame(values).add_prefix("x").assign(y=outcome.astype(int))
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(table), "table.csv")


def check():
    header(
        "Rows by 30 columns",
        "check, s",
        "GB",
        "pandas.read_csv, s",
        "without its import",
        "Ratio of processes",
    )
    for rows in (100_000, 1_000_000):
        generate(rows, 29, 0.1)
        ours = timed(DIABFW, "check", "screening", *DATA)
        script = (
            "import pandas, time; t = time.perf_counter(); pandas.read_csv('table.csv'); "
            "print(time.perf_counter() - t)"
        )
        theirs = timed(sys.executable, "-c", script)
        row(
            f"{rows:,}",
            ours.seconds,
            ours.gigabytes,
            theirs.seconds,
            theirs.json,
            ours.seconds / theirs.seconds,
        )


def compared(label, ours, results, theirs):
    auc = results["models"][results["primary"]]["metrics"]["auc"]["value"]
    beside = (
        [theirs.seconds, theirs.json["auc"], theirs.seconds / ours.seconds] if theirs else [""] * 3
    )
    row(label, ours.seconds, ours.gigabytes, auc, *beside)


def chi2():
    header("chi2_mi_xgboost", "Seconds", "GB", "AUC", "Plain, s", "Plain AUC", "Times as fast")
    # The paper keeps 64% of Dryad's rows, and 4% of its second cohort's; here, 64% and 20%.
    for rows, columns, sparse, beside in (
        (21_183, 24, 0.36, False),
        (211_833, 24, 0.36, True),
        (55_650, 115, 0.8, False),
        (556_497, 115, 0.8, True),
    ):
        generate(rows, columns, sparse)
        ours = run("chi2_mi_xgboost", *DATA, *QUICK)
        compared(
            f"{rows:,} by {columns + 1}",
            *ours,
            beside and peer("peers", "plain_chi2.py", "table.csv"),
        )


def screening():
    header("screening", "Seconds", "GB", "AUC", "Plain, s", "Plain AUC", "Times as fast")
    folder = Path(os.environ["DIABFW_DATA"], "cohorts")
    pd.read_csv(folder / "brfss_2015_balanced.csv").rename(columns={"diabetes_binary": "y"}).to_csv(
        "table.csv", index=False
    )
    compared(
        "BRFSS", *run("screening", *DATA, *QUICK), peer("peers", "plain_screening.py", "table.csv")
    )
    stays = pd.read_csv(folder / "hospitals_130.csv.gz", keep_default_na=False, dtype=str).drop(
        columns="encounter_id"
    )
    stays["y"] = (stays.pop("readmitted") == "<30").astype(int)
    codes = ["diag_1", "diag_2", "diag_3"]
    stays[codes] = ("icd " + stays[codes]).replace("icd ?", "?")
    stays.to_csv("table.csv", index=False)
    ours = run("screening", *DATA, "--group=patient_nbr", *QUICK)
    compared(
        "130 hospitals", *ours, peer("peers", "plain_screening.py", "table.csv", "patient_nbr")
    )


def report():
    header("screening on 200,000 rows by 12", "Seconds")
    generate(200_000, 11, 0.1)
    quick, whole = run("screening", *DATA, *QUICK)[0], run("screening", *DATA, "--no-cache")[0]
    row("metrics only", quick.seconds)
    row("added by the final fit, explanations and page", whole.seconds - quick.seconds)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (check, chi2, screening, report)}
    with scratch():
        for name in sys.argv[1:] or parts:
            parts[name]()
