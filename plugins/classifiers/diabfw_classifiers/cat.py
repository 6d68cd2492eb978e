"""CatBoost."""

import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs
import numpy as np

from diabfw import Context, Floats, option
from diabfw_classifiers.boosting import Boosted, Booster, history_of
from diabfw_kit.wording import settings_of


class FittedCatboost(Boosted):
    @functools.cached_property
    def _booster(self) -> Any:
        import catboost

        return catboost.CatBoost().load_model(blob=self.model)

    def predict(self, values: Floats) -> Floats:
        rows = np.array(values, dtype=np.float32, order="F")
        return np.asarray(self._booster.predict(rows, "Probability", thread_count=1)[:, 1])


@attrs.frozen
class Catboost(Booster):
    """CatBoost's gradient-boosted symmetric trees (Prokhorenkova et al. 2018)."""

    subsample: float = option(
        "The expected share of rows in each round, drawn by the size of their gradients. Under "
        "100 training rows, all are used.",
        0.8,
        above=0,
        at_most=1,
    )
    colsample: float = option(
        "The share of columns tried at each level of a tree.", 1.0, above=0, at_most=1
    )
    learning_rate: Literal["auto"] | float = option(  # type: ignore[assignment]
        "Shrinks each round. CatBoost's `auto` suits it to the rows and rounds, and ignores `l2`.",
        0.1,
        above=0,
        at_most=1,
    )
    max_depth: int = option("Levels of splits.", 6, at_least=1, at_most=16)
    l2: float = option("The ridge penalty on leaves.", 3.0, at_least=0)
    bins: int = option("The most bins for a feature.", 32, at_least=2, at_most=65_535)

    imports: ClassVar[tuple[str, ...]] = ("catboost",)
    fitted: ClassVar[type[Boosted]] = FittedCatboost

    def train_on(self, rows: Sequence[tuple[Any, Any, Any]], context: Context) -> Boosted:
        import catboost

        sets = [
            catboost.Pool(
                np.array(values, np.float32, order="F"),
                outcome.copy(),
                weight=weights,
                thread_count=1,
            )
            for values, outcome, weights in rows
        ]
        params = {
            "loss_function": "Logloss",
            "custom_metric": ["ZeroOneLoss:use_weights=false;hints=skip_train~false"]
            if sets[1:]
            else [],
            "iterations": self.n_estimators,
            "learning_rate": self.learning_rate,
            "depth": self.max_depth,
            "l2_leaf_reg": self.l2,
            "border_count": self.bins - 1,
            "bootstrap_type": "MVS",
            "subsample": self.subsample if len(rows[0][1]) >= 100 else 1,  # It refuses fewer.
            "rsm": self.colsample,
            "use_best_model": bool(self.patience),
            "random_seed": context.seed,
            "thread_count": context.threads,
            "logging_level": "Silent",
            "allow_writing_files": False,
        }
        if self.learning_rate == "auto":
            del params["learning_rate"], params["l2_leaf_reg"]
        booster = catboost.CatBoost(params)
        booster.fit(sets[0], eval_set=sets[1:] or None, early_stopping_rounds=self.patience)
        logs = list(booster.get_evals_result().values()) if sets[1:] else []
        # These hold the time and a random identifier, which would make equal fits differ.
        for key in ("model_guid", "train_finish_time", "training"):
            del booster.get_metadata()[key]
        with tempfile.TemporaryDirectory() as folder:
            booster.save_model(str(path := Path(folder, "model")))
            saved = path.read_bytes()
        history = history_of(logs, "Logloss", "ZeroOneLoss")
        return FittedCatboost(
            saved, booster.get_feature_importance(thread_count=1), history, booster.tree_count_
        )

    def describe(self) -> str:
        return f"CatBoost was fitted {settings_of(self)}."
