"""Telling rows apart, and linking them into groups."""

from collections.abc import Iterator, Mapping

import numpy as np

from diabfw import Floats, Ints

_ROWS_IN_CACHE = 4096


def row_hashes(values: Floats) -> Ints:
    blocks = np.array_split(values, 1 + len(values) // _ROWS_IN_CACHE)
    return np.concatenate([_hash_block(block) for block in blocks])


def _hash_block(values: Floats) -> Ints:
    hashed = np.zeros(len(values), dtype=np.uint64)
    columns = np.add(values.T, 0.0, dtype=np.float64, order="C")  # So that -0.0 equals 0.0.
    for column in np.fmin(columns, np.inf, out=columns).view(np.uint64):
        hashed ^= column  # The mixing is SplitMix64's.
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            hashed ^= hashed >> np.uint64(shift)
            hashed *= np.uint64(factor)
        hashed ^= hashed >> np.uint64(31)
    return hashed


def patterns(values: Floats) -> Ints:
    """A number for each distinct row, counted in order of first appearance."""
    hashes = row_hashes(values)
    if count_distinct(hashes) == len(hashes):
        return np.arange(len(hashes))
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def join_groups(first: Ints, second: Ints) -> Ints:
    """Groups in which rows are together if either labelling links them, directly or not."""
    first, second = (np.unique(labels, return_inverse=True)[1] for labels in (first, second))
    if first.max() + 1 == len(first):
        return second
    nodes = int(first.max() + second.max()) + 2
    return linked_sets(nodes, first, first.max() + 1 + second)[first]


def linked_sets(count: int, first: Ints, second: Ints) -> Ints:
    """A number for each of so many things, the same for those that these pairs link."""
    from scipy.sparse import coo_array, csgraph

    edges = coo_array((np.ones(len(first)), (first, second)), (count, count))
    return np.asarray(csgraph.connected_components(edges, directed=False)[1])


def count_distinct(values: Ints | Floats) -> int:
    # Asking for counts makes NumPy sort. Its hashing is 20 times slower on a million patients.
    return len(np.unique_counts(values).counts)


def rank_scale(values: Floats) -> tuple[Floats, Floats]:
    """Each value's place in its column, from 0 to 1, and the share that ties with it."""
    middle, tied = np.full((2, *values.shape[::-1]), np.nan, np.float32)
    for column, place, share in zip(values.T, middle, tied, strict=True):
        known = ~np.isnan(column)
        _, level, counts = np.unique(column[known], return_inverse=True, return_counts=True)
        share[known] = counts[level] / max(known.sum(), 1)
        place[known] = (counts.cumsum() - counts / 2)[level] / max(known.sum(), 1)
    return middle.T, tied.T


def akin_pairs(columns: Mapping[str, Floats]) -> Iterator[tuple[str, str]]:
    """Pairs of varied columns that might be one thing at two times, the lower first.

    Each is tried only with the next few by size, so that a wide table stays cheap.
    """
    heads = {name: values[~np.isnan(values)][:500] for name, values in columns.items()}
    means = {name: head.mean() for name, head in heads.items() if count_distinct(head) >= 10}
    ordered = sorted(means, key=means.__getitem__)
    for at, lower in enumerate(ordered):
        yield from ((lower, higher) for higher in ordered[at + 1 : at + 4])
