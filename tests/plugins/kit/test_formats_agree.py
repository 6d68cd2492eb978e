from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import clinic
from hypothesis import given, settings
from hypothesis import strategies as st

import diabfw


def titled(table, name):
    with Path(name).open("w", encoding="utf-8-sig", newline="") as file:
        file.write("Clinic export\r\n\r\n" + table.to_csv(index=False, lineterminator="\r\n"))


def shouted(table, name):
    table.rename(columns=str.upper).replace({"yes": "Y", "no": " n"}).to_csv(name, index=False)


WRITERS = {
    "plain.csv": lambda table, name: table.to_csv(name, index=False),
    "comma.csv": lambda table, name: table.to_csv(name, index=False, sep=";", decimal=","),
    "tabs.tsv.gz": lambda table, name: table.to_csv(name, index=False, sep="\t", na_rep="N/A"),
    "titled.csv": titled,
    "shouted.csv": shouted,
    "book.xlsx": lambda table, name: table.to_excel(name, index=False),
    "double.parquet": lambda table, name: table.to_parquet(name),
    "single.dta": lambda table, name: table.astype({"ldl": "f4"}).to_stata(name, write_index=False),
    "spss.sav": pyreadstat.write_sav,
    "sas.xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=5)
@given(st.integers(0, 1000), st.integers(0, 2))
def test_a_table_reads_the_same_in_every_format_and_spelling(name, seed, decimals):
    ldl = np.random.default_rng(seed).normal(3, 1, 60).round(decimals)
    table = clinic(60, seed).assign(ldl=ldl)
    WRITERS[name](table, name)
    read = diabfw.component("dataset", "table", path=name, target="y").load(diabfw.DataRequest())
    expected = table.drop(columns="y").assign(sex=table.sex == "Male", smoker=table.smoker == "yes")
    np.testing.assert_array_equal(read.predictors.values, pd.DataFrame(expected, dtype=float))
    np.testing.assert_array_equal(read.outcome, table.y)
