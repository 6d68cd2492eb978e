"""The cnn_lstm_rf study written the ordinary way, in Keras and scikit-learn.

Usage: keras_study.py PREDICTIONS_CSV. Prints each model's AUC in each fold as JSON.
"""

import json
import sys
from collections import defaultdict

import keras
import numpy as np
from keras import layers
from pima_folds import folds
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier


def convolutions(*filters):
    for count in filters:
        yield layers.Conv1D(count, 3, padding="same", activation="relu")
        yield layers.MaxPooling1D(2, padding="same")


NETWORKS = {
    "lstm": lambda: [layers.LSTM(128)],
    "cnn": lambda: [*convolutions(64, 128), layers.Flatten()],
    "cnn_lstm": lambda: [*convolutions(64, 128, 128), layers.LSTM(128)],
}
CLASSIFIERS = {
    "dt": lambda: DecisionTreeClassifier(max_depth=6),
    "rf": lambda: RandomForestClassifier(n_estimators=300, max_depth=1),
    "lr": lambda: LogisticRegression(C=2.0, max_iter=1000),
    "svc": lambda: CalibratedClassifierCV(SVC(C=3.0), ensemble=False),
}


def feature_sets(x_train, y_train, x_test):
    yield "raw", x_train, x_test
    trees = ExtraTreesClassifier(300, max_depth=20, criterion="entropy").fit(x_train, y_train)
    top = np.argsort(-trees.feature_importances_)[:12]
    yield "etc", x_train[:, top], x_test[:, top]
    x_train, x_test = x_train[..., None], x_test[..., None]
    for name, hidden_layers in NETWORKS.items():
        body = keras.Sequential([keras.Input(x_train.shape[1:]), *hidden_layers()])
        model = keras.Sequential([body, layers.Dropout(0.5), layers.Dense(1, "sigmoid")])
        model.compile(optimizer="adam", loss="binary_crossentropy")
        model.fit(x_train, y_train, epochs=100, batch_size=32, verbose=0)
        yield name, body.predict(x_train, verbose=0), body.predict(x_test, verbose=0)


def main():
    keras.utils.set_random_seed(42)
    aucs = defaultdict(list)
    for x_train, y_train, x_test, y_test in folds(sys.argv[1]):
        for features, train, test in feature_sets(x_train, y_train, x_test):
            for name, make in CLASSIFIERS.items():
                risks = make().fit(train, y_train).predict_proba(test)[:, 1]
                aucs[f"{features}/{name}"].append(roc_auc_score(y_test, risks))
    print(json.dumps(aucs))


if __name__ == "__main__":
    main()
