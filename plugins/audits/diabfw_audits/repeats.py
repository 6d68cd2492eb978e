"""Finds rows with identical predictors, and decides whether they are copies of one patient.

The outcome plays no part here, so a test row's label cannot change the training rows.
"""

import attrs
import numpy as np

from diabfw import Audit, Cohort, Finding, Floats, Ints
from diabfw_kit.rows import join_groups, patterns

# A row's twins are the other rows with the same predictors. docs/leaks.md explains the rule.
_TWINS_IN_A_COARSE_TABLE = 5
_TWINS_WORTH_COMPARING = 0.1
_TOLERATED_EXCESS = 1.25
_FEW_PATTERNS = 16
_SMALLEST_CROWD = 20


@attrs.frozen
class Repeats(Audit):
    """Keeps rows with identical predictors in one fold, unless they are alike by chance."""

    def group(self, cohort: Cohort) -> Cohort:
        pattern = patterns(cohort.predictors.values)
        counts = np.bincount(pattern)
        repeated = len(cohort) - len(counts)
        if not repeated:
            return cohort
        is_copy = ~_by_chance(cohort.predictors.values, counts)[pattern] & (counts[pattern] > 1)
        copies = int(is_copy.sum()) - len(np.unique(pattern[is_copy]))
        if copies:
            message = (
                f"{copies:,} rows repeat the predictors of another; such rows are never split "
                "between training and test."
            )
            links = np.where(is_copy, pattern, len(counts) + np.arange(len(cohort)))
            cohort = attrs.evolve(cohort, groups=join_groups(cohort.groups, links))
            cohort = cohort.noting(Finding("repeated-rows", message))
        if copies < repeated:
            message = (
                f"{repeated - copies:,} rows repeat the predictors of another, but the table is "
                "coarse enough for that to be chance; they count as different patients."
            )
            cohort = cohort.noting(Finding("repeats-by-chance", message))
        return cohort

    def examine(self, cohort: Cohort) -> tuple[()]:
        return ()


def _by_chance(values: Floats, counts: Ints) -> np.ndarray:
    """For each pattern, whether different patients would share it anyway."""
    rows = len(values)
    observed = float(counts @ (counts - 1)) / rows
    expected = rows - 1.0
    for column in values.T:
        if expected < _TWINS_WORTH_COMPARING:
            break
        expected *= np.sum((np.unique(column, return_counts=True)[1] / rows) ** 2)
    pasted_whole = len(counts) > _FEW_PATTERNS and np.gcd.reduce(counts) > 1
    if expected < _TWINS_WORTH_COMPARING or pasted_whole:
        return np.zeros(len(counts), dtype=bool)
    if expected >= _TWINS_IN_A_COARSE_TABLE or observed <= _TOLERATED_EXCESS * expected:
        return np.ones(len(counts), dtype=bool)
    return np.asarray(counts >= max(_SMALLEST_CROWD, np.sqrt(rows)))
