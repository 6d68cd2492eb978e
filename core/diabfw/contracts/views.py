"""What analyses, writers, sections and listeners are shown of a run."""

import functools
import html
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import attrs

from diabfw.contracts.arrays import Ints
from diabfw.contracts.backends import Gate
from diabfw.contracts.context import Context
from diabfw.contracts.data import Cohort, Finding, Layout, Predictions, Split
from diabfw.contracts.errors import InputError
from diabfw.contracts.figures import Baseline, Comparison, Recalibration
from diabfw.contracts.options import Values
from diabfw.contracts.predictor import Predictor
from diabfw.contracts.record import Record
from diabfw.contracts.stages import Classifier

if TYPE_CHECKING:
    import pandas as pd

type Note = Finding | Baseline | Comparison | Recalibration


@attrs.frozen(eq=False)
class FoldView:
    """One fold, while its fits exist."""

    cohort: Cohort
    split: Split
    """It has no training rows where a saved model is being validated."""
    context: Context
    share: float
    """Its share of its repeat's test rows."""
    is_first: bool
    predictors: Mapping[str, Callable[[], Predictor]]
    """Each result fitted on this fold's training rows, the primary one first."""
    curves: Mapping[str, Callable[[int], Mapping[str, Sequence[float]]]]
    """For each network and booster, its learning curves on at most so many training rows."""
    fit: Callable[[Sequence[str | Values]], Predictor]
    """Fits some steps and then a classifier, each a name or a recipe's table, on the training
    rows. The runner caches and records them as it does the recipe's own."""

    @property
    def primary(self) -> Predictor:
        return next(iter(self.predictors.values()))()


@attrs.frozen(eq=False, kw_only=True)
class RunView:
    """Every fold's predictions, while the rows exist."""

    cohort: Cohort
    as_read: Cohort
    """The cohort before any step that a published protocol runs on the whole table."""
    splits: tuple[Split, ...]
    seed: int
    positions: Ints
    """The cohort's rows that were scored: every fold's test rows, end to end."""
    layout: Layout
    predictions: Mapping[str, Predictions]
    """For those rows, by result, the primary one first."""
    comparators: Mapping[str, Predictions]
    """Likewise for the models of `Analysis.comparators`."""
    model: Predictor | None
    """The primary result fitted on all rows, as it is saved, unless only metrics were asked for."""
    classifiers: Mapping[str, Classifier]
    """That of each result that is no ensemble."""
    fitted: Callable[[str], Predictor]
    """Fits a result on all rows."""
    compare: tuple[tuple[str, str], ...]
    """The recipe's contrasts."""
    resampled: Mapping[str, Sequence[object]]
    """By result, what a `Resampling` kept of the fit on all rows, and then of each resample's."""
    recalibrated: Callable[..., Predictor]
    """That model, with its risks fitted to the primary result's held-out scores: all of them, or
    those that a mask picks."""
    recipe: Values
    """What the primary result derives from, with every default filled in."""
    gate: Gate
    """From `diabfw_gate`. Each analysis's tables pass it."""
    note: Callable[[Note], None]
    """Adds to the run's record. The report shows what was noted before its own `order`."""


class Shown(Protocol):
    """What `diabfw_show` gives."""

    def summary(self) -> list[str]:
        """A few paragraphs."""

    def tables(self) -> Mapping[str, pd.DataFrame]: ...

    def figures(self) -> Mapping[str, Any]: ...


@attrs.frozen
class Run:
    """A run and its folder."""

    folder: Path
    record: Record = attrs.field(repr=False)
    results: Mapping[str, Any] = attrs.field(repr=False)
    """The record as results.json holds it."""
    table: Callable[[str], pd.DataFrame | None] = attrs.field(repr=False, eq=False)
    """Gives one of the analyses' tables by name, if the run has it."""
    show: Callable[[Run], Shown | None] = attrs.field(
        default=lambda run: None, repr=False, eq=False
    )

    @functools.cached_property
    def _shown(self) -> Shown:
        if (shown := self.show(self)) is None:
            raise InputError("no installed plugin implements diabfw_show")
        return shown

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """The report's tables by name, with each interval's ends in columns of their own."""
        return self._shown.tables()

    @property
    def figures(self) -> Mapping[str, Any]:
        """The report's figures by name, as Matplotlib's."""
        return self._shown.figures()

    def _repr_html_(self) -> str:
        paragraphs = (f"<p>{html.escape(text)}</p>" for text in self._shown.summary())
        return f"<h4>{html.escape(self.record.title)}</h4>{''.join(paragraphs)}"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text("\n".join([self.record.title, *self._shown.summary()]))

    @functools.cached_property
    def recipe(self) -> Values:
        """The content of recipe.toml."""
        return tomllib.loads((self.folder / "recipe.toml").read_text(encoding="utf-8"))

    @property
    def metrics(self) -> pd.DataFrame:
        """A row for each model, the primary one first, and a column for each metric."""
        import pandas as pd

        table = {
            name: {metric: found.value for metric, found in model.metrics.items()}
            for name, model in self.record.models.items()
        }
        return pd.DataFrame.from_dict(table, orient="index", dtype=float)

    @property
    def estimates(self) -> pd.DataFrame:
        """The `value`, `low` and `high` of each metric of each model and baseline."""
        import pandas as pd

        models = {name: model.metrics for name, model in self.record.models.items()}
        models |= {baseline.name: baseline.metrics for baseline in self.record.baselines}
        rows = {
            (name, metric): (found.value, found.low, found.high)
            for name, metrics in models.items()
            for metric, found in metrics.items()
        }
        index = pd.MultiIndex.from_tuples(rows, names=["model", "metric"])
        return pd.DataFrame(rows.values(), index, ["value", "low", "high"], float)

    @property
    def predictions(self) -> pd.DataFrame:
        """The content of predictions.csv."""
        import pandas as pd

        return pd.read_csv(
            self.folder / "predictions.csv",
            dtype={"row": "Int64", "model": "str"},
            keep_default_na=False,
            na_values=[""],
            engine="pyarrow",
        )
