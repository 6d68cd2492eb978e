"""What a saved model remembers of each variable: summaries, never rows."""

import math
from collections.abc import Callable
from typing import Literal

import attrs
import numpy as np

from diabfw import Bools, Column, Features, Floats
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.gate.people import People

_SHARES = (0.005, 0.02, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.98, 0.995)
_MOST_ROWS = 200_000
_MOST_CODES = 11
_MOST_SPANS = 50

type Spans = tuple[tuple[float, float], ...]


@attrs.frozen
class Profile:
    column: Column
    missing: float
    shares: tuple[float, ...] = ()
    """Of each level; for a yes/no, of no and of yes."""
    mean: float = 0.0
    sd: float = 0.0
    zeros: float = 0.0
    quantiles: tuple[float, ...] = ()
    """Of the values that are not zero, so that zeros typed for "missing" stretch nothing."""
    whole: bool = False
    usual: tuple[float, ...] = ()
    """The range of those values, less any that stand far apart, and rounded outwards."""
    steps: Literal["", "count", "scale"] = ""
    """A few whole numbers: a count may go higher, and a scale may not."""
    oddities: Spans = ()
    """Values that would be refused, but that the model was trained on."""
    discarded: Spans = ()
    """Values outside the recipe's range that the training rows held, and that count as blank."""
    undefined: bool = False
    """Whether its formula had no value for some training row that had all its sources."""
    reached: tuple[float, ...] = ()
    """The range that five patients reach at each end, rounded outwards."""
    rare: tuple[str, ...] = ()
    """The levels of under five patients."""

    def quantile(self, share: float) -> float:
        return self.quantiles[_SHARES.index(share)]


def spans_of(values: Floats, middle: float) -> Spans:
    """Each distinct value or, where they are many, one span on each side of the middle."""
    distinct = np.unique(values)
    parts = np.split(distinct, [np.searchsorted(distinct, middle)])
    if len(distinct) <= _MOST_SPANS:
        parts = list(distinct[:, None])
    return tuple((float(part[0]), float(part[-1])) for part in parts if len(part))


def within(values: Floats, spans: Spans) -> Bools:
    found = np.zeros(len(values), dtype=bool)
    for low, high in spans:  # The margin is for a value that went through another unit.
        found |= (values >= low - 1e-9 * abs(low)) & (values <= high + 1e-9 * abs(high))
    return found


def rounded(value: float, towards: Callable[[float], int], spread: float) -> float:
    """To two digits of itself or of the spread, whichever is finer."""
    size = min(abs(value), spread) or abs(value)
    step = 10.0 ** (math.floor(math.log10(size)) - 1) if size else 1
    return float(f"{towards(round(value / step, 6)) * step:.12g}")


def _usual(values: Floats) -> tuple[float, ...]:
    distinct = np.unique(values)
    low, high = np.quantile(values, [0.01, 0.99], method="nearest")
    is_gap = np.diff(distinct) > ((high - low) / 2 or np.inf)
    least = distinct[1:][is_gap & (distinct[1:] <= low)].max(initial=distinct[0])
    most = distinct[:-1][is_gap & (distinct[:-1] >= high)].min(initial=distinct[-1])
    return rounded(least, math.floor, most - least), rounded(most, math.ceil, most - least)


def _steps(column: Column, present: Floats) -> Literal["", "count", "scale"]:
    codes, counts = np.unique(present, return_counts=True)
    if column.unit or (codes % 1).any() or codes[0] > 1 or np.ptp(codes) > 2 * _MOST_CODES:
        return ""
    # A count starts at nothing and dies away.
    fills_its_top = counts[-1] >= len(present) * (0.05 if codes[0] == 0 else 0.01)
    return "scale" if fills_its_top and np.ptp(codes) < _MOST_CODES else "count"


def profile(column: Column, values: Floats) -> Profile:
    values = values[:: 1 + len(values) // _MOST_ROWS]
    present = values[~np.isnan(values)]
    missing = 1 - len(present) / len(values)
    if not len(present):
        return Profile(column, missing)
    if column.kind != "number":
        counts = np.bincount(present.astype(int), minlength=len(column.levels) or 2)
        return Profile(column, missing, tuple((counts / len(present)).tolist()))
    others, steps = present[present != 0], _steps(column, present)
    quantiles = np.quantile(others, _SHARES) if len(others) else ()
    return Profile(
        column,
        missing,
        mean=float(present.mean()),
        sd=float(present.std()),
        zeros=1 - len(others) / len(present),
        quantiles=tuple(float(f"{value:.4g}") for value in quantiles),
        whole=not (present % 1).any(),
        usual=_usual(present if steps else others) if len(others) else (),
        steps=steps,
    )


def with_patients_counted(known: Profile, values: Floats, people: People) -> Profile:
    """With what a calculator needs to keep single patients out."""
    if levels := known.column.levels:
        counts = people.counts(np.nan_to_num(values, nan=len(levels)).astype(int), len(levels) + 1)
        rare = (level for level, n in zip(levels, counts, strict=False) if n < SMALLEST_CELL)
        return attrs.evolve(known, rare=tuple(rare))
    least, most = known.usual or (np.nan, np.nan)
    if not people.are_enough(inside := (least <= values) & (values <= most)):
        return known
    low, high = sorted(people.inner_range(np.where(inside, values, np.nan)))
    reached = rounded(low, math.floor, high - low), rounded(high, math.ceil, high - low)
    return attrs.evolve(known, reached=known.usual if known.steps == "scale" else reached)


def made_up_rows(profiles: tuple[Profile, ...], count: int) -> Features:
    """Each variable is drawn by itself, from its summary, so no row is anybody's."""
    random, columns = np.random.default_rng(0), []
    for each in profiles:
        places = (random.permutation(count) + 0.5) / count
        values = np.zeros(count)
        if each.shares:
            values += np.searchsorted(np.cumsum(each.shares)[:-1], places)
        elif each.quantiles:
            values = np.interp(places, _SHARES, each.quantiles) * (
                random.random(count) >= each.zeros
            )
        columns.append(
            np.where(
                random.random(count) < each.missing,
                np.nan,
                values.round() if each.whole else values,
            )
        )
    return Features(np.column_stack(columns), tuple(each.column for each in profiles))
