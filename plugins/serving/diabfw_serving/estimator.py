"""A recipe as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

import diabfw
from diabfw import Features, Floats, InputError
from diabfw_kit.tables.cells import Style
from diabfw_kit.tables.files import from_frame
from diabfw_kit.tables.reader import Reader
from diabfw_kit.tables.variable import Variable

_OUTCOME, _GROUP = "(outcome)", "(group)"


def _as_frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table.rename(columns=str).reset_index(drop=True)
    return pd.DataFrame(table).infer_objects().add_prefix("x")


class RecipeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A recipe's primary model, fitted on `X` and `y` in place of the recipe's `[data]`.

    `overrides` are as in `--set`; `{"data.allow": [...]}` keeps a column that the audit stops at.
    As in cross-validation, an unseen level counts as missing and no row is refused.
    """

    def __init__(
        self, recipe: Any = "screening", overrides: Mapping[str, Any] | None = None, n_jobs: int = 1
    ) -> None:
        self.recipe = recipe
        self.overrides = overrides
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:  # noqa: N803
        frame = _as_frame(X)
        classes, outcome = np.unique(np.asarray(y).ravel(), return_inverse=True)
        if len(classes) != 2 or pd.isna(classes).any():
            raise InputError(f"y must have two classes and no gaps, not {classes[:5].tolist()}")
        data, added = {"use": "table", "target": _OUTCOME}, {_OUTCOME: outcome}
        if groups is not None:
            data["group"], added[_GROUP] = _GROUP, np.asarray(groups)
        # No split is made, but the recipe's own might need a column or more rows.
        overrides = {"evaluation": {"use": "holdout", "test_size": 0.5}, **(self.overrides or {})}
        study = diabfw.prepare(
            self.recipe, data=data, frame=frame.assign(**added), overrides=overrides
        )
        self.predictor_ = diabfw.fit(study, jobs=self.n_jobs if self.n_jobs > 0 else None)
        self.columns_, self.variables_ = study.cohort.predictors.columns, study.cohort.variables
        self.classes_, self.n_features_in_ = classes, frame.shape[1]
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = frame.columns.to_numpy(object)
        return self

    def _scores(self, table: Any) -> Floats:
        check_is_fitted(self)
        frame = _as_frame(table)
        if not isinstance(table, pd.DataFrame) or not hasattr(self, "feature_names_in_"):
            if frame.shape[1] != self.n_features_in_:
                raise InputError(
                    f"X has {frame.shape[1]} columns, but had {self.n_features_in_} in fit"
                )
            frame.columns = pd.Index(
                getattr(self, "feature_names_in_", [f"x{n}" for n in range(frame.shape[1])])
            )
        variables = {
            name: diabfw.structure(Variable, each) for name, each in self.variables_.items()
        }
        read = Reader(from_frame(frame), variables, Style("."))
        values = np.column_stack([read(column.name).values for column in self.columns_])
        flaws = [flaw for flaw in read.take_flaws() if not variables[flaw.name].levels]
        if complaints := list(read.complaints(flaws, np.ones(len(frame), dtype=bool))):
            raise InputError(*complaints)
        return self.predictor_.score(Features(values, self.columns_))

    def predict_proba(self, X: Any) -> Floats:  # noqa: N803
        scores = self._scores(X)
        risks = self.predictor_.risk(scores)
        return np.column_stack([1 - risks, risks])

    def predict(self, X: Any) -> Any:  # noqa: N803
        """The recipe's own decisions, whose threshold need not be a risk of 0.5."""
        scores = self._scores(X)
        return self.classes_[(scores > self.predictor_.threshold).astype(int)]
