"""How each command's time grows with a table's rows, columns and levels; and the second run.

Usage: shapes.py [growth] [wide] [again]
"""

import re
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from harness import DIABFW, header, row, run, scratch, timed

DATA = ("--data=table.csv", "--target=y")
KINDS = {
    "plain": (),
    "weighted": ("--weights=weight",),
    "followed up": ("--time=years", "--time-unit=years", "--horizon=5"),
}
# Rows, numbers, and the levels of one category; then the same at ten times the size.
SHAPES = {
    "small": ((150, 6, 3), (1500, 6, 3)),
    "long": ((5000, 12, 3), (50_000, 12, 3)),
    "wide": ((400, 40, 3), (400, 400, 3)),
    "levels": ((1000, 6, 100), (10_000, 6, 1000)),
}


def generate(rows, numbers, levels=0, kind="plain", seed=0):
    """Skewed and correlated, as metabolites are, with a few gaps in every tenth column."""
    random = np.random.default_rng(seed)
    loadings = 0.3 * np.random.default_rng(0).normal(size=(10, numbers))
    values = random.normal(size=(rows, 10)) @ loadings + random.normal(size=(rows, numbers))
    odds = np.exp(0.4 * values[:, :6].sum(axis=1) - 1)
    values = np.exp(values / 2).round(4)
    values[random.random(values.shape) < 0.01 * (np.arange(numbers) % 10 == 0)] = np.nan
    table = pd.DataFrame(values).add_prefix("m").copy()
    if levels:
        table["job"] = [f"job {n}" for n in random.permutation(rows) % levels]
    table["y"] = 1 * (random.random(rows) < odds / (1 + odds))
    if kind == "weighted":
        table["weight"] = random.lognormal(5, 0.5, rows).round(1)
    if kind == "followed up":
        onset, end = random.exponential(5 / odds), random.uniform(2, 12, rows)
        table = table.assign(y=1 * (onset < end), years=np.minimum(onset, end).round(2) + 0.01)
    table.to_csv(f"{'new' if seed else 'table'}.csv", index=False)


_IN_PYTHON = "import diabfw, pandas; diabfw.load('out').predict(pandas.read_csv('new.csv'))"


def every_command(shape, kind):
    options = KINDS[kind]
    for seed in (0, 1):
        generate(*shape, kind, seed)
    anew = "--overwrite"
    commands = {
        "init": ("init", "table.csv", "--target=y"),
        "check": ("check", "screening", *DATA, *options),
        "run": ("run", "screening", *DATA, *options, "--no-cache", "--out=out", anew),
        "report": ("report", "out", "--format=docx"),
        "predict": ("predict", "out", "new.csv", "--out=risks.csv", anew),
        "validate": ("validate", "out", "new.csv", "--target=y", *options, "--out=other", anew),
    }
    found = {name: timed(DIABFW, *command).seconds for name, command in commands.items()}
    return found | {"Python": timed(sys.executable, "-c", _IN_PYTHON).seconds}


def growth():
    """Each shape takes the kinds of study in turn."""
    for number, (name, sizes) in enumerate(SHAPES.items()):
        kind = list(KINDS)[number % len(KINDS)]
        small, large = (every_command(shape, kind) for shape in sizes)
        if not number:
            header("Table", "Study", *small)
        row(name, kind, *(f"{small[each]:.1f} to {large[each]:.1f}" for each in small))


def wide():
    header("screening on 1,000 rows, with its report", "Seconds", "GB")
    for columns in (200, 2000):
        generate(1000, columns)
        took = run("screening", *DATA, "--no-cache")[0]
        row(f"{columns:,} predictors", took.seconds, took.gigabytes)


def again():
    header("cnn_lstm_rf, with its model and report", "Seconds", "First time left", "Then left")
    start, left = time.perf_counter(), None
    command = [DIABFW, "run", "cnn_lstm_rf", "--out=out", "--overwrite"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while text := process.stderr.read1().decode(errors="replace"):
            if not left and (found := re.search(r"(\d+):(\d+) left", text)):
                left = 60 * int(found[1]) + int(found[2]), time.perf_counter()
    end = time.perf_counter()
    row("first run", end - start, left[0], end - left[1])
    row("another title", run("cnn_lstm_rf", "--set=title=Again")[0].seconds, "", "")
    model = '--set=models.added={use="knn", features=["raw"]}'
    row("one more model", run("cnn_lstm_rf", model)[0].seconds, "", "")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (growth, wide, again)}
    with scratch():
        for name in sys.argv[1:] or parts:
            parts[name]()
