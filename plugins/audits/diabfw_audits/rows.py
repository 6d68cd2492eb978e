"""Audits of the rows as a whole."""

import itertools
import math
from collections.abc import Iterator

import attrs
import numpy as np

from diabfw import Audit, Cohort, Finding
from diabfw_kit.rows import count_distinct, patterns
from diabfw_kit.sample_size import for_an_outcome, for_follow_up


@attrs.frozen
class Conflicts(Audit):
    """Reports rows with the same predictors and different outcomes."""

    def examine(self, cohort: Cohort) -> Iterator[Finding]:
        # Twins that arise by chance have no reason to agree, and are not in one group.
        _, group, sizes = np.unique(cohort.groups, return_inverse=True, return_counts=True)
        shared = np.flatnonzero(sizes[group] > 1)
        if not len(shared):
            return
        pattern = patterns(np.column_stack([cohort.predictors.values[shared], group[shared]]))
        cases, rows = np.bincount(pattern, cohort.outcome[shared]), np.bincount(pattern)
        if (mixed := (cases > 0) & (cases < rows)).any():
            example = cohort.rows[shared[pattern == mixed.argmax()]][:4]
            yield Finding(
                "conflicting-labels",
                f"{rows[mixed].sum():,} rows have the same predictors as a row with the other "
                "outcome. If they are one patient, correct the label; `diabfw check` shows where.",
                private=f"See data rows {', '.join(str(row + 1) for row in example)}.",
            )


@attrs.frozen
class SampleSize(Audit):
    """Reports too few cases for the predictors, by Riley's criteria."""

    def examine(self, cohort: Cohort) -> Iterator[Finding]:
        share, patients = float(cohort.outcome.mean()), count_distinct(cohort.groups)
        if cohort.follow_up:  # Cases after the horizon teach a model little.
            share = float(cohort.follow_up.outcome.mean())
        if not 0 < share < 1:
            return
        values = cohort.predictors.values
        varies = np.fmin.reduce(values) < np.fmax.reduce(values)
        columns = itertools.compress(cohort.predictors.columns, varies)
        parameters = sum(max(1, len(column.levels) - 1) for column in columns) or 1
        needed = (for_follow_up if cohort.follow_up else for_an_outcome)(parameters, share).rows
        found = count_distinct(cohort.groups[(cohort.follow_up or cohort).outcome == 1])
        cases = "cases by the horizon" if cohort.follow_up else "cases"
        if patients < needed:
            yield Finding(
                "too-few-cases",
                f"For {parameters:,} parameters, Riley's criteria ask for {needed:,} patients "
                f"with {math.ceil(needed * share):,} {cases}, if the model explains 15% of what it "
                f"could. The table has {patients:,} with {found:,} "
                f"{cases}. Use fewer predictors, or expect overfitting.",
            )


@attrs.frozen
class Balanced(Audit):
    """Reports exactly balanced classes, where the recipe gives no prevalence."""

    def examine(self, cohort: Cohort) -> Iterator[Finding]:
        if cohort.outcome.mean() == 0.5 and cohort.prevalence is None and cohort.weight is None:
            yield Finding(
                "balanced-classes",
                "Exactly half of the rows are cases, so the table was probably sampled by "
                "outcome, and its risks are too high. Give the population's rate as prevalence "
                "under [data].",
            )
