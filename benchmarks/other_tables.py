"""Writes three tables for screening.py that played no part in choosing the recipe.

Usage: other_tables.py FOLDER. The sources must be under DIABFW_DATA.
"""

import os
import sys
from pathlib import Path

import pandas as pd
from sklearn.model_selection import StratifiedKFold

DATA = Path(os.environ["DIABFW_DATA"])
MOST_ROWS = 4000


def nhanes_2009_2012():
    table = pd.read_csv(DATA / "cohorts/nhanes_2009_2012.csv", low_memory=False)
    adults = table[(table.Age >= 20) & table.Diabetes.notna()].drop_duplicates("ID")
    predictors = [
        *("Gender", "Age", "Race1", "Education", "Poverty", "BMI", "Pulse", "BPSysAve"),
        *("BPDiaAve", "DirectChol", "TotChol", "SleepHrsNight", "PhysActive", "Smoke100"),
    ]
    return adults[predictors].assign(diabetes=adults.Diabetes == "Yes")


def readmission():
    """The outcome is a return to hospital within 30 days."""
    stays = pd.read_csv(DATA / "cohorts/hospitals_130.csv.gz", na_values="?", low_memory=False)
    first = stays.drop_duplicates("patient_nbr")
    predictors = [
        *("race", "gender", "age", "time_in_hospital", "medical_specialty", "insulin", "change"),
        *first.filter(regex="^num").columns,
    ]
    return first[predictors].assign(diabetes=first.readmitted == "<30")


def iraqi_without_hba1c():
    table = pd.read_csv(DATA / "iraqi/Dataset of Diabetes .csv")
    predictors = table.drop(columns=["ID", "No_Pation", "HbA1c", "CLASS"])
    predictors["Gender"] = predictors.Gender.str.upper()
    labelled = predictors.assign(diabetes=table.CLASS.str.strip() == "Y")
    return labelled.drop_duplicates(list(predictors))


def main(folder):
    folder.mkdir(exist_ok=True)
    for make in (nhanes_2009_2012, readmission, iraqi_without_hba1c):
        table = make().sample(frac=1, random_state=0)[:MOST_ROWS].reset_index(drop=True)
        table = table.astype({"diabetes": int}).assign(fold=0)
        for fold, (_, test) in enumerate(StratifiedKFold(5).split(table, table.diabetes)):
            table.loc[test, "fold"] = fold
        table.to_csv(folder / f"{make.__name__}.csv", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
