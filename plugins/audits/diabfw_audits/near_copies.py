"""One patient's rows where no column names the patient. docs/leaks.md explains the rules."""

from collections.abc import Iterator
from typing import ClassVar

import attrs
import numpy as np

from diabfw import Audit, Cohort, Features, Finding, Floats, Ints
from diabfw_audits import neighbours
from diabfw_kit.rows import count_distinct, join_groups, linked_sets, patterns, rank_scale

_FEWEST_ROWS = 60
_ROWS_SEARCHED = 2500
_ROWS_ASKED = 400
_MOST_ROWS_GROUPED = 30_000
_MOST_MATCHES = 48
_FEW_ANSWERS = 12
_CLEAR_GAP, _LIKELY_GAP = 7.0, 4.0
_LEAST_SHARE = 0.03
_LARGEST_GROUP = 0.1
_CODE = "near-copies"
_FIX = "Give the patient's identifier as group under [data], or use one real row for each patient."


def _links(features: Features, asked: Ints, gap: float) -> tuple[Ints, Ints]:
    """Pairs of an asked row and a row that stands apart from its other matches.

    Among strangers, the step down from the j-th best match is exponential, with a mean of 1 / j
    on a scale that the poorer matches show.
    """
    count = min(_MOST_MATCHES, len(features) // 5)
    matches, surprise = neighbours.least_likely_matches(features, asked, count)
    steps = -np.diff(surprise, axis=1)
    scaled = steps * np.arange(1, count)
    scale = max(1.0, float(scaled[:, 2 * count // 3 :].mean()))
    is_cliff = (scaled > gap * scale) & (steps > gap / 3 * scale)
    above = np.cumsum(is_cliff[:, ::-1], axis=1)[:, ::-1] > 0
    return asked[np.nonzero(above)[0]], matches[:, :-1][above]


def _searched(features: Features, columns: list[int]) -> Ints:
    """Distinct rows from one region. Identical ones have an audit of their own."""
    rows = neighbours.neighbourhood(features, np.arange(len(features)), columns, _ROWS_SEARCHED)
    first = np.unique(patterns(features.values[rows][:, columns]), return_index=True)[1]
    return rows[np.sort(first)]


def _share_with_copies(cohort: Cohort, columns: list[int]) -> float:
    if len(rows := _searched(cohort.predictors, columns)) < _FEWEST_ROWS:
        return 0.0
    asked, groups = neighbours.spread_out(len(rows), _ROWS_ASKED), cohort.groups[rows]
    first, second = _links(cohort.predictors.take(rows).select(columns), asked, _CLEAR_GAP)
    linked = len(np.unique(first[groups[first] != groups[second]]))
    return linked / len(asked) if linked >= 6 else 0.0


def _copies(features: Features) -> Ints:
    """A number for each set of rows that choose each other. Identical rows are judged as one."""
    pattern = patterns(features.values)
    distinct = features.take(np.unique(pattern, return_index=True)[1])
    first, second = _links(distinct, np.arange(len(distinct)), _LIKELY_GAP)
    mutual = np.isin(first * len(distinct) + second, second * len(distinct) + first)
    sets = linked_sets(len(distinct), first[mutual], second[mutual])[pattern]
    is_linked = np.isin(pattern, first[mutual])
    return np.where(is_linked, sets, len(distinct) + np.arange(len(pattern)))


def _unexplained(outcome: Ints, ranks: Floats) -> Floats:
    """The standardised outcome, less what each column foretells of it by itself."""
    left = (outcome - outcome.mean()) / outcome.std()
    for answers in (np.unique(column, return_inverse=True)[1] for column in ranks.T):
        if answers.max() < _FEW_ANSWERS:
            left -= (np.bincount(answers, left) / np.bincount(answers))[answers]
    curves = np.column_stack([ranks, (2 * ranks - 1) ** 2]).astype(float)
    curves -= curves.mean(axis=0)
    slopes = np.linalg.solve(curves.T @ curves + np.eye(curves.shape[1]), curves.T @ left)
    return np.asarray(left - curves @ slopes)


def _excess_agreement(cohort: Cohort, columns: list[int]) -> tuple[float, float] | None:
    """How well a row's nearest strangers foretell its outcome, and how well the next ones do.

    None unless the first is far beyond what a smooth risk would give.
    """
    rows = _searched(cohort.predictors, columns)
    outcome, groups = cohort.outcome[rows], cohort.groups[rows]
    if count_distinct(groups) < _FEWEST_ROWS or np.bincount(outcome, minlength=2).min() < 15:
        return None
    ranks = np.nan_to_num(
        rank_scale(cohort.predictors.take(rows).select(columns).values)[0], nan=0.5
    )
    left = _unexplained(outcome, ranks)
    agreement = left[:, None] * left[neighbours.nearest(ranks, np.arange(len(rows)), groups, 32)]
    # Where measurements are noisy, a patient's other visit is often only the second or third.
    closest, further = agreement[:, :3] @ [0.5, 0.3, 0.2], agreement[:, 8:].mean(axis=1)
    gains = closest - 1.8 * further * (further.mean() > 0)
    by_group = np.bincount(np.unique(groups, return_inverse=True)[1], gains - gains.mean())
    error = 1.3 * np.linalg.norm(by_group) / len(rows)  # Neighbours' gains are not independent.
    is_excess = gains.mean() > max(0.04, 2.5 * error)
    return (float(closest.mean()), float(further.mean())) if is_excess else None


@attrs.frozen
class NearCopies(Audit):
    """Keeps near-copies and repeat visits in one fold, and stops where they cannot be told."""

    stops_for: ClassVar = (_CODE,)

    def group(self, cohort: Cohort) -> Cohort:
        columns = neighbours.telling_columns(cohort.predictors)
        share = _share_with_copies(cohort, columns) if len(columns) > 1 else 0
        if share < _LEAST_SHARE:
            return cohort
        if len(cohort) <= _MOST_ROWS_GROUPED:
            groups = join_groups(cohort.groups, _copies(cohort.predictors.select(columns)))
            if np.bincount(groups).max() <= max(
                _LARGEST_GROUP * len(cohort), np.unique_counts(cohort.groups).counts.max()
            ):
                before, after = count_distinct(cohort.groups), count_distinct(groups)
                message = (
                    "Many rows are far more like one another than strangers are, as repeat visits "
                    f"and re-entries are. Such rows stay in one fold, which leaves {after:,} "
                    f"groups of {before:,}. If the table has the patient's identifier, give it as "
                    "group under [data]."
                )
                return attrs.evolve(cohort, groups=groups).noting(Finding("alike-rows", message))
        message = (
            f"At least {share:.0%} of the rows are far more like some other row than strangers "
            f"are, and they cannot safely be sorted into patients. {_FIX}"
        )
        return cohort.noting(Finding(_CODE, message, stops=True))

    def examine(self, cohort: Cohort) -> Iterator[Finding]:
        columns = neighbours.innocent_columns(cohort)
        if len(columns) > 1 and (found := _excess_agreement(cohort, columns)):
            message = (
                "Beyond what its values foretell, a row's outcome has a correlation of "
                f"{found[0]:.2f} with those of its nearest other rows, but of {found[1]:.2f} with "
                "those just beyond. So rows are probably visits, re-entries or made-up copies of "
                f"the same patients. {_FIX}"
            )
            yield Finding(_CODE, message, stops=True)
