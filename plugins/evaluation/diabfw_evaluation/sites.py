"""Each site's results, where sites were held out in turn, and what they foretell of a new one."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

import diabfw
from diabfw import ANY_ROWS, Analysis, Layout, Metric, Predictions, RunView, UndefinedMetricError
from diabfw_evaluation.intervals import influence
from diabfw_evaluation.pooling import pool
from diabfw_kit.frames import Tables, cells_of, tables
from diabfw_kit.gate.cohort import Gate
from diabfw_kit.gate.summaries import coarse
from diabfw_kit.logistic import expit, logit
from diabfw_kit.variance import Spread, spread_of


@attrs.frozen
class _Scale:
    """On which a metric is near normal across sites (Snell et al. 2018)."""

    there: Callable[[Any], Any]
    back: Callable[[Any], Any]
    slope: Callable[[float], float]

    def between(self, centre: float, spread: Spread | None) -> list[float | None]:
        if spread is None:
            return [None, None]
        return list(self.back(centre + np.array([-spread.margin, spread.margin])))


_SCALES = {
    "auc": _Scale(logit, expit, lambda value: 1 / (value * (1 - value))),
    "calibration_slope": _Scale(np.asarray, np.asarray, lambda value: 1),
    "observed_expected": _Scale(np.log, np.exp, lambda value: 1 / value),
}


def _on_its_scale(name: str, made: Predictions, layout: Layout) -> Iterator[tuple[float, float]]:
    """The value and its variance, unless it has none or sits at a limit."""
    metric, scale = diabfw.component(Metric, name), _SCALES[name]
    with contextlib.suppress(UndefinedMetricError, ZeroDivisionError):
        value = metric.value(made)
        variance = spread_of(influence(metric, made, layout.groups), layout).variance
        if 0 < variance < math.inf:
            yield float(scale.there(value)), variance * scale.slope(value) ** 2


def _pooled(name: str, sites: list[tuple[float, float]]) -> dict[str, object]:
    found, scale = pool(*np.array(sites).T), _SCALES[name]
    figures = [float(scale.back(np.array(found.mean))), *scale.between(found.mean, found.spread)]
    figures += scale.between(found.mean, found.new_site)
    keys = ("value", "low", "high", "new_site_low", "new_site_high")
    return {"metric": name, "sites": len(sites), **dict(zip(keys, figures, strict=True))} | {
        "tau": math.sqrt(found.between)
    }


@attrs.frozen
class _Counts:
    rows: int | None
    cases: int | None
    has_figures: bool


def _counts(run: RunView, sites: int) -> Iterator[_Counts | None]:
    """What may be shown of each site; nothing, for one that is too small to name."""
    cohort, codes = run.cohort, np.full(len(run.cohort), sites)
    for number, split in enumerate(run.splits[:sites]):
        codes[split.test] = number
    gate = Gate(cohort)
    cells = gate.cells([split.site for split in run.splits[:sites]], codes, sites)
    for split in run.splits[:sites]:
        cell, classes = cells.cells[cells.place[split.test[0]]], gate.classes[split.test]
        counts = _Counts(
            len(split.test) if cell.is_plain else None,
            int(cohort.outcome[split.test].sum()) if cell.is_plain and not cell.is_hidden else None,
            all(gate.people.are_enough(split.test[classes == label]) for label in (0, 1)),
        )
        yield counts if gate.people.are_enough(split.test) else None


@attrs.frozen
class Sites(Analysis):
    """The primary model's AUC, slope and observed over expected at each site, and pooled."""

    accepts: ClassVar = ANY_ROWS

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        if not run.layout.by_site:
            return {}
        primary, rows = next(iter(run.predictions.values())), []
        scaled: dict[str, list[tuple[float, float]]] = {name: [] for name in _SCALES}
        folds = run.layout.runs(by_fold=True)
        folds = [own for own in folds if run.layout.repeat[own.start] == run.splits[0].repeat]
        for split, own, counts in zip(run.splits, folds, _counts(run, len(folds)), strict=False):
            if counts is None:
                continue
            known = own.start + np.flatnonzero(primary.weight[own])
            made, layout = primary.take(known), run.layout.take(known)
            for name in _SCALES:
                found = diabfw.Estimate(None, None, None)
                if counts.has_figures:
                    scaled[name] += _on_its_scale(name, made, layout)
                if counts.has_figures and (counts.cases is not None or name == "auc"):
                    found = diabfw.estimate(diabfw.component(Metric, name), made, layout)
                    found = coarse(found) if counts.cases is None else found
                shown = {"site": split.site, "rows": counts.rows, "cases": counts.cases}
                rows.append(shown | {"metric": name, **cells_of(found)})
        pooled = [_pooled(name, sites) for name, sites in scaled.items() if len(sites) > 1]
        return tables(sites=rows, sites_pooled=pooled)

    def describe(self) -> str:
        return (
            "Each site's figures were pooled by random effects (REML, with Hartung and Knapp's "
            "interval), the AUC as log-odds and observed over expected as a log."
        )
