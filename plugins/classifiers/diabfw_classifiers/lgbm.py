"""LightGBM."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import Context, Floats, option
from diabfw_classifiers.boosting import Boosted, Booster, history_of
from diabfw_kit.wording import settings_of


class FittedLightgbm(Boosted):
    @functools.cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.model.decode())

    def predict(self, values: Floats) -> Floats:
        return np.asarray(self._booster.predict(values, num_threads=1))


@attrs.frozen
class Lightgbm(Booster):
    """LightGBM's gradient-boosted trees (Ke et al. 2017)."""

    num_leaves: int = option("The most leaves in a tree.", 31, at_least=2, at_most=131_072)
    max_depth: int | None = option("Levels of splits; unlimited if absent.", None, at_least=1)
    min_samples_leaf: int = option(
        "The fewest rows in a leaf, as LightGBM estimates them from Hessians.", 20, at_least=1
    )
    l2: float = option("The ridge penalty on leaves.", 0.0, at_least=0)
    bins: int = option("The most bins for a feature.", 255, at_least=2, at_most=65_535)

    imports: ClassVar[tuple[str, ...]] = ("lightgbm",)
    fitted: ClassVar[type[Boosted]] = FittedLightgbm

    def train_on(self, rows: Sequence[tuple[Any, Any, Any]], context: Context) -> Boosted:
        import lightgbm

        params = {
            "objective": "binary",
            "metric": ["binary_logloss", "binary_error"],
            "learning_rate": self.learning_rate,
            "num_leaves": self.num_leaves,
            "max_depth": self.max_depth or -1,
            "min_data_in_leaf": self.min_samples_leaf,
            "lambda_l2": self.l2,
            "max_bin": self.bins,
            "bagging_fraction": self.subsample,
            "bagging_freq": 1,  # Without this, the fraction is ignored.
            "feature_fraction": self.colsample,
            "seed": context.seed,
            "num_threads": context.threads,
            "deterministic": True,
            "force_col_wise": True,
            "feature_pre_filter": False,
            "verbose": -1,
        }
        sets = [
            lightgbm.Dataset(values, outcome, weight=weights) for values, outcome, weights in rows
        ]
        logs: dict[str, Any] = {}
        callbacks: list[Any] = [lambda _: context.checkpoint(), lightgbm.record_evaluation(logs)]
        if self.patience:
            callbacks.append(lightgbm.early_stopping(self.patience, True, verbose=False))
        booster = lightgbm.train(
            params, sets[0], self.n_estimators, sets if sets[1:] else None, callbacks=callbacks
        )
        return FittedLightgbm(
            booster.model_to_string().encode(),
            booster.feature_importance("gain"),
            history_of(list(logs.values()), "binary_logloss", "binary_error"),
            booster.best_iteration or booster.current_iteration(),
        )

    def describe(self) -> str:
        return f"LightGBM was fitted {settings_of(self)}."
