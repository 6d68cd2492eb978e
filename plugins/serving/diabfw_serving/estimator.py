"""A recipe as a scikit-learn classifier."""

import functools
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

import diabfw
from diabfw import Features, Floats, InputError
from diabfw_kit.tables.expressions import Expression
from diabfw_kit.tables.files import from_frame
from diabfw_kit.tables.raw import RawTable
from diabfw_kit.tables.words import NO, YES, fold, label
from diabfw_serving.describing import describe
from diabfw_serving.model import SavedModel

_OUTCOME, _GROUP, _WEIGHT = "(outcome)", "(group)", "(weight)"
_ANY_SPLIT = {"use": "kfold", "folds": 2}


def _as_frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table.rename(columns=str).reset_index(drop=True)
    return pd.DataFrame(table).infer_objects().add_prefix("x")


def _data(stated: Mapping[str, Any], raw: RawTable) -> dict[str, Any]:
    """As much of a recipe's `[data]` as applies to this table."""
    if stated.get("time"):
        raise InputError("a recipe with follow-up needs more than a yes/no y; use diabfw.run")
    is_own = stated.get("use") == "table"
    kept = ("prevalence", *("missing", "decimal", "date_format") * is_own)
    data = {key: stated[key] for key in kept if stated.get(key)}
    if not is_own:
        return data
    defining = Expression(stated.get("outcome") or "0").names
    # A recipe removes an inherited entry with false.
    variables = {
        name: each
        for name, each in (stated.get("variables") or {}).items()
        if each is not False and name != stated.get("target")
    }
    lacking = {
        n for n, v in variables.items() if "formula" not in v and not raw.find(v.get("column", n))
    }
    if lacking - {*defining, *stated.get("drop", ())}:
        variables = {}  # It is another table.
    variables = {name: each for name, each in variables.items() if name not in lacking}

    def has(*names: str) -> bool:
        return all(fold(name) in map(fold, variables) or raw.find(name) for name in names)

    rules = (stated.get("include") or {}).items()
    return data | {
        "partial": True,  # X may be one fold.
        "variables": variables,
        "include": {name: rule for name, rule in rules if rule and has(*Expression(rule).names)},
        "drop": list(filter(has, [*stated.get("drop", ()), *defining])),
        "allow": [name for name in stated.get("allow", ()) if has(name) or "-" in name],
        **{
            k: stated[k]
            for k in ("group", "weights", "strata", "clusters")
            if stated.get(k) and has(stated[k])
        },
        **({"lonely_unit": stated["lonely_unit"]} if stated.get("lonely_unit") else {}),
    }


class RecipeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A recipe's primary model, fitted on `X` and `y`, that gives the risks of its saved model.

    `overrides` are as in `--set`. `positive` is the label of a case. A row that a saved model would
    refuse raises `InputError`; without `refuse`, its faulty cells count as blank.
    """

    def __init__(
        self,
        recipe: Any = "screening",
        overrides: Mapping[str, Any] | None = None,
        n_jobs: int = 1,
        positive: Any = None,
        refuse: bool = True,
    ) -> None:
        self.recipe = recipe
        self.overrides = overrides
        self.n_jobs = n_jobs
        self.positive = positive
        self.refuse = refuse

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _case(self, classes: Any, document: Mapping[str, Any]) -> int:
        """Which of the two classes is the disease."""
        stated, keys = document.get("data", {}), [label(each) for each in classes]
        if self.positive is not None and label(self.positive) not in keys:
            raise InputError(f"positive is {self.positive!r}, but y holds {classes.tolist()}")
        named = (
            [self.positive] if self.positive is not None else np.ravel(stated.get("positive", []))
        )
        for cases in (set(map(label, named)), YES if set(keys) & (NO | {"-1"}) else set()):
            if len(found := [n for n, key in enumerate(keys) if key in cases]) == 1:
                return found[0]
        keys_set = [
            *document,
            *stated,
            *(part for key in self.overrides or {} for part in key.split(".")),
        ]
        if {"decision", "prevalence"} & set(keys_set):
            raise InputError(f"y holds {classes.tolist()}; say which is a case with positive=")
        return 1  # Nothing in the recipe tells the classes apart.

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:  # noqa: N803
        frame, given = _as_frame(X), self.recipe
        classes, codes = np.unique(np.asarray(y).ravel(), return_inverse=True)
        if len(classes) != 2 or pd.isna(classes).any():
            raise InputError(f"y must have two classes and no gaps, not {classes[:5].tolist()}")
        document: Any = given if isinstance(given, Mapping) else diabfw.read_document(given)[0]
        self.case_ = self._case(classes, document)
        data = _data(document.get("data", {}), from_frame(frame)) | {
            "use": "table",
            "target": _OUTCOME,
        }
        added = {_OUTCOME: (codes == self.case_).astype(int)}
        if groups is not None:
            data["group"], added[_GROUP] = _GROUP, np.asarray(groups)
        if sample_weight is not None:
            data["weights"], added[_WEIGHT] = _WEIGHT, np.asarray(sample_weight)
        elif (weights := document.get("data", {}).get("weights")) and "weights" not in data:
            raise InputError(f"the recipe has weights; put {weights!r} in X, or pass sample_weight")
        prepare = functools.partial(diabfw.prepare, given, data=data, frame=frame.assign(**added))
        try:
            study = prepare(overrides=self.overrides)
        except InputError:  # The recipe's own splits may need a column, or more rows.
            study = prepare(overrides={**(self.overrides or {}), "evaluation": _ANY_SPLIT})
        predictor = diabfw.fit(study, jobs=self.n_jobs if self.n_jobs > 0 else None)
        self.model_ = SavedModel(
            describe(study.cohort, predictor, study.recipe.document()), predictor
        )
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
        raw, intake = from_frame(frame), self.model_.intake
        taken = intake.take(raw, intake.locate(raw, {}))
        problems, features = taken.sheet.problems, taken.features
        if len(refused := np.flatnonzero(problems.rows)):
            if self.refuse:
                raise InputError(
                    *(f"row {n + 1}: {problems.sentence(int(n))}" for n in refused[:5])
                )
            faulty = [problems.about([d.name, *d.sources]) for d in intake.predictors]
            features = Features(
                np.where(np.transpose(faulty), np.nan, features.values), features.columns
            )
        return self.model_.scores(features)

    def predict_proba(self, X: Any) -> Floats:  # noqa: N803
        scores = self._scores(X)
        risks = self.model_.predictor.risk(scores)
        return np.column_stack([1 - risks, risks] if self.case_ else [risks, 1 - risks])

    def predict(self, X: Any) -> Any:  # noqa: N803
        """The recipe's own decisions, whose threshold need not be a risk of 0.5."""
        scores = self._scores(X)
        is_case = self.model_.predictor.decide(scores)
        return self.classes_[np.where(is_case, self.case_, 1 - self.case_)]
