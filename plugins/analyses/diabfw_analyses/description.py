"""The cohort by outcome: summaries, distributions and correlations. No table holds a row."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from diabfw import Analysis, Cohort, Column, Floats, Ints, RunView
from diabfw_kit.frames import SMALLEST_CELL, Tables, sample_of, tables

_MOST_LEVELS = 8
_BINS = 16
_ROWS_CORRELATED = 50_000
_MOST_CORRELATED = 200

Rows = Iterator[dict[str, Any]]


def named_levels(column: Column, values: Floats) -> dict[str, list[int]]:
    """The commonest levels, each with its code, and the rest as one."""
    if column.kind == "binary":
        return {"yes": [1]}
    counts = np.bincount(values[~np.isnan(values)].astype(int), minlength=len(column.levels))
    common = [
        c
        for c in np.argsort(-counts, kind="stable")[:_MOST_LEVELS].tolist()
        if counts[c] >= SMALLEST_CELL
    ]
    rest = [code for code in np.flatnonzero(counts).tolist() if code not in common]
    return {column.levels[code]: [code] for code in sorted(common)} | (
        {"(other)": rest} if rest else {}
    )


def _characteristics(column: Column, values: Floats, outcome: Ints) -> Rows:
    classes = {"non-cases": values[outcome == 0], "cases": values[outcome == 1]}
    levels = {"": []} if column.kind == "number" else named_levels(column, values)
    for level, codes in levels.items():
        for group, given in classes.items():
            present = given[~np.isnan(given)]
            row: dict[str, Any] = {
                "variable": column.name,
                "unit": column.unit,
                "level": level,
                "group": group,
            }
            row |= {"rows": len(given), "missing": len(given) - len(present)}
            row |= dict.fromkeys(("count", "mean", "sd", "q1", "median", "q3"))
            if codes:
                row["count"] = int(np.isin(present, codes).sum())
            elif len(present) >= SMALLEST_CELL:
                row |= dict(
                    zip(
                        ("q1", "median", "q3"), np.quantile(present, [0.25, 0.5, 0.75]), strict=True
                    )
                )
                row |= {"mean": present.mean(), "sd": present.std(ddof=1)}
            yield row


def _distribution(column: Column, values: Floats, outcome: Ints) -> Rows:
    known = ~np.isnan(values)
    if column.kind != "number" or known.sum() < 4 * SMALLEST_CELL:
        return
    # The outer bins take in the extremes, which could identify somebody.
    tail = max(0.01, SMALLEST_CELL / known.sum())
    low, high = np.quantile(values[known], [tail, 1 - tail])
    if high > low:
        whole = not (values[known][:1000] % 1).any()
        width = np.ceil((high - low + 1) / _BINS) if whole else (high - low) / _BINS
        edges = (
            np.arange(np.floor(low) - 0.5, high + width, width)
            if whole
            else np.linspace(low, high, _BINS + 1)
        )
        others, cases = (
            np.histogram(values[known & (outcome == c)].clip(low, high), edges)[0] for c in (0, 1)
        )
        for start, end, other, case in zip(edges, edges[1:], others, cases, strict=False):
            yield {
                "variable": column.name,
                "from": start,
                "to": end,
                "non_cases": other,
                "cases": case,
            }


def _correlations(cohort: Cohort, seed: int) -> Rows:
    """Pearson's, over the rows that have both values, for the variables nearest the outcome."""
    rows = sample_of(np.arange(len(cohort)), _ROWS_CORRELATED, seed)
    ordered = cohort.predictors.take(rows).select(
        n for n, c in enumerate(cohort.predictors.columns) if len(c.levels) <= 2
    )
    names = [f"{c.name}={c.levels[-1]}" if c.levels else c.name for c in ordered.columns] + [
        "(outcome)"
    ]
    values = np.column_stack([ordered.values, cohort.outcome[rows]])
    with np.errstate(invalid="ignore", divide="ignore"):
        nearness = np.nan_to_num(np.abs(_pairwise(values, values[:, -1:])[:, 0]))
        kept = np.sort(np.argsort(-nearness, kind="stable")[: _MOST_CORRELATED + 1])
        matrix = _pairwise(values[:, kept], values[:, kept])
    for first, row in zip(kept, matrix, strict=True):
        yield from (
            {"first": names[first], "second": names[second], "r": r}
            for second, r in zip(kept, row, strict=True)
        )


def _pairwise(left: Floats, right: Floats) -> Floats:
    has_a, has_b = (1.0 - np.isnan(side) for side in (left, right))
    a, b = (
        np.nan_to_num(s - np.nansum(s, axis=0) / has.sum(axis=0))
        for s, has in ((left, has_a), (right, has_b))
    )
    count, sum_a, sum_b = has_a.T @ has_b, a.T @ has_b, has_a.T @ b
    spread = (count * ((a * a).T @ has_b) - sum_a**2) * (count * (has_a.T @ (b * b)) - sum_b**2)
    return np.where(
        (count >= SMALLEST_CELL) & (spread > 0),
        (count * (a.T @ b) - sum_a * sum_b) / np.sqrt(spread),
        np.nan,
    )


@attrs.frozen
class Description(Analysis):
    """Characteristics and distributions by outcome, and the correlations between variables."""

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        cohort = run.as_read
        characteristics: list[dict[str, Any]] = []
        distributions: list[dict[str, Any]] = []
        for position, column in enumerate(cohort.predictors.columns):
            values = np.ascontiguousarray(cohort.predictors.values[:, position])
            characteristics += _characteristics(column, values, cohort.outcome)
            distributions += _distribution(column, values, cohort.outcome)
        correlations = _correlations(cohort, run.seed)
        return tables(
            characteristics=characteristics, distributions=distributions, correlations=correlations
        )
