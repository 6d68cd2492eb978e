"""A made-up clinic whose recipe converts, derives and recodes, and a server of its model."""

import contextlib
import os
import subprocess

import httpx
import numpy as np
import pandas as pd
from helpers import COMMAND, recipe

VARIABLES = {
    "age": {},
    "weight": {"column": "Weight", "column_unit": "lb", "unit": "kg"},
    "height": {"column": "Height", "unit": "cm"},
    "bmi": {"formula": "weight / (height / 100) ** 2", "unit": "kg/m2", "label": "BMI"},
    "activity": {"recode": {"1": 3, "2": 2, "3": 1}, "levels": [1, 2, 3]},
    "health": {},
    "x18": {"label": "谷草转氨酶"},
    "glucose": {"unit": "mmol/L"},
    "seen": {},
    "since": {"formula": "log(seen - '2019-12-31')"},
}
DATA = {"use": "table", "target": "y", "drop": ["weight", "height", "seen"], "variables": VARIABLES}
RECIPE = recipe(data=DATA | {"date_format": "%d/%m/%Y", "include": {"adults": "age >= 25"}})
PATIENT = {"age": 50, "Weight": 176, "Height": 170, "activity": 1, "health": 3, "x18": 25}
PATIENT |= {"glucose": 6.0, "seen": "03/04/2021"}


def patients(rows=600, seed=0):
    random = np.random.default_rng(seed)
    days = pd.Timestamp("2020-02-01") + pd.to_timedelta(random.integers(0, 900, rows), "D")
    table = pd.DataFrame(
        {
            "age": random.integers(25, 80, rows),
            "Weight": random.lognormal(5.13, 0.18, rows).round(),
            "Height": random.normal(168, 9, rows).round(),
            "activity": random.integers(1, 4, rows),
            "health": random.integers(1, 6, rows),
            "x18": np.r_[280, random.lognormal(3.2, 0.3, rows - 1).round()],
            "glucose": random.lognormal(1.8, 0.2, rows).round(1),
            "seen": days.strftime("%d/%m/%Y"),
        }
    )
    logits = 0.6 * table.glucose + 0.02 * table.Weight + 0.4 * table.activity - 9
    return table.assign(y=(random.random(rows) < 1 / (1 + np.exp(-logits))).astype(int))


@contextlib.contextmanager
def serving(folder, *options, **environment):
    """A client of the installed command; afterwards, `log` is all that the server printed."""
    command = [COMMAND, "serve", folder / "model.diabfw", "--port=0", *options]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | environment,
    ) as server:
        try:
            with httpx.Client(
                base_url=server.stdout.readline().split()[-1], trust_env=False, timeout=60
            ) as client:
                client.server = server
                yield client
        finally:
            server.terminate()
        client.log = server.stdout.read()
