"""AutoGluon or PyCaret at its defaults, on a table's own folds.

Usage: automl_folds.py autogluon|pycaret TABLE. Prints the mean AUC and Brier score as JSON.
"""

import json
import sys
import tempfile

import numpy as np
import pandas as pd
from sklearn.metrics import brier_score_loss, roc_auc_score


def autogluon(train, test):
    from autogluon.tabular import TabularPredictor

    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor("diabetes", eval_metric="roc_auc", path=folder, verbosity=0)
        return predictor.fit(train).predict_proba(test)[1].to_numpy()


def pycaret(train, test):
    from pycaret.classification import ClassificationExperiment

    experiment = ClassificationExperiment()
    experiment.setup(
        train, target="diabetes", session_id=0, verbose=False, html=False, system_log=False
    )
    best = experiment.compare_models(sort="AUC", exclude=["svm", "ridge"], verbose=False)
    return experiment.finalize_model(best).predict_proba(test)[:, 1]


def main():
    table = pd.read_csv(sys.argv[2])
    table.columns = [*(f"x{n}" for n in range(table.shape[1] - 2)), "diabetes", "fold"]
    folds, figures = table.pop("fold"), []
    for fold in sorted(folds.unique()):
        test = table[folds == fold]
        risks = {"autogluon": autogluon, "pycaret": pycaret}[sys.argv[1]](
            table[folds != fold], test.drop(columns="diabetes")
        )
        figures.append(
            [roc_auc_score(test.diabetes, risks), brier_score_loss(test.diabetes, risks)]
        )
    print(json.dumps(dict(zip(("auc", "brier"), np.mean(figures, axis=0), strict=True))))


if __name__ == "__main__":
    main()
