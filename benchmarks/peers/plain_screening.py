"""The screening study, written the ordinary way. Usage: plain_screening.py TABLE [GROUP]"""

import json
import sys

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupShuffleSplit, StratifiedGroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer, SplineTransformer


def member_logits(train, y, new):
    words = list(train.select_dtypes(exclude="number"))
    numbers = [name for name in train if name not in words and train[name].nunique() > 2]
    encode = (
        OneHotEncoder(
            handle_unknown="ignore", max_categories=31, drop="if_binary", sparse_output=False
        ),
        words,
    )
    normal = [
        SimpleImputer(strategy="median"),
        QuantileTransformer(n_quantiles=100, output_distribution="normal"),
    ]
    ranked, curved = (
        make_column_transformer(
            encode, (make_pipeline(*normal, *extra), numbers), remainder="passthrough"
        ).fit(train)
        for extra in ([], [SplineTransformer(n_knots=5, degree=1)])
    )
    x, x_new = ranked.transform(train), ranked.transform(new)
    waves = make_union("passthrough", RBFSampler(gamma=0.5 / x.var(axis=0).sum(), n_components=128))
    models = [
        make_pipeline(waves, LogisticRegression(C=0.1, max_iter=500)),
        ExtraTreesClassifier(bootstrap=True, max_samples=2000, n_jobs=-1),
        CatBoostClassifier(150, depth=4, border_count=31, verbose=0, allow_writing_files=False),
    ]
    scores = [model.fit(x, y).predict_proba(x_new)[:, 1] for model in models]
    additive = LogisticRegression(C=0.1, max_iter=500).fit(curved.transform(train), y)
    return logit(
        np.column_stack([*scores, additive.predict_proba(curved.transform(new))[:, 1]]).clip(
            1e-3, 1 - 1e-3
        )
    )


def main():
    table = pd.read_csv(sys.argv[1], na_values=["?"], keep_default_na=False, low_memory=False)
    y = table.pop("y").to_numpy()
    groups = table.pop(sys.argv[2]).to_numpy() if sys.argv[2:] else np.arange(len(y))
    splitter = (StratifiedGroupKFold if sys.argv[2:] else StratifiedKFold)(
        5, shuffle=True, random_state=0
    )
    aucs = []
    for train, test in splitter.split(table, y, groups if sys.argv[2:] else None):
        # On a table this large the recipe, too, weighs its members on one inner fold.
        fit, aside = (
            train[rows]
            for rows in next(
                GroupShuffleSplit(test_size=0.25, random_state=0).split(train, groups=groups[train])
            )
        )
        stack = LogisticRegression().fit(
            member_logits(table.iloc[fit], y[fit], table.iloc[aside]), y[aside]
        )
        risks = stack.predict_proba(member_logits(table.iloc[train], y[train], table.iloc[test]))[
            :, 1
        ]
        aucs.append(roc_auc_score(y[test], risks))
    print(json.dumps({"auc": np.mean(aucs)}))


if __name__ == "__main__":
    main()
