"""What analyses and writers are shown of a run."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs

from diabfw.contracts.data import Cohort, Ints, Predictions, Split
from diabfw.contracts.predictor import Predictor
from diabfw.contracts.stages import Context
from diabfw.engine.measuring import Layout
from diabfw.engine.study import Study


@attrs.frozen(eq=False)
class FoldView:
    cohort: Cohort
    split: Split
    """It has no training rows where a saved model is being validated."""
    context: Context
    share: float
    """Its share of the first repeat's test rows."""
    is_first: bool
    predictors: Mapping[str, Callable[[], Predictor]]
    """Each result fitted on this fold's training rows, the primary one first."""
    curves: Mapping[str, Callable[[int], dict[str, list[float]]]]
    """For each network and booster, its learning curves on at most so many training rows."""

    @property
    def primary(self) -> Predictor:
        return next(iter(self.predictors.values()))()


@attrs.frozen(eq=False)
class RunView:
    study: Study
    positions: Ints
    """The cohort's rows that were scored: every fold's test rows, end to end."""
    layout: Layout
    predictions: dict[str, Predictions]
    """For those rows, by result, the primary one first."""
    details: dict[str, list[dict[str, Any]]]
    model: Predictor | None
    """The primary result fitted on all rows, unless only metrics were asked for."""
    analysed: dict[str, tuple[list[Any], Any]]
    """What each analysis made of the folds and of the model."""
    libraries: Mapping[str, str]
    failures: dict[str, str]
    """Why an analysis has nothing to show."""
