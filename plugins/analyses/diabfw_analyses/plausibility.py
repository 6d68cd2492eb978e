"""Questions a result that is too good for this field."""

from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

import diabfw
from diabfw import ANY_ROWS, Analysis, Finding, Floats, Ints, Predictions, RunView
from diabfw_kit.frames import Tables
from diabfw_kit.gate.cohort import gate_of

_TOO_GOOD_AUC = 0.95
_COLUMNS_NAMED = 3


def _alone(values: Floats, outcome: Ints, weight: Floats, *, is_category: bool) -> float:
    """The AUC of one column, in either direction. A blank counts as an answer."""
    answers = np.unique(values, return_inverse=True)[1]
    rates = np.bincount(answers, weight * outcome) / np.bincount(answers, weight).clip(1e-300)
    scores = rates[answers] if is_category else answers / len(rates)
    made = Predictions(outcome, scores, scores > 0.5, scores, weight)
    auc = diabfw.component(diabfw.Metric, "auc").value(made)
    return max(auc, 1 - auc)


@attrs.frozen
class Plausibility(Analysis):
    """Questions an AUC of 0.95 or more, and names the columns that carry it."""

    accepts: ClassVar = ANY_ROWS

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        cohort, primary = run.cohort, next(iter(run.predictions.values()))
        auc = diabfw.estimate(diabfw.component(diabfw.Metric, "auc"), primary, run.layout).value
        is_published = any(finding.code == "as-published" for finding in cohort.findings)
        if auc is None or auc < _TOO_GOOD_AUC or is_published:
            return {}
        alone = {
            column.name: _alone(
                values,
                cohort.outcome,
                cohort.scoring_weights(),
                is_category=column.kind == "category",
            )
            for column, values in zip(
                cohort.predictors.columns, cohort.predictors.values.T, strict=True
            )
            if column.name not in gate_of(run).withheld
        }
        strongest = sorted(alone, key=alone.__getitem__, reverse=True)[:_COLUMNS_NAMED]
        listed = ", ".join(f"{name!r} ({alone[name]:.2f})" for name in strongest)
        message = (
            f"An AUC of {auc:.3f} is more than routine measurements give for diabetes. The "
            f"columns with the highest AUC alone are {listed}. Check that none is part of the "
            "diagnosis or recorded after it, and that no patient has several rows."
        )
        run.note(Finding("too-good", message))
        return {}
