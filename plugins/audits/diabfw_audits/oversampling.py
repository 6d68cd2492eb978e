"""Finds a table that was oversampled before it was saved. docs/audit.md gives the tests."""

import itertools
from collections.abc import Iterator, Sequence
from typing import ClassVar

import attrs
import numpy as np

from diabfw import Audit, Cohort, Features, Finding, Floats, Ints
from diabfw_audits import neighbours
from diabfw_kit.likeness import MOST_COLUMNS
from diabfw_kit.rows import count_distinct, patterns

_CODE = "oversampled"
_CLASSES = ("non-cases", "cases")
_FEWEST_ROWS = 30
_ROWS_SEARCHED = 2000
_ROWS_ASKED = 300
_NEIGHBOURS = 40
_MANY_VALUES = 12


def _is_fine(values: Floats) -> bool:
    """Whether it is mostly known, and has many values of which none is usual."""
    counts = np.unique_counts(values[~np.isnan(values)]).counts
    is_known = counts.sum() > 0.9 * len(values)
    return bool(is_known and len(counts) >= _MANY_VALUES and counts.max() < len(values) / 2)


def _bends(values: Floats) -> Floats:
    """For some rows, how far the straightest line through two neighbours is from straight."""
    asked = neighbours.spread_out(len(values), _ROWS_ASKED)
    near = neighbours.nearest(values, asked, patterns(values), min(_NEIGHBOURS, len(values) // 2))
    ways = values[near] - values[asked, None]
    ways /= np.linalg.norm(ways, axis=2, keepdims=True).clip(1e-12)
    return np.asarray(1 + np.min(ways @ ways.transpose(0, 2, 1), axis=(1, 2)))


def _between_others(
    features: Features, columns: list[int], by_class: Sequence[Ints]
) -> Iterator[str]:
    """SMOTE puts a row on the line between two of its class. The other class shows chance."""
    if len(columns) < 3:
        return
    # Rows that share a gap would lie on lines by chance, and so would those of a denser class.
    is_whole = np.asarray(~np.isnan(features.values)[:, columns].any(axis=1))
    by_class = [rows[is_whole[rows]] for rows in by_class]
    if (size := min(_ROWS_SEARCHED, *map(len, by_class))) < _FEWEST_ROWS:
        return
    thinned = [rows[:: max(1, len(rows) // (2 * min(map(len, by_class))))] for rows in by_class]
    most = min(_ROWS_SEARCHED, 2 * size)
    chosen = [neighbours.neighbourhood(features, rows, columns, most) for rows in thinned]
    parts = [features.values[rows][:, columns] for rows in chosen]
    # Each class has its own scale: a column that varies far more in one would make lines there.
    bends = [_bends((part - part.mean(axis=0)) / part.std(axis=0).clip(1e-9)) for part in parts]
    for label in (1, 0):
        ours, theirs = bends[label], bends[1 - label]
        straight = min(0.02, float(np.quantile(theirs, 0.05)) / 2)
        share, usual = np.mean(ours < straight), np.mean(theirs < straight)
        if share >= 0.15 + 3 * usual and share * len(ours) >= 12:
            yield (
                f"{share:.0%} of the {_CLASSES[label]} lie on a straight line between two others, "
                f"against {usual:.0%} of the {_CLASSES[1 - label]}"
            )


def _extra_digits(features: Features, by_class: Sequence[Ints]) -> Iterator[str]:
    """Unless they were rounded again, made-up values have digits that no real one has."""
    samples = [features.values[rows[:: 1 + len(rows) // _ROWS_SEARCHED]] for rows in by_class]
    for digits in (0, 1, 2, 3):
        known = [np.sum(~np.isnan(each), axis=0) for each in samples]
        odd = [np.abs(each - each.round(digits)) > 1e-6 for each in samples]
        for label in (1, 0):
            is_mixed = (odd[label].sum(axis=0) >= 0.1 * known[label] + 10) & ~odd[1 - label].any(
                axis=0
            )
            for position in np.flatnonzero(is_mixed & (known[1 - label] >= 2 * _FEWEST_ROWS)):
                made, real = samples[label][odd[label][:, position]], samples[1 - label]
                if count_distinct(made[:, position]) >= 10 and np.nanstd(real[:, position]):
                    share = odd[label][:, position].sum() / known[label][position]
                    yield (
                        f"{features.names[position]!r} has more than {digits} decimals in "
                        f"{share:.0%} of the {_CLASSES[label]}, and in none of the others"
                    )


def _copied(cohort: Cohort, by_class: Sequence[Ints]) -> Iterator[str]:
    shares = []
    for rows in by_class:
        columns = list(range(min(len(cohort.predictors.columns), MOST_COLUMNS)))
        rows = neighbours.neighbourhood(cohort.predictors, rows, columns, 4 * _ROWS_SEARCHED)
        shares.append(1 - count_distinct(patterns(cohort.predictors.values[rows])) / len(rows))
    label = int(np.argmax(shares))
    if shares[label] >= 0.25 and shares[1 - label] <= 0.02:
        yield (
            f"{shares[label]:.0%} of the {_CLASSES[label]} are exact copies of another, against "
            f"{shares[1 - label]:.0%} of the {_CLASSES[1 - label]}"
        )


@attrs.frozen
class Oversampled(Audit):
    """Stops at rows that SMOTE or one of its relatives made up before the file was saved."""

    stops_for: ClassVar = (_CODE,)

    def examine(self, cohort: Cohort) -> Iterator[Finding]:
        features = cohort.predictors
        by_class = [np.flatnonzero(cohort.outcome == label) for label in (0, 1)]
        if min(map(len, by_class)) < _FEWEST_ROWS:
            return
        samples = [features.values[rows[:: 1 + len(rows) // 500]] for rows in by_class]
        numbers = [
            n
            for n in neighbours.innocent_columns(cohort)
            if features.columns[n].kind == "number" and all(_is_fine(s[:, n]) for s in samples)
        ]
        signs = itertools.chain(
            _extra_digits(features, by_class),
            _copied(cohort, by_class),
            _between_others(features, numbers, by_class),
        )
        if evidence := next(signs, ""):
            message = (
                f"The table seems to have been oversampled: {evidence}. Made-up rows would "
                "be tested on the rows that they were made from, and its share of cases is no "
                "population's. Use the original table, and resample in the recipe's steps."
            )
            yield Finding(_CODE, message, stops=True)
