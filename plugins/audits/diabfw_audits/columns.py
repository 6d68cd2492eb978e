"""Audits of single columns, which need no outcome."""

from collections.abc import Iterator
from typing import ClassVar

import attrs
import numpy as np

from diabfw import Audit, Cohort, Finding, Floats
from diabfw_kit.tables.codes import has_stray_zeros, stray_codes, stray_values, without
from diabfw_kit.tables.scales import two_scales

_MOST_ROWS_READ = 100_000
_NEARLY_EMPTY = 0.9


def _numbers(cohort: Cohort) -> Iterator[tuple[str, Floats, int]]:
    """Each numeric column's name, its values in order, and how many rows each stands for."""
    stride = 1 + len(cohort) // _MOST_ROWS_READ
    sample = np.asfortranarray(cohort.predictors.values[::stride])
    for column, values in zip(cohort.predictors.columns, sample.T, strict=True):
        if column.kind == "number":
            yield column.name, np.sort(values[~np.isnan(values)]), stride


@attrs.frozen
class MissingCodes(Audit):
    """Reports codes such as 9999, and zeros, that look like missing values."""

    def examine(self, cohort: Cohort) -> Iterator[Finding]:
        for name, ordered, _ in _numbers(cohort):
            codes = stray_codes(ordered)
            rest = without(ordered, codes)
            for code, values in (
                ("missing-codes", codes),
                ("stray-zeros", [0.0] * has_stray_zeros(rest)),
            ):
                if values:
                    count = int(np.isin(cohort.predictors[name], values).sum())
                    others = without(rest, values)
                    message, private = stray_values(name, values, count)
                    private += f" The others run from {others[0]:.4g} to {others[-1]:.4g}."
                    held = tuple(map(float, values))
                    yield Finding(code, message, name, held, private=private.strip())


@attrs.frozen
class MixedUnits(Audit):
    """Reports a column whose values fall into two clusters, one a multiple of the other."""

    def examine(self, cohort: Cohort) -> Iterator[Finding]:
        for name, ordered, stride in _numbers(cohort):
            if sides := two_scales(without(ordered, stray_codes(ordered)), 2.3):
                low, high = (
                    f"{'about ' * (stride > 1)}{count * stride:,} values near {median:.3g}"
                    for count, median in sides
                )
                message = (
                    f"{name!r} seems to mix two units: {low}, and {high}, "
                    f"{sides[1][1] / sides[0][1]:.3g} times as large. Unless those are two kinds "
                    "of patient, convert one in the file, or with a formula."
                )
                yield Finding("mixed-units", message, name)


@attrs.frozen
class Uninformative(Audit):
    """Reports constant and nearly empty columns, and stops where every column is constant."""

    stops_for: ClassVar = ("nothing-varies",)

    def examine(self, cohort: Cohort) -> Iterator[Finding]:
        # Only a column that looks so in a sample is read in full.
        sample = cohort.predictors.values[:: 1 + len(cohort) // _MOST_ROWS_READ]
        is_dull = np.fmin.reduce(sample) == np.fmax.reduce(sample)
        is_dull |= np.isnan(sample).mean(axis=0) > _NEARLY_EMPTY / 2
        suspects = cohort.predictors.select(np.flatnonzero(is_dull).tolist())
        gaps = np.isnan(suspects.values).sum(axis=0)
        constant = np.fmin.reduce(suspects.values) == np.fmax.reduce(suspects.values)
        if is_dull.all() and constant.all():
            message = "Every predictor has one value in all rows, so there is nothing to learn."
            yield Finding("nothing-varies", message, stops=True)
        for position, name in enumerate(suspects.names):
            if gaps[position] >= _NEARLY_EMPTY * len(cohort):
                present = f"{len(cohort) - gaps[position]:,} of {len(cohort):,}"
                yield Finding(
                    "nearly-empty", f"{name!r} has a value in only {present} rows; drop it.", name
                )
            elif constant[position]:
                yield Finding(
                    "constant", f"{name!r} has the same value wherever it has one; drop it.", name
                )
