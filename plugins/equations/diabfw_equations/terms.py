"""Each variable as the terms of a regression, in its own unit."""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from diabfw import Column, Features, Floats
from diabfw_kit.equations.formula import Scope, figure, less, unused_name
from diabfw_kit.equations.writing import is_one_of, or_else
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.gate.people import People
from diabfw_kit.gate.summaries import round_step
from diabfw_kit.newton import gram
from diabfw_kit.tables.expressions import quoted
from diabfw_kit.terms import common_levels
from diabfw_kit.weighted import median, present, quantiles
from diabfw_kit.wording import listed

_MOST_LEVELS = 20
_FEWEST_GAPS = 10
_TAIL = 0.01
_KNOTS = [0.05, 0.35, 0.65, 0.95]  # Harrell's.
_INDICATOR_SPREAD = 0.5  # For all of them, so that a rare answer is shrunk the more.


def nearest(value: float, step: float) -> float:
    return float(f"{round(value / step) * step:.12g}")


@attrs.define(eq=False)
class Terms:
    column: Column
    texts: list[str]
    values: Floats
    """Of each text, in the training rows."""
    straight: Floats
    """A column for each coefficient that is fitted, with its part in those of the texts."""
    bends: Floats
    """Likewise, for a spline's departures from a straight line."""
    gap: str
    """What a gap counts as."""
    define: dict[str, str] = attrs.Factory(dict)
    limits: str = ""
    form: str = ""
    knots: tuple[float, ...] = ()


def _indicators(
    column: Column, texts: list[str], scope: Scope, weight: Floats, flag: list[str], form: str
) -> Terms:
    """A gap gets each answer's share, too coarsely to give its count."""
    step = round_step(max(0.001, min(0.1, 2 * SMALLEST_CELL / len(weight))))
    known = (present(scope.value(text), weight) for text in texts)
    shares = [np.average(answers, weights=weights) for answers, weights in known]
    texts = [
        or_else(text, nearest(float(share), step))
        for text, share in zip(texts, shares, strict=True)
    ] + flag
    values, each = np.column_stack(list(map(scope.value, texts))), np.eye(len(texts))
    return Terms(
        column,
        texts,
        values,
        each / _INDICATOR_SPREAD,
        each[:, :0],
        "the average answer",
        form=form,
    )


def _restricted(knots: Sequence[float]) -> Floats:
    """How the cubes combine, so that the spline is straight beyond its outer knots."""
    *inner, before, last = knots
    combined = np.vstack([np.eye(len(inner)), np.zeros((2, len(inner)))])
    combined[-2], combined[-1] = np.array([np.subtract(inner, last), before - np.array(inner)]) / (
        last - before
    )
    return combined


def _number(
    column: Column,
    scope: Scope,
    given: Floats,
    weight: Floats,
    flag: list[str],
    name: str,
    reached: tuple[float, float],
) -> Terms | None:
    known, weights = present(given, weight)
    tail = min(max(_TAIL, SMALLEST_CELL / len(known)), 0.1)
    low, high, *knots = quantiles(known, [tail, 1 - tail, *_KNOTS], weights)
    least, most = reached
    low, high = (least, most) if low == high else (max(low, least), min(high, most))
    if low >= high:
        return None
    step = max(10.0 ** math.floor(math.log10((high - low) / 30)), 1.0 * (not (known % 1).any()))
    low, high, middle = (nearest(each, step) for each in (low, high, median(known, weights)))
    text = f"min(max({or_else(quoted(column.name), middle)}, {figure(low)}), {figure(high)})"
    scope.define(name, text)
    knots = sorted(
        {each for each in (nearest(knot, step) for knot in knots) if low <= each <= high}
    )
    knots = knots if len(knots) > 2 and len(np.unique(known[:500])) > len(_KNOTS) + 1 else []
    texts = [quoted(name), *(f"max({less(quoted(name), knot)}, 0) ** 3" for knot in knots), *flag]
    values = np.column_stack(list(map(scope.value, texts)))
    covariance = gram(values - weight @ values / weight.sum(), weight) / weight.sum()
    if covariance[0, 0] < 1e-12 * step**2:
        return None
    each = np.eye(len(texts))
    line = each[:, :1] / math.sqrt(covariance[0, 0])
    bends = each[:, 1 : len(knots) + 1] @ _restricted(knots) if knots else each[:, :0]
    bends -= line @ (line.T @ covariance @ bends)
    sizes, axes = np.linalg.eigh(bends.T @ covariance @ bends)
    kept = sizes > 1e-9 * sizes.max(initial=0)
    bends = bends @ axes[:, kept] / np.sqrt(sizes[kept])
    straight = np.hstack([line, each[:, len(texts) - len(flag) :] / _INDICATOR_SPREAD])
    limits = f"{figure(low)} to {figure(high)}"
    return Terms(
        column,
        texts,
        values,
        straight,
        bends,
        figure(middle),
        {name: text},
        limits,
        "straight",
        tuple(knots),
    )


def terms_of(
    features: Features, weight: Floats, as_given: Features, people: People
) -> Iterator[Terms]:
    """A variable that few patients differ in has none. `as_given` has every variable, with no
    blank filled."""
    scope, taken = Scope(features), as_given.names
    for column, given in zip(features.columns, features.values.T, strict=True):
        gaps, text = np.isnan(given), quoted(column.name)
        if not people.vary_in(real := as_given[column.name]):
            continue
        flag = [f"missing({text})"] * int(min(gaps.sum(), np.sum(~gaps)) >= _FEWEST_GAPS)
        found: Terms | None = None
        if column.kind == "number":
            taken.append(unused_name(f"{column.name}_used", taken))
            reached = people.inner_range(real)
            found = _number(column, scope, given.astype(float), weight, flag, taken[-1], reached)
        elif column.kind == "binary":
            found = _indicators(column, [text], scope, weight, flag, "yes against no")
        else:
            reference, *others = common_levels(given, weight, _MOST_LEVELS)
            named = [column.levels[c] for c in sorted(others) if people.are_enough(real == c)]
            against = listed(
                [column.levels[reference], *["any other"] * (len(named) + 1 < len(column.levels))]
            )
            texts = [is_one_of(text, [level]) for level in named]
            found = (
                _indicators(column, texts, scope, weight, flag, f"against {against}")
                if texts
                else None
            )
        if found:
            found.gap += ", and has a term of its own" * bool(flag)
            yield found
