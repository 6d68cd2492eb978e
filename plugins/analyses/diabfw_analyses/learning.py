"""How the networks and boosters learned, and what the primary model's features look like."""

from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

from diabfw import ANY_ROWS, Analysis, FoldView, RunView, option
from diabfw_kit.frames import Tables, has_enough_cases, sample_by_class, tables
from diabfw_kit.gate.summaries import cloud

_POINTS = 400


@attrs.frozen
class TrainingCurves(Analysis[list[dict[str, object]], object]):
    """Loss and accuracy by round, in the first fold. A learner with no validation rows is
    refitted."""

    learners: int = option("The most networks and boosters to trace.", 4, at_least=1)
    rows: int = option("The most training rows for such a refit.", 5000, at_least=100)

    accepts: ClassVar = ANY_ROWS

    def of_fold(self, fold: FoldView) -> list[dict[str, object]]:
        traced = list(fold.curves.items())[: self.learners] if fold.is_first else []
        return [
            {"learner": name, "round": number, **dict(zip(curves, values, strict=True))}
            for name, trace in traced
            for curves in [trace(self.rows)]
            for number, values in enumerate(zip(*curves.values(), strict=True), 1)
        ]

    def tables(
        self, run: RunView, of_folds: Sequence[list[dict[str, object]]], of_model: object
    ) -> Tables:
        return tables(training_curves=of_folds[0])


@attrs.frozen
class LearnedFeatures(Analysis[list[dict[str, object]], object]):
    """The first two principal components of what the primary classifier is given, in the first
    fold, as each class's mean and spread."""

    accepts: ClassVar = ANY_ROWS

    def of_fold(self, fold: FoldView) -> list[dict[str, object]]:
        if not fold.is_first:
            return []
        cohort, sides = fold.cohort, {"training": fold.split.train, "held-out": fold.split.test}
        is_known = cohort.scoring_weights() > 0
        chosen = {
            side: sample_by_class(rows[is_known[rows]], cohort.outcome, _POINTS, fold.context.seed)
            for side, rows in sides.items()
        }
        rows = np.concatenate(list(chosen.values()))
        values = np.array(fold.primary.inputs(cohort.predictors.take(rows)).values, dtype=float)
        known = np.maximum(np.sum(~np.isnan(values), axis=0), 1)
        values = np.nan_to_num(values - np.nansum(values, axis=0) / known)
        values = values[:, values.std(axis=0) > 1e-9]
        if values.shape[1] < 3:
            return []
        scores, sizes, _ = np.linalg.svd(values / values.std(axis=0), full_matrices=False)
        points = (scores * sizes)[:, :2]
        labels = np.repeat(list(chosen), [len(each) for each in chosen.values()])
        return [
            {"rows": side, "outcome": outcome, **found}
            for side in sides
            for outcome in (0, 1)
            for found in cloud(points[(labels == side) & (cohort.outcome[rows] == outcome)])
        ]

    def tables(
        self, run: RunView, of_folds: Sequence[list[dict[str, object]]], of_model: object
    ) -> Tables:
        return tables(learned_features=of_folds[0] * has_enough_cases(run))
