"""Builds an analysis's tables. pandas is imported here, on first use."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from diabfw import Estimate, Ints, RunView

if TYPE_CHECKING:
    import pandas as pd

type Tables = dict[str, pd.DataFrame]

PREVALENCE, LOGISTIC = "baseline: prevalence", "baseline: logistic"
"""What the tables call the two baselines."""

SMALLEST_CELL = 5
"""No count of fewer patients than this is shown, nor an answer that so few gave."""


def tables(**rows: Iterable[Mapping[str, object]]) -> Tables:
    """A table for each name that has any rows.

    >>> from diabfw_kit.frames import tables
    >>> list(tables(counts=[{"cases": 3}], nothing=[]))
    ['counts']
    """
    import pandas as pd

    return {name: pd.DataFrame(listed) for name, each in rows.items() if (listed := list(each))}


def cells_of(found: Estimate, name: str = "") -> dict[str, float | None]:
    """With a name, for a table that holds several estimates in a row."""
    keys = (name, f"{name}_low", f"{name}_high") if name else ("value", "low", "high")
    return dict(zip(keys, (found.value, found.low, found.high), strict=True))


def sample_of(rows: Ints, most: int, seed: int) -> Ints:
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def sample_by_class(rows: Ints, outcome: Ints, most: int, seed: int) -> Ints:
    """At most `most` rows, sparing the rarer class. AUCs and odds ratios do not mind the change."""
    rare, common = sorted((rows[outcome[rows] == label] for label in (1, 0)), key=len)
    rare = sample_of(rare, most // 2, seed)
    return np.sort(np.r_[rare, sample_of(common, most - len(rare), seed)])


def has_enough_cases(run: RunView) -> bool:
    """Whether the scored rows have enough of each class for a curve or a comparison."""
    made = next(iter(run.predictions.values()))
    rows = np.unique(run.positions[made.weight > 0])
    return bool(np.bincount(run.cohort.outcome[rows], minlength=2).min() >= SMALLEST_CELL)
