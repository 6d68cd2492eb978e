"""Finds a case-control sample that was matched, which no single prevalence can correct."""

from collections.abc import Iterator
from typing import ClassVar

import attrs
import numpy as np

from diabfw import Audit, Cohort, Finding, Floats, Ints
from diabfw_kit.tables.words import tokens

_CODE = "matched-sample"
_CHANCE = 1e-3


def _chance_of_such_balance(values: Floats, outcome: Ints) -> float:
    """Of the classes' being spread at least so alike over its values, were it no risk factor."""
    known = ~np.isnan(values)
    values, outcome = values[known], outcome[known]
    rarer = np.bincount(outcome, minlength=2).min()
    if rarer < 20:
        return 1.0
    edges = np.unique(
        np.quantile(values, np.linspace(0, 1, min(int(rarer) // 5, 20) + 1), method="lower")
    )
    table = np.bincount(
        2 * np.searchsorted(edges[:-1], values, "left") + outcome, minlength=2 * len(edges)
    ).reshape(-1, 2)
    table = table[table.any(axis=1)]
    if len(table) < 2:
        return 1.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(values)
    # Counts are whole, so they can be no nearer than that to what is expected.
    statistic = float(np.sum(np.maximum((table - expected) ** 2, 0.25) / expected))
    from scipy.special import chdtr

    return float(chdtr(len(table) - 1, statistic))


def _is_matched_age(name: str, values: Floats, outcome: Ints) -> bool:
    """Matching within a few years leaves no exact balance. But age, which always matters, has
    no effect, and each case has a whole number of controls."""
    cases, others = (values[(outcome == label) & ~np.isnan(values)] for label in (1, 0))
    if "age" not in tokens(name) or min(len(cases), len(others)) < 50 or others.std() < 5:
        return False
    controls = len(others) / len(cases)
    is_in_sets = abs(controls - max(1, round(controls))) < 0.05  # A few cases find no match.
    return bool(is_in_sets and abs(cases.mean() - others.mean()) < 0.05 * others.std())


@attrs.frozen
class Matched(Audit):
    """With a `prevalence`, stops at cases and non-cases that are more alike than chance allows."""

    stops_for: ClassVar = (_CODE,)

    def examine(self, cohort: Cohort) -> Iterator[Finding]:
        if cohort.prevalence is None:
            return
        columns = [*zip(cohort.predictors.names, cohort.predictors.values.T, strict=True)]
        chances = {
            name: _chance_of_such_balance(values, cohort.outcome) for name, values in columns
        }
        ages = [name for name, values in columns if _is_matched_age(name, values, cohort.outcome)]
        if ages or min(chances.values()) < _CHANCE / len(columns):
            alike = [name for name, chance in chances.items() if chance < 0.05 or name in ages]
            names = " and ".join(map(repr, alike))
            message = (
                f"Cases and non-cases are more alike in {names} than unmatched ones are, so the "
                "sample seems matched. That removes their effect, and one shift to a prevalence "
                "cannot give true risks. Use an unmatched sample; or remove prevalence, and do "
                "not read the scores as risks."
            )
            yield Finding(_CODE, message, stops=True)
