"""Resamplers that repeat or drop real rows."""

from typing import ClassVar

import attrs
import numpy as np

from diabfw import (
    ANY_INPUT,
    ANY_ROWS,
    Context,
    Floats,
    Ints,
    Resampled,
    Resampler,
    Sample,
    option,
)
from diabfw_kit.weighted import of_rows, present, quantiles
from diabfw_kit.wording import times_as_large


def _picked(train: Sample, rows: Ints) -> Resampled:
    return Resampled(train.features.take(rows), train.outcome[rows], rows)


def by_class_size(outcome: Ints) -> list[Ints]:
    """The rows of the rarer class, then of the commoner."""
    return sorted((np.flatnonzero(outcome == label) for label in (1, 0)), key=len)


@attrs.frozen(slots=False)
class Balancer(Resampler):
    ratio: float = option(
        "The rarer class's size over the commoner's, afterwards.", 1.0, above=0, at_most=1
    )

    def expected_counts(self, counts: Ints) -> Ints:
        return np.maximum(counts, int(self.ratio * counts.max()))

    def rebalanced(self, made: Resampled, weight: Floats | None) -> Resampled:
        """The rows are resampled by their number, and then their weights reach the ratio too."""
        if weight is None:
            return made
        totals = np.bincount(made.outcome, weight)
        factors = np.maximum(totals, self.ratio * totals.max()) / totals
        return attrs.evolve(made, weight=weight * factors[made.outcome])


@attrs.frozen
class Oversample(Balancer):
    """Repeats rows of the rarer class at random."""

    accepts: ClassVar = ANY_INPUT | {"weights"}
    passes_on: ClassVar = ANY_INPUT

    def resample(self, train: Sample, context: Context) -> Resampled:
        rare, _ = by_class_size(train.outcome)
        wanted = self.expected_counts(np.bincount(train.outcome)).min() - len(rare)
        extra = np.random.default_rng(context.seed).choice(rare, wanted)
        rows = np.r_[np.arange(len(train)), extra]
        return self.rebalanced(_picked(train, rows), of_rows(train.weight, rows))

    def describe(self) -> str:
        return (
            "Rows of the rarer class were repeated at random, until it was at least "
            f"{times_as_large(self.ratio)} as the commoner."
        )


@attrs.frozen
class Undersample(Balancer):
    """Drops rows of the commoner class at random."""

    accepts: ClassVar = ANY_INPUT | {"weights"}
    passes_on: ClassVar = ANY_INPUT

    def expected_counts(self, counts: Ints) -> Ints:
        return np.minimum(counts, int(counts.min() / self.ratio))

    def resample(self, train: Sample, context: Context) -> Resampled:
        rare, common = by_class_size(train.outcome)
        wanted = self.expected_counts(np.bincount(train.outcome)).max()
        kept = np.random.default_rng(context.seed).choice(common, wanted, replace=False)
        rows = np.sort(np.r_[rare, kept])
        return self.rebalanced(_picked(train, rows), of_rows(train.weight, rows))

    def describe(self) -> str:
        return (
            "Rows of the commoner class were dropped at random, until the rarer was at least "
            f"{times_as_large(self.ratio)}."
        )


@attrs.frozen
class DropSparseRows(Resampler):
    """Drops training rows with many gaps. Every test row is still scored, as a patient would be.

    Columns that most rows lack do not count, or they would condemn every row.
    """

    max_missing: float = option(
        "The largest share of gaps in a row that stays.", 0.1, at_least=0, below=1
    )

    accepts: ClassVar = ANY_INPUT | ANY_ROWS
    passes_on: ClassVar = ANY_INPUT

    def resample(self, train: Sample, context: Context) -> Resampled:
        gaps = np.isnan(train.features.values)
        counted = gaps[:, np.average(gaps, 0, train.weight) <= 0.5]
        allowed = self.max_missing * counted.shape[1] + 1e-9
        return _picked(train, np.flatnonzero(counted.sum(axis=1) <= allowed))

    def describe(self) -> str:
        return (
            f"Rows that lacked over {100 * self.max_missing:g}% of their values were dropped, not "
            "counting columns that most rows lacked."
        )


@attrs.frozen
class DropOutliers(Resampler):
    """Drops training rows beyond Tukey's fences, one column after another."""

    reach: float = option("Interquartile ranges beyond the quartiles.", 1.5, above=0)
    gaps_as: float | None = option("Judge a gap as this value; otherwise its row stays.", None)

    accepts: ClassVar = ANY_INPUT | ANY_ROWS
    passes_on: ClassVar = ANY_INPUT

    def resample(self, train: Sample, context: Context) -> Resampled:
        rows = np.arange(len(train))
        for column, values in zip(train.features.columns, train.features.values.T, strict=True):
            given = values[rows]
            given = given if self.gaps_as is None else np.nan_to_num(given, nan=self.gaps_as)
            if column.kind == "number" and not np.isnan(given).all():
                known, weight = present(given, of_rows(train.weight, rows))
                low, high = quantiles(known, [0.25, 0.75], weight)
                room = self.reach * (high - low)
                rows = rows[~((given < low - room) | (given > high + room))]
        return _picked(train, rows)

    def describe(self) -> str:
        return f"Rows over {self.reach:g} interquartile ranges beyond a quartile were dropped."
