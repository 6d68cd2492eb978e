"""The cohort by outcome: summaries, distributions and correlations. No table holds a row."""

import itertools
from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import ANY_ROWS, Analysis, Bools, Cohort, Floats, Ints, RunView
from diabfw_analyses.characteristics import Rows, characteristics_of, groups_of, share_of_cases
from diabfw_kit.frames import SMALLEST_CELL, Tables, sample_of, tables
from diabfw_kit.gate.cohort import Gate, gate_of
from diabfw_kit.gate.summaries import (
    FEWEST_FOR_A_MEAN,
    FEWEST_FOR_QUARTILES,
    round_step,
    wide_enough,
)

_BINS = 16
_ROWS_CORRELATED = 50_000
_MOST_CORRELATED = 200


def _edges(values: Floats, gate: Gate) -> Floats:
    """Round ones. The outer bins take in the extremes, which could identify somebody."""
    known = values[~np.isnan(values)]
    (least, most), (low, high) = gate.people.inner_range(values), np.quantile(known, [0.01, 0.99])
    if (span := min(most, high) - (low := max(least, low))) <= 0:
        return np.empty(0)
    step = max(round_step(span / _BINS), 1.0 * (not (known[:1000] % 1).any()))
    return (step * np.arange(np.floor(low / step), np.floor((low + span) / step) + 2)).round(12)


def _distribution(name: str, values: Floats, outcome: Ints, weight: Floats, gate: Gate) -> Rows:
    known = ~np.isnan(values) & (weight > 0)
    if gate.people.count(known) < FEWEST_FOR_QUARTILES or not len(edges := _edges(values, gate)):
        return
    filled = np.where(known, values, edges[len(edges) // 2])
    place = np.searchsorted(edges[1:-1], filled, "right").astype(np.int8)
    for label, group in enumerate(("non-cases", "cases")):
        # A few gaps go into a middle bin, or the shares would give their number.
        own = (weight > 0) & (outcome == label)
        rows = np.flatnonzero(own & known if gate.people.are_enough(own & ~known) else own)
        rows = rows[np.argsort(place[rows], kind="stable")]
        starts = np.searchsorted(place[rows], np.arange(len(edges)))
        yield from (
            {"variable": name, "group": group, "from": edges[a], "to": edges[b]}
            | {"share": round(weight[rows[starts[a] : starts[b]]].sum() / total, 2)}
            for total in [weight[rows].sum()]
            for a, b in itertools.pairwise(_kept_edges(rows, starts, gate))
        )


def _kept_edges(rows: Ints, starts: Ints, gate: Gate) -> list[int]:
    return wide_enough(
        len(starts) - 1, lambda a, b: gate.people.are_enough(rows[starts[a] : starts[b]])
    )


def _with_small_cells(values: Floats) -> Bools:
    """For each pair of columns with two values, whether their table has a small count."""
    low, high = values == np.fmin.reduce(values), values == np.fmax.reduce(values)
    has_two = (low | high | np.isnan(values)).all(axis=0)
    sides = [1.0 * side[:, has_two] for side in (low, high)]
    counts = np.array([a.T @ b for a in sides for b in sides])
    found = np.zeros((len(has_two),) * 2, dtype=bool)
    found[np.ix_(has_two, has_two)] = ((counts > 0) & (counts < SMALLEST_CELL)).any(axis=0)
    return found


def _correlations(cohort: Cohort, chosen: dict[int, bool], weight: Floats, seed: int) -> Rows:
    """Pearson's, over the rows that have both values, for the variables nearest the outcome.

    `chosen` has their positions, each with whether its correlation with the outcome is withheld.
    """
    rows = sample_of(np.flatnonzero(weight), _ROWS_CORRELATED, seed)
    ordered = cohort.predictors.take(rows).select(chosen)
    names = [f"{c.name}={c.levels[-1]}" if c.levels else c.name for c in ordered.columns]
    names.append("(outcome)")
    values = np.column_stack([ordered.values, cohort.outcome[rows]])
    with np.errstate(invalid="ignore", divide="ignore"):
        nearness = np.nan_to_num(np.abs(_pairwise(values, values[:, -1:], weight[rows])[:, 0]))
        nearness[-1] = np.inf
        kept = np.sort(np.argsort(-nearness, kind="stable")[: _MOST_CORRELATED + 1])
        matrix = _pairwise(values[:, kept], values[:, kept], weight[rows])
    hidden = np.array([*chosen.values(), False])[kept]
    matrix[-1, hidden] = matrix[hidden, -1] = matrix[_with_small_cells(values[:, kept])] = np.nan
    for first, row in zip(kept, matrix, strict=True):
        yield from (
            {"first": names[first], "second": names[second], "r": r}
            for second, r in zip(kept, row, strict=True)
        )


def _pairwise(left: Floats, right: Floats, weight: Floats) -> Floats:
    has_a, has_b = (1.0 - np.isnan(side) for side in (left, right))
    a, b = (
        np.nan_to_num(s - np.nansum(s, axis=0) / has.sum(axis=0))
        for s, has in ((left, has_a), (right, has_b))
    )
    rows, squares = has_a.T @ has_b, weight[:, None] * a * a
    a, has_a = weight[:, None] * a, weight[:, None] * has_a
    count, sum_a, sum_b = has_a.T @ has_b, a.T @ has_b, has_a.T @ b
    spread = (count * (squares.T @ has_b) - sum_a**2) * (count * (has_a.T @ (b * b)) - sum_b**2)
    found = (count * (a.T @ b) - sum_a * sum_b) / np.sqrt(spread)
    return np.asarray(np.where((rows >= FEWEST_FOR_A_MEAN) & (spread > 0), found, np.nan))


@attrs.frozen
class Description(Analysis):
    """Characteristics and distributions by outcome, and the correlations between variables."""

    accepts: ClassVar = ANY_ROWS

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        cohort, gate = run.as_read, gate_of(run)
        groups, correlated = groups_of(cohort, gate), {}
        weight = np.ones(len(cohort)) if cohort.outcome_weight is None else cohort.outcome_weight
        weight = weight / weight.mean()
        characteristics: list[dict[str, Any]] = []
        distributions: list[dict[str, Any]] = []
        for position, column in enumerate(cohort.predictors.columns):
            values = np.ascontiguousarray(cohort.predictors.values[:, position])
            cells = gate.cells_of(column, values)
            characteristics += characteristics_of(column, values, cells, groups, gate)
            if column.name in gate.withheld:
                continue
            if not cells.are_answers:
                distributions += _distribution(column.name, values, cohort.outcome, weight, gate)
            if len(column.levels) <= 2 and not gate.people.one_dominates(values):
                correlated[position] = cells.gap == 2 and cells.has_small_answers
        correlations = _correlations(cohort, correlated, weight, run.seed)
        return tables(
            characteristics=characteristics,
            distributions=distributions,
            correlations=correlations,
            share_of_cases=share_of_cases(cohort),
        )
