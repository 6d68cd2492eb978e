"""Scoring with the CNN-LSTM and its forest, in Keras and scikit-learn.

Usage: keras_predict.py fit, then keras_predict.py one|TABLE. Scoring time does not depend on the
weights, so the network trains for one epoch.
"""

import sys
import time

import joblib
import keras
import numpy as np
import pandas as pd
from keras_study import CLASSIFIERS, NETWORKS
from pima_folds import PIMA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def fit():
    table = pd.read_csv(PIMA)
    y, prepare = (
        table.pop("Outcome"),
        make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )
    x = prepare.fit_transform(table)[..., None]
    body = keras.Sequential([keras.Input(x.shape[1:]), *NETWORKS["cnn_lstm"]()])
    model = keras.Sequential([body, keras.layers.Dense(1, "sigmoid")])
    model.compile("adam", "binary_crossentropy")
    model.fit(x, y, verbose=0)
    body.save("body.keras")
    joblib.dump((prepare, CLASSIFIERS["rf"]().fit(body.predict(x, verbose=0), y)), "rest.joblib")


def main():
    if sys.argv[1] == "fit":
        return fit()
    body, (prepare, forest) = keras.models.load_model("body.keras"), joblib.load("rest.joblib")

    def risks(table):
        features = body.predict(prepare.transform(table)[..., None], batch_size=4096, verbose=0)
        return forest.predict_proba(features)[:, 1]

    if sys.argv[1] != "one":
        table = pd.read_csv(sys.argv[1])
        return table.assign(risk=risks(table)).to_csv("theirs.csv", index=False)
    patient, times = pd.read_csv(PIMA).drop(columns="Outcome")[:1], []
    for _ in range(30):
        start = time.perf_counter()
        risks(patient)
        times.append(time.perf_counter() - start)
    return print(np.median(times))


if __name__ == "__main__":
    main()
