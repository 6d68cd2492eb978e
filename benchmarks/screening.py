"""The screening recipe beside AutoGluon or PyCaret, whole process, on fixed folds.

Usage: screening.py autogluon|pycaret|none TABLE... Each table ends in the columns diabetes and
fold.
"""

import sys
from pathlib import Path

from harness import QUICK, header, peer, row, run, scratch

BY_FOLD = '--set=evaluation={use="by_column",column="fold"}'
# The peer takes every row, alike or not.
AS_THE_PEER = '--set=data.allow=["near-copies"]'


def main(name, tables):
    header(
        "Table",
        "AUC",
        "Brier",
        "Calibration slope",
        "Seconds",
        *(f"{name}: {each}" for each in ("AUC", "Brier", "seconds")),
        "Times as fast",
    )
    for table in tables:
        ours, results = run(
            "screening", f"--data={table}", "--target=diabetes", BY_FOLD, AS_THE_PEER, *QUICK
        )
        metrics = results["models"]["screening"]["metrics"]
        slope = "{value:.2f} ({low:.2f} to {high:.2f})".format(**metrics["calibration_slope"])
        cells = [
            table.stem,
            *(f"{metrics[key]['value']:.4f}" for key in ("auc", "brier")),
            slope,
            ours.seconds,
        ]
        if name != "none":
            theirs = peer(name, "automl_folds.py", name, table)
            cells += [
                *(f"{theirs.json[key]:.4f}" for key in ("auc", "brier")),
                theirs.seconds,
                theirs.seconds / ours.seconds,
            ]
        row(*cells)


if __name__ == "__main__":
    paths = [Path(each).resolve() for each in sys.argv[2:]]
    with scratch():
        main(sys.argv[1], paths)
