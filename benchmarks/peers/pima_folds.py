"""Pima and its folds, as a peer's script would prepare them."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

PIMA = Path(__file__).parents[2] / "plugins/datasets/diabfw_datasets/data/pima.csv"
ZERO_IS_MISSING = ["Glucose", "BloodPressure", "SkinThickness", "Insulin", "BMI"]


def folds(predictions_csv):
    """Yield (x_train, y_train, x_test, y_test) for the folds of a diabfw run."""
    table = pd.read_csv(PIMA)
    table[ZERO_IS_MISSING] = table[ZERO_IS_MISSING].replace(0, np.nan)
    y = table.pop("Outcome").to_numpy()
    fold_of = pd.read_csv(predictions_csv).groupby("row")["fold"].first().to_numpy()
    for fold in np.unique(fold_of):
        test = fold_of == fold
        prepare = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        x_train = prepare.fit_transform(table[~test]).astype("float32")
        yield x_train, y[~test], prepare.transform(table[test]).astype("float32"), y[test]
