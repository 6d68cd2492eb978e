import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, clinic, recipe, saved

import diabfw

TABLE = clinic().assign(id=[f"{n:04}" for n in range(500)])
BASELINE, LABS = TABLE.drop(columns="glucose"), TABLE[["id", "glucose"]]


def document(path, on="id"):
    return recipe(data={"use": "table", "target": "y", "join": [{"path": path, "on": on}]})


@pytest.mark.parametrize("name", ["labs.csv", "labs.xlsx", "labs.parquet"])
def test_rows_are_matched_by_key_however_it_is_stored_and_the_rest_are_counted(name):
    labs = LABS[20:].sample(frac=1, random_state=0).rename(columns=str.upper)
    if name == "labs.csv":
        labs.to_csv(name, index=False, sep=";")
    else:
        write = "to_excel" if name == "labs.xlsx" else "to_parquet"
        getattr(labs.astype({"ID": float}), write)(name, index=False)
    cohort = diabfw.check(saved(document(name), BASELINE[:-5])).cohort
    np.testing.assert_array_equal(
        cohort.predictors["GLUCOSE"], LABS.glucose[20:].reindex(range(495))
    )
    assert (
        "20 of 495 rows have no match in it, and get gaps; 5 of its 480"
        in cohort.findings[0].message
    )


def test_a_key_that_would_multiply_rows_or_matches_none_stops():
    LABS.iloc[[*range(500), 7]].to_csv("twice.csv", index=False)
    LABS.assign(id="A" + LABS.id).to_csv("other.csv", index=False)
    for name, cause in (("twice.csv", "line 9 and line 502"), ("other.csv", "is in both")):
        assert cause in cli("check", saved(document(name), BASELINE), status=2).stderr


def test_two_columns_can_be_the_key_and_a_saved_model_holds_no_folder():
    first, second = (
        each.assign(id=each.index // 2, eye=each.index % 2) for each in (BASELINE, LABS)
    )
    second[::-1].to_csv("labs.csv", index=False)
    cli(
        "run", saved(document("labs.csv", ["id", "eye"]) | {"outputs": ["model"]}, first), "--out=o"
    )
    with zipfile.ZipFile("o/model.diabfw") as file:
        assert str(Path.cwd()) not in file.read("state.json").decode()
    new = TABLE.assign(eye=0)
    assert np.corrcoef(diabfw.load("o").predict(new).risk, new.glucose)[0, 1] > 0.8


def test_a_bad_cell_is_placed_in_the_file_that_holds_it():
    LABS.astype(str).assign(glucose=LABS.glucose.mask(LABS.index == 499, "see note"))[::-1].to_csv(
        "labs.csv", index=False
    )
    with pytest.raises(diabfw.InputError, match=r"labs\.csv, line 2, column 'glucose'"):
        diabfw.check(saved(document("labs.csv"), BASELINE))
