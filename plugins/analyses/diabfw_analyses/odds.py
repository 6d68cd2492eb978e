"""Odds ratios from unpenalised logistic regression on all rows, as papers tabulate them."""

import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from diabfw import Analysis, Column, Floats, Ints, RunView, option
from diabfw_analyses.description import named_levels
from diabfw_kit.frames import Tables, sample_by_class, tables
from diabfw_kit.logistic import fit_logistic
from diabfw_kit.normal import Z_95

_WIDEST_ERROR = 5.0  # On the log scale; beyond it, the classes are as good as separated.

OddsRatio = dict[str, float | None]


def _terms(column: Column, values: Floats) -> tuple[list[str], Floats]:
    """What each odds ratio of a variable is per, and its columns, with NaN where it is missing."""
    known = ~np.isnan(values)
    if not known.any() or not np.ptp(values[known]):
        return [], np.empty((len(values), 0))
    if column.kind == "number":
        step = 10.0 ** math.floor(math.log10(values[known].std()) + 0.3)
        return [f"per {step:g} {column.unit}".strip()], values[:, None] / step
    indicators = {
        name: np.where(known, np.isin(values, codes), np.nan)
        for name, codes in named_levels(column, values).items()
    }
    reference = (
        "no"
        if column.kind == "binary"
        else max(indicators, key=lambda name: np.nansum(indicators[name]))
    )
    compared = [name for name in indicators if name != reference]
    columns = np.array([indicators[name] for name in compared]).reshape(-1, len(values)).T
    return [f"{name} against {reference}" for name in compared], columns


def odds_ratios(values: Floats, outcome: Ints, groups: Ints) -> list[OddsRatio]:
    """Wald's intervals; where rows share groups, from the cluster sandwich."""
    nothing: OddsRatio = dict.fromkeys(("odds_ratio", "low", "high", "p"))
    if len(np.unique(outcome)) < 2:
        return [nothing] * values.shape[1]
    # The faint ridge lets the other terms be estimated beside one that separates or repeats.
    fitted = fit_logistic(values, outcome, ridge=1e-6)
    errors = modelled = np.sqrt(np.abs(np.diag(np.linalg.inv(fitted.information))))[1:]
    clusters = np.unique(groups, return_inverse=True)[1]
    if 1 < (count := clusters.max() + 1) < len(groups):
        pulls = [np.bincount(clusters, each) for each in fitted.influences(values, outcome).T[1:]]
        errors = np.sqrt(np.sum(np.square(pulls), axis=1) * count / (count - 1))
    return [
        {
            "odds_ratio": math.exp(slope),
            "low": math.exp(slope - Z_95 * error),
            "high": math.exp(slope + Z_95 * error),
            "p": math.erfc(abs(slope) / error / math.sqrt(2)),
        }
        if 0 < error < _WIDEST_ERROR and plain < _WIDEST_ERROR and abs(slope) < 50
        else nothing
        for slope, error, plain in zip(fitted.slopes, errors, modelled, strict=True)
    ]


@attrs.frozen
class OddsRatios(Analysis):
    """Each variable alone, on the rows that have it; then together, with gaps filled by medians."""

    rows: int = option(
        "The most rows to use; the rarer class is sampled last.", 50_000, at_least=100
    )
    terms: int = option(
        "The most terms in the joint model, smallest p-values first.", 60, at_least=1
    )

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        cohort = run.as_read
        rows = sample_by_class(np.arange(len(cohort)), cohort.outcome, self.rows, run.seed)
        outcome, groups = cohort.outcome[rows], cohort.groups[rows]
        found: list[dict[str, Any]] = []
        variables = []
        for position, column in enumerate(cohort.predictors.columns):
            labels, values = _terms(column, cohort.predictors.values[rows, position])
            if labels:
                known = ~np.isnan(values[:, 0])
                alone = odds_ratios(values[known], outcome[known], groups[known])
                shared = {"variable": column.name, "model": "univariate", "rows": int(known.sum())}
                found += [
                    {**shared, "term": label, **each}
                    for label, each in zip(labels, alone, strict=True)
                ]
                if p_values := [p for each in alone if (p := each["p"]) is not None]:
                    filled = np.where(known[:, None], values, np.median(values[known], axis=0))
                    variables.append((min(p_values), column.name, labels, filled))

        variables.sort(key=lambda variable: variable[0])
        chosen = variables[
            : np.searchsorted(np.cumsum([len(v[2]) for v in variables]), self.terms, "right")
        ]
        if chosen:
            together = iter(odds_ratios(np.hstack([v[3] for v in chosen]), outcome, groups))
            found += [
                {
                    "variable": name,
                    "model": "multivariate",
                    "rows": len(rows),
                    "term": label,
                    **next(together),
                }
                for _, name, labels, _ in chosen
                for label in labels
            ]
        return tables(odds_ratios=found)
