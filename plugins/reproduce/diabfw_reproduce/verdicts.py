"""The rules that turn figures over seeds into verdicts. docs/papers.md explains them."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy.special import stdtrit

FEWEST_SEEDS = 3


@attrs.frozen
class Spread:
    """A protocol's result over seeds, with the 95% prediction interval of one more."""

    mean: float
    low: float | None
    high: float | None
    values: tuple[float | None, ...]


@attrs.frozen
class Difference:
    """A mean difference, with its 95% confidence interval."""

    mean: float
    low: float | None
    high: float | None


def spread_of(values: Sequence[float | None], limits: tuple[float, float]) -> Spread | None:
    known = np.array([value for value in values if value is not None])
    if len(known) < FEWEST_SEEDS:
        return Spread(float(known.mean()), None, None, tuple(values)) if len(known) else None
    margin = stdtrit(len(known) - 1, 0.975) * known.std(ddof=1) * np.sqrt(1 + 1 / len(known))
    low, high = np.clip([known.mean() - margin, known.mean() + margin], *limits).tolist()
    return Spread(float(known.mean()), low, high, tuple(values))


def verdict_on(claimed: float, digits: int, spread: Spread | None) -> str:
    """Where the claim lies. Its printed digits may be rounded, or cut short."""
    if spread is None:
        return "not run"
    if spread.low is None or spread.high is None:
        return "too few seeds"
    step = 10.0**-digits
    if claimed - step / 2 > spread.high + 1e-12:
        return "above"
    return "below" if claimed + step <= spread.low else "consistent"


def difference_of(
    first: Sequence[float | None], second: Sequence[float | None], tested_to_trained: float
) -> Difference | None:
    """Paired by split. Splits of one table overlap, which Nadeau and Bengio's term allows for."""
    pairs = zip(first, second, strict=False)
    gaps = np.array([a - b for a, b in pairs if a is not None and b is not None])
    if len(gaps) < FEWEST_SEEDS:
        return Difference(float(gaps.mean()), None, None) if len(gaps) else None
    error = gaps.std(ddof=1) * np.sqrt(1 / len(gaps) + tested_to_trained)
    mean, margin = float(gaps.mean()), float(stdtrit(len(gaps) - 1, 0.975) * error)
    return Difference(mean, mean - margin, mean + margin)


def whether_it_holds(differences: Sequence[tuple[Difference | None, float]]) -> str:
    """Each difference comes with its metric's best value, and the deciding one comes first."""
    first = differences[0][0]
    if first is None or first.low is None:
        return "not run" if first is None else "too few seeds"
    signs = [
        np.sign(each.mean) * (1 if best else -1)
        if each and (each.low or 0) * (each.high or 0) > 0
        else 0
        for each, best in differences
    ]
    if {1, -1} <= set(signs):
        return "mixed"
    return {1: "holds", 0: "not shown", -1: "reversed"}[int(signs[0])]
