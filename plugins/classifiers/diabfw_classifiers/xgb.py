"""XGBoost."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import Context, Floats, option
from diabfw_classifiers.boosting import Boosted, Booster, history_of
from diabfw_kit.wording import settings_of


class FittedXgboost(Boosted):
    @functools.cached_property
    def _booster(self) -> Any:
        import xgboost

        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.model))

    def predict(self, values: Floats) -> Floats:
        return np.asarray(self._booster.inplace_predict(values))


@attrs.frozen
class Xgboost(Booster):
    """XGBoost's gradient-boosted trees (Chen and Guestrin 2016)."""

    learning_rate: float = option("Shrinks each round.", 0.3, above=0, at_most=1)
    max_depth: int = option("Levels of splits.", 6, at_least=1, at_most=64)
    min_child_weight: float = option("The least Hessian in a leaf.", 1.0, at_least=0)
    gamma: float = option("The least gain of a split.", 0.0, at_least=0)
    l2: float = option("The ridge penalty on leaves.", 1.0, at_least=0)

    imports: ClassVar[tuple[str, ...]] = ("xgboost",)
    fitted: ClassVar[type[Boosted]] = FittedXgboost

    def train_on(self, rows: Sequence[tuple[Any, Any, Any]], context: Context) -> Boosted:
        import xgboost

        sets: list[Any] = []
        for values, outcome, weights in rows:
            shared = {"ref": sets[0] if sets else None, "nthread": context.threads}
            sets.append(xgboost.QuantileDMatrix(values, outcome, weight=weights, **shared))
        params = {
            "objective": "binary:logistic",
            "eval_metric": ["error", "logloss"],  # Stopping follows the last.
            "eta": self.learning_rate,
            "max_depth": self.max_depth,
            "min_child_weight": self.min_child_weight,
            "gamma": self.gamma,
            "lambda": self.l2,
            "subsample": self.subsample,
            "colsample_bytree": self.colsample,
            "seed": context.seed,
            "nthread": context.threads,
        }
        logs: dict[str, Any] = {}
        booster = xgboost.train(
            params,
            sets[0],
            self.n_estimators,
            evals=list(zip(sets, ("train", "validation"), strict=True)) if sets[1:] else None,
            evals_result=logs,
            early_stopping_rounds=self.patience,
            verbose_eval=False,
        )
        if self.patience:  # Otherwise `predict` would use the rounds after the best one too.
            booster = booster[: booster.best_iteration + 1]
        gains = booster.get_score(importance_type="gain")
        return FittedXgboost(
            bytes(booster.save_raw()),
            np.array([gains.get(f"f{column}", 0.0) for column in range(booster.num_features())]),
            history_of(list(logs.values()), "logloss", "error"),
            booster.num_boosted_rounds(),
        )

    def describe(self) -> str:
        return f"XGBoost was fitted {settings_of(self)}."
