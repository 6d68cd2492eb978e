"""The stages that judge a cohort or a run, and fit nothing."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import (
    TYPE_CHECKING,
    ClassVar,
)

import numpy as np

from diabfw.contracts.arrays import Bools, Floats
from diabfw.contracts.component import Component
from diabfw.contracts.context import Context
from diabfw.contracts.data import Cohort, Finding, Predictions
from diabfw.contracts.options import Values
from diabfw.contracts.predictor import Predictor
from diabfw.contracts.views import FoldView, Run, RunView

if TYPE_CHECKING:
    import pandas as pd


class UndefinedMetricError(ArithmeticError):
    """A metric has no value on these rows. The message says why."""


class Metric(Component, ABC):
    """A figure of merit for predictions.

    >>> risks = np.array([0.1, 0.4, 0.35, 0.8])
    >>> made = diabfw.Predictions(np.array([0, 0, 1, 1]), risks, risks > 0.5, risks)
    >>> diabfw.component(diabfw.Metric, "auc").value(made)
    0.75
    """

    within_folds: ClassVar[bool] = False
    """Whether to average over folds rather than pool a repeat's rows."""

    best: ClassVar[float] = 1.0
    """The value of a perfect model. A search looks for the nearest to it."""

    chance: ClassVar[float | None] = None
    """The value of a model that guesses, where that is the same on any table."""

    limits: ClassVar[tuple[float, float]] = (0.0, 1.0)
    """The values that it can take, which its interval respects."""

    @abstractmethod
    def value(self, predictions: Predictions) -> float: ...

    def influence(self, predictions: Predictions) -> Floats | None:
        """The value's derivative in the log of each row's weight. Without it, a jackknife runs."""
        return None

    def counted(self, predictions: Predictions) -> Bools:
        """The rows that it rests on. With under five it has no value, and their number sets the
        interval of a value that sits at one of its limits."""
        return np.asarray(
            predictions.outcome == np.bincount(predictions.outcome, minlength=2).argmin()
        )


class Audit(Component, ABC):
    """Examines a cohort before any fit."""

    stops_for: ClassVar[tuple[str, ...]] = ()
    """The codes of its stops that name no column, which a recipe can then list in `allow`."""

    def group(self, cohort: Cohort) -> Cohort:
        """Join the groups of rows that are one patient's, without reading the outcome."""
        return cohort

    @abstractmethod
    def examine(self, cohort: Cohort) -> Iterable[Finding]: ...


class Analysis[OfFold = object, OfModel = object](Component, ABC):
    """Makes tables for the report, while the data and the fitted folds exist."""

    every_repeat: ClassVar[bool] = False
    """Whether `of_fold` sees every repeat, and not just the first."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads from `cohort.aside`."""
        return ()

    def comparators(self, fold: FoldView) -> Mapping[str, Floats]:
        """Further models' risks for each fold's test rows, which every analysis is then shown."""
        return {}

    def of_fold(self, fold: FoldView) -> OfFold:
        """Called on a worker for each fold. `tables` gets what it returns."""
        raise NotImplementedError

    def of_model(self, model: Predictor, cohort: Cohort, context: Context) -> OfModel:
        """Called once, on a worker, with the primary model fitted on all rows."""
        raise NotImplementedError

    @abstractmethod
    def tables(
        self, run: RunView, of_folds: Sequence[OfFold], of_model: OfModel
    ) -> Mapping[str, pd.DataFrame]:
        """Each is kept with the run under its name. None may hold a patient's row."""

    def settled(self, run: RunView) -> Values:
        """Options that repeat what it chose from these rows, such as bands of age. The saved model
        keeps them for its validations. Each is a list of variables, or a table by variable."""
        return {}


class Writer(Component, ABC):
    """Adds files to the run's folder, once its results and tables are there."""

    files: ClassVar[tuple[str, ...]] = ()
    """Those that it is known to write, so that a clash stops the run before the work."""

    order: ClassVar[int] = 500
    """Writers run from the lowest. The built-in ones use less than 500."""

    @abstractmethod
    def write(self, run: Run, view: RunView) -> None: ...


class Section(Component, ABC):
    """A part of the report."""

    title: ClassVar[str]
    order: ClassVar[int] = 500
    """Its place on the page. The built-in sections use 10 to 200."""

    @abstractmethod
    def blocks(self, run: Run) -> Iterable[object]:
        """The paragraphs, tables and figures of `diabfw_kit.report`; none leaves the section
        out."""

    def blocks_after(self, run: Run, shown: Mapping[str, str]) -> Iterable[object]:
        """For a section that refers to others. `shown` gives the place, such as `Table 2`, of each
        earlier section and named block."""
        return self.blocks(run)

    @classmethod
    def _mistakes(cls) -> Iterator[str]:
        yield from super()._mistakes()
        if not isinstance(getattr(cls, "title", None), str):
            yield 'it needs a heading, as in title = "Test rows", with no annotation'


class Listener(Component):
    """Follows a run, through `diabfw_progress` and `diabfw_finished`."""
