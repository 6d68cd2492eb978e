"""Finds predictors that give the outcome away. docs/audit.md explains each limit."""

import math
from collections.abc import Iterator

import attrs
import numpy as np

from diabfw import Audit, Bools, Cohort, Column, Finding, Floats, Ints
from diabfw_kit.gaps import telling_gaps
from diabfw_kit.normal import Z_95

_SCREENED_OF_EACH_CLASS = 20_000
_FEWEST_ROWS = 15
_FEW_VALUES = 20
_NEARLY_PERFECT_AUC = 0.985


def _count(rows: Bools) -> int:
    return int(np.count_nonzero(rows))


def upper_bound(count: float, total: float) -> float:
    """Of a share, by Wilson's 95% interval."""
    margin = Z_95 * math.sqrt(count * (1 - count / total) + Z_95**2 / 4)
    return (count + Z_95**2 / 2 + margin) / (total + Z_95**2)


def _marks(inside: Bools, label: Bools, *, coverage: float, ratio: float) -> bool:
    """Whether these rows hold a good part of the class, and next to nobody else."""
    hits, strays = _count(inside & label), _count(inside & ~label)
    size, others = _count(label), _count(~label)
    if hits < max(_FEWEST_ROWS, coverage * size) or strays > 0.05 * (hits + strays) or not others:
        return False
    return hits / size >= ratio * max(strays / others, upper_bound(strays, others) / 5)


def _tally(inside: Bools, outcome: Bools, noun: str = "cases") -> str:
    return (
        f"{_count(inside & outcome):,} of {_count(outcome):,} {noun}, and "
        f"{_count(inside & ~outcome):,} of {_count(~outcome):,} other rows"
    )


def by_being_missing(values: Floats, outcome: Bools, noun: str) -> str | None:
    missing = np.isnan(values)
    cases, others = _count(outcome), _count(~outcome)
    if min(cases, others) < _FEWEST_ROWS or not missing.any():
        return None
    for verb, inside in (("recorded", ~missing), ("missing", missing)):
        hits, strays = _count(inside & outcome), _count(inside & ~outcome)
        sorts = 1 - upper_bound(cases - hits, cases) - upper_bound(strays, others) >= 0.6
        expected = cases * strays / others
        never = expected >= 20 and hits <= 0.01 * expected
        if sorts or never or _marks(inside, outcome, coverage=0.05, ratio=20):
            return f"it is {verb} for {_tally(inside, outcome, noun)}"
    return None


def _by_one_value(column: Column, values: Floats, outcome: Bools) -> str | None:
    distinct, counts = np.unique(values, return_counts=True)
    is_common = counts >= 0.05 * _count(outcome)
    if column.kind == "number" and len(distinct) > _FEW_VALUES:
        is_common[1:-1] = False  # A code such as 999 or -1 is at an end.
    cells = [("", value) for value in distinct[is_common]]
    if 2 * counts.max() > len(values):  # Such as a dose, which is 0 for everyone untreated.
        cells.append(("not ", distinct[counts.argmax()]))
    for negation, value in cells:
        inside = (values == value) != bool(negation)
        if _marks(inside, outcome, coverage=0.1, ratio=50):
            shown = repr(column.levels[int(value)]) if column.levels else f"{value:g}"
            return f"it is {negation}{shown} for {_tally(inside, outcome)}"
    return None


def _held_out_rates(codes: Ints, outcome: Bools) -> Floats:
    """Each row's level's share of cases, among the other half of the rows."""
    half, rates = np.random.default_rng(0).random(len(codes)) < 0.5, np.empty(len(codes))
    for side in (half, ~half):
        seen, cases = (np.bincount(codes[side], w, codes.max() + 1) for w in (None, outcome[side]))
        rates[~side] = ((cases + outcome.mean()) / (seen + 1))[codes[~side]]
    return rates


def _by_order(column: Column, values: Floats, outcome: Bools) -> str | None:
    if column.kind == "category":
        values = _held_out_rates(values.astype(int), outcome)
    for sign in (1,) if column.kind == "category" else (1, -1):
        cases, others = np.sort(sign * values[outcome]), np.sort(sign * values[~outcome])
        ranks = np.searchsorted(others, cases, "left") + np.searchsorted(others, cases, "right")
        auc = ranks.mean() / 2 / len(others)
        if auc >= _NEARLY_PERFECT_AUC:
            return f"alone, it has an AUC of {auc:.3f}"
        cut = cases[len(cases) // 2]
        if _marks(sign * values >= cut, outcome, coverage=0.5, ratio=100):
            side = "over" if sign > 0 else "under"
            where = "one of a few levels" if column.levels else f"{sign * cut:g} or {side}"
            return f"it is {where} for {_tally(sign * values >= cut, outcome)}"
    return None


def by_value(column: Column, values: Floats, outcome: Bools) -> str | None:
    known = ~np.isnan(values)
    values, outcome = values[known], outcome[known]
    if min(_count(outcome), _count(~outcome)) < _FEWEST_ROWS:
        return None
    return _by_one_value(column, values, outcome) or _by_order(column, values, outcome)


@attrs.frozen
class Giveaway(Audit):
    """Stops at a predictor that gives the outcome away, by its value or by being missing."""

    def examine(self, cohort: Cohort) -> Iterator[Finding]:
        # A large table is screened on a sample of each class, and only suspects are read in full.
        by_class = [np.flatnonzero(cohort.outcome == label) for label in (0, 1)]
        sample = np.sort(
            np.concatenate([rows[:: 1 + len(rows) // _SCREENED_OF_EACH_CLASS] for rows in by_class])
        )
        telling = telling_gaps(cohort.predictors, cohort.outcome, cohort.groups)
        for position, column in enumerate(cohort.predictors.columns):
            found = self._judge(cohort, position, column, sample)
            if found and len(sample) < len(cohort):
                found = self._judge(cohort, position, column, np.arange(len(cohort)))
            if found:
                message = f"{column.name!r} gives the outcome away: {found[1]}."
                yield Finding(found[0], message, column.name, stops=True)
            elif position in telling:
                tally = _tally(np.isnan(cohort.predictors.values[:, position]), cohort.outcome == 1)
                message = (
                    f"{column.name!r} is blank for {tally}. A new patient may skip it for another "
                    "reason, so the built-in steps learn nothing from such blanks. Drop it if "
                    "the diagnosis decided who was asked."
                )
                yield Finding("telling-blanks", message, column.name)

    def _judge(
        self, cohort: Cohort, position: int, column: Column, rows: Ints
    ) -> tuple[str, str] | None:
        values, outcome = cohort.predictors.values[rows, position], cohort.outcome[rows] == 1
        if evidence := by_value(column, values, outcome):
            return "giveaway-value", evidence
        # A question that the diagnosed skip is a leak even where a blood test also makes a case.
        parts = {f"rows where {text}": part[rows] == 1 for text, part in cohort.parts.items()}
        for noun, label in {"cases": outcome, **parts}.items():
            if evidence := by_being_missing(values, label, noun):
                return "giveaway-missing", evidence
        return None
