"""Observed against predicted risk: in groups, and as a smooth curve."""

import attrs
import numpy as np

import diabfw
from diabfw import Floats, Layout, Predictions
from diabfw_analyses.characteristics import Rows
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.logistic import expit, fit_logistic, logit, short_of_certain
from diabfw_kit.variance import spread_of
from diabfw_kit.weighted import quantiles

_FEWEST_IN_A_BIN = 20
_FEWEST_FOR_A_CURVE, _FEWEST_FOR_FOUR_KNOTS = 20, 100
_POINTS = 41


def in_groups(predictions: Predictions, layout: Layout, bins: int) -> Rows:
    bins = int(np.clip(layout.runs(by_fold=False)[0].stop // _FEWEST_IN_A_BIN, 1, bins))
    edges = quantiles(predictions.risk, np.arange(1, bins) / bins, predictions.weight)
    place = np.searchsorted(edges, predictions.risk)
    for number in np.unique(place):
        rows = np.flatnonzero(place == number)
        inside = predictions.take(rows)
        # The observed rate is the accuracy of always answering yes.
        always = attrs.evolve(inside, decision=np.ones(len(rows), dtype=bool))
        observed = diabfw.estimate(
            diabfw.component(diabfw.Metric, "accuracy"), always, layout.take(rows)
        )
        risk = np.average(inside.risk, weights=inside.weight)
        yield {
            "risk": risk,
            "observed": observed.value,
            "low": observed.low,
            "high": observed.high,
        }


def _spline(values: Floats, knots: Floats) -> Floats:
    """Harrell's restricted cubic spline."""
    cubes = (values[:, None] - knots).clip(0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([values, slopes[:, :-1] - slopes[:, -1:]])


def smooth_curve(predictions: Predictions, layout: Layout) -> Rows:
    """A logistic spline in the risk's log-odds, on the first repeat, with pointwise intervals."""
    first = layout.runs(by_fold=False)[0]
    made, layout = predictions.take(first), layout.take(first)
    rarer = np.bincount(made.outcome, minlength=2).min()
    logits, weight = (
        logit(short_of_certain(made.risk, made.weight)),
        diabfw.relative_weights(made.weight),
    )
    shares = [0.05, 0.35, 0.65, 0.95] if rarer >= _FEWEST_FOR_FOUR_KNOTS else [0.1, 0.5, 0.9]
    tail = max(0.01, SMALLEST_CELL / len(logits))
    if (
        rarer < _FEWEST_FOR_A_CURVE
        or len(knots := np.unique(quantiles(logits, shares, weight).round(6))) < 3
    ):
        return
    low, high = quantiles(logits, [tail, 1 - tail], weight)
    grid = np.linspace(low, high, _POINTS)
    columns = _spline(logits, knots)
    if not (fitted := fit_logistic(columns, made.outcome, ridge=1e-9, weights=weight)).converged:
        return
    pulls = fitted.influences(columns, made.outcome, weight)
    for point, terms in zip(grid, _spline(grid, knots), strict=True):
        centre = fitted.intercept + terms @ fitted.slopes
        margin = spread_of(pulls @ np.r_[1, terms], layout).margin
        figures = expit(np.array([point, centre, centre - margin, centre + margin]))
        yield dict(zip(("risk", "observed", "low", "high"), figures, strict=True))
