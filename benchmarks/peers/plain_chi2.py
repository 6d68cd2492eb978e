"""The leak-free chi2_mi_xgboost study, written the ordinary way. Usage: plain_chi2.py TABLE"""

import json
import sys

import keras
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from imblearn.over_sampling import SMOTE
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, chi2, mutual_info_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier


def classifiers():
    return {
        "xgb": XGBClassifier(),
        "lgbm": LGBMClassifier(verbose=-1),
        "cat": CatBoostClassifier(100, 0.1, border_count=31, verbose=0, allow_writing_files=False),
        "rf": RandomForestClassifier(n_jobs=-1),
        "dt": DecisionTreeClassifier(),
        "lr": LogisticRegression(),
    }


def networks(width):
    layers = keras.layers
    convolution = [
        layers.Reshape((width, 1)),
        layers.Conv1D(32, 3, padding="same", activation="relu"),
    ]
    return {
        "dense": [layers.Dense(64, "relu"), layers.Dense(32, "relu")],
        "cnn": [
            *convolution,
            layers.MaxPooling1D(2, padding="same"),
            layers.Flatten(),
            layers.Dropout(0.5),
        ],
    }


def scores(x, y, new):
    gaps = np.isnan(x)
    full_enough = gaps[:, gaps.mean(axis=0) <= 0.5].mean(axis=1) <= 0.1
    x, y = x[full_enough], y[full_enough]
    select = make_pipeline(
        SimpleImputer(),
        MinMaxScaler(),
        SelectKBest(chi2, k=16),
        SelectKBest(mutual_info_classif, k=12),
    )
    x, new = select.fit_transform(x, y), select.transform(new)
    correlations, kept = np.abs(np.corrcoef(np.c_[x, y], rowvar=False)), []
    for column in np.argsort(-correlations[-1, :-1]):
        if len(kept) < 8 and (correlations[column, kept] <= 0.7).all():
            kept.append(column)
    x, y = SMOTE().fit_resample(x[:, kept], y)
    scaler = StandardScaler()
    x, new = scaler.fit_transform(x), scaler.transform(new[:, kept])
    found = {
        name: model.fit(x, y).predict_proba(new)[:, 1] for name, model in classifiers().items()
    }
    for name, hidden in networks(x.shape[1]).items():
        model = keras.Sequential(
            [keras.Input(x.shape[1:]), *hidden, keras.layers.Dense(1, "sigmoid")]
        )
        model.compile("adam", "binary_crossentropy")
        model.fit(x, y, batch_size=128, epochs=10, verbose=0)
        found[name] = model.predict(new, batch_size=4096, verbose=0)[:, 0]
    return found


def main():
    table = pd.read_csv(sys.argv[1])
    y = table.pop("y").to_numpy()
    x_train, x_test, y_train, y_test = train_test_split(
        table.to_numpy(), y, test_size=0.3, stratify=y, random_state=0
    )
    # After SMOTE, risks need recalibrating on untouched rows, as the recipe does.
    x_fit, x_aside, y_fit, y_aside = train_test_split(
        x_train, y_train, test_size=0.2, stratify=y_train, random_state=0
    )
    aside, tested = scores(x_fit, y_fit, x_aside), scores(x_train, y_train, x_test)
    risks = {
        name: LogisticRegression()
        .fit(aside[name][:, None], y_aside)
        .predict_proba(tested[name][:, None])[:, 1]
        for name in tested
    }
    print(json.dumps({"auc": roc_auc_score(y_test, risks["xgb"])}))


if __name__ == "__main__":
    main()
