"""Finds rows with identical predictors, and decides whether they are copies of one patient.

The outcome plays no part here, so a test row's label cannot change the training rows.
"""

import attrs
import numpy as np

from diabfw.contracts.data import Cohort, Finding, Floats, Ints

# A row's twins are the other rows with the same predictors. docs/leaks.md explains the rule.
_TWINS_IN_A_COARSE_TABLE = 5
_TWINS_WORTH_COMPARING = 0.1
_TOLERATED_EXCESS = 1.25
_FEW_PATTERNS = 16
_SMALLEST_CROWD = 20
_ROWS_IN_CACHE = 4096


def row_hashes(values: Floats) -> Ints:
    blocks = np.array_split(values, 1 + len(values) // _ROWS_IN_CACHE)
    return np.concatenate([_hash_block(block) for block in blocks])


def _hash_block(values: Floats) -> Ints:
    hashed = np.zeros(len(values), dtype=np.uint64)
    for column in values.T:
        # Adding zero makes -0.0 equal 0.0. The mixing is SplitMix64's.
        hashed ^= (
            np.where(np.isnan(column), np.inf, column + 0.0).astype(np.float64).view(np.uint64)
        )
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            hashed ^= hashed >> np.uint64(shift)
            hashed *= np.uint64(factor)
        hashed ^= hashed >> np.uint64(31)
    return hashed


def patterns(values: Floats) -> Ints:
    """A number for each distinct row, counted in order of first appearance."""
    _, first, inverse = np.unique(row_hashes(values), return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def group_repeats(cohort: Cohort) -> Cohort:
    """Join the groups of rows that are copies of each other."""
    pattern = patterns(cohort.predictors.values)
    counts = np.bincount(pattern)
    repeated = len(cohort) - len(counts)
    if not repeated:
        return cohort
    is_copy = ~_by_chance(cohort.predictors.values, counts)[pattern] & (counts[pattern] > 1)
    copies = int(is_copy.sum()) - len(np.unique(pattern[is_copy]))
    if copies:
        message = f"{copies:,} rows repeat the predictors of another; such rows are never split"
        links = np.where(is_copy, pattern, len(counts) + np.arange(len(cohort)))
        cohort = attrs.evolve(cohort, groups=join_groups(cohort.groups, links))
        cohort = cohort.noting(Finding("repeated-rows", f"{message} between training and test."))
    if copies < repeated:
        message = (
            f"{repeated - copies:,} rows repeat the predictors of another, but the table is coarse "
            "enough for that to be chance; they count as different patients."
        )
        cohort = cohort.noting(Finding("repeats-by-chance", message))
    return cohort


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


def join_groups(first: Ints, second: Ints) -> Ints:
    """Groups in which rows are together if either labelling links them, directly or not."""
    first, second = (np.unique(labels, return_inverse=True)[1] for labels in (first, second))
    if first.max() + 1 == len(first):
        return second
    from scipy.sparse import coo_array, csgraph

    nodes = int(first.max() + second.max()) + 2
    edges = coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (nodes, nodes))
    joined: Ints = csgraph.connected_components(edges, directed=False)[1][first]
    return joined
