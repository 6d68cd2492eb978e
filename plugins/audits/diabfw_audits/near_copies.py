"""One patient's rows where no column names the patient. docs/leaks.md explains the rules."""

from collections.abc import Iterator
from typing import ClassVar

import attrs
import numpy as np

from diabfw import Audit, Bools, Cohort, Features, Finding, Floats, Ints
from diabfw_audits import neighbours
from diabfw_kit.likeness import Likeness, telling_columns
from diabfw_kit.rows import count_distinct, join_groups, linked_sets, patterns, rank_scale

_FEWEST_ROWS = 60
_ROWS_SEARCHED = 2500
_ROWS_ASKED = 400
_MOST_ROWS_GROUPED = 30_000
_MOST_MATCHES = 48
_FEW_ANSWERS = 12
_CLEAR_GAP, _LIKELY_GAP = 7.0, 4.0
_WIDENINGS, _REACH = 4, 1.5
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
    matches, surprise = Likeness.of(features).matches(asked, count)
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


def _widening(features: Features, first: Ints, second: Ints) -> Iterator[Ints]:
    """The sets that these links make; then, again and again, with rows as close as linked ones.

    The sure links show how much each column varies within a patient. Joining two strangers costs
    little, and parting a patient leaks.
    """
    ranks, rows = np.nan_to_num(rank_scale(features.values)[0], nan=0.5), np.arange(len(features))
    yield (sets := linked_sets(len(rows), first, second))
    for _ in range(_WIDENINGS if len(first) else 0):
        scaled = ranks / (np.sqrt(np.mean((ranks[first] - ranks[second]) ** 2, axis=0)) + 0.01)
        reach = _REACH * np.quantile(np.linalg.norm(scaled[first] - scaled[second], axis=1), 0.9)
        near = neighbours.nearest(scaled, rows, sets, 1)[:, 0]
        is_close = np.linalg.norm(scaled - scaled[near], axis=1) < reach
        if not is_close.any():
            return
        first, second = np.r_[first, rows[is_close]], np.r_[second, near[is_close]]
        yield (sets := linked_sets(len(rows), first, second))


def _with_copies(features: Features, known: Ints) -> Ints | None:
    """The widest groups of which none is too large. Identical rows are judged as one."""
    pattern, groups = patterns(features.values), None
    distinct = features.take(np.unique(pattern, return_index=True)[1])
    first, second = _links(distinct, np.arange(len(distinct)), _LIKELY_GAP)
    mutual = np.isin(first * len(distinct) + second, second * len(distinct) + first)
    largest = max(_LARGEST_GROUP * len(known), int(np.unique_counts(known).counts.max()))
    for sets in _widening(distinct, first[mutual], second[mutual]):
        is_linked, alone = np.bincount(sets)[sets] > 1, len(distinct) + np.arange(len(pattern))
        wider = join_groups(known, np.where(is_linked[pattern], sets[pattern], alone))
        if np.bincount(wider).max() > largest:
            break
        groups = wider
    return groups


def _unexplained(outcome: Ints, ranks: Floats, blanks: Bools) -> Floats:
    """The standardised outcome, less what each column foretells of it by itself."""
    left = (outcome - outcome.mean()) / outcome.std()
    for answers in (np.unique(column, return_inverse=True)[1] for column in ranks.T):
        if answers.max() < _FEW_ANSWERS:
            left -= (np.bincount(answers, left) / np.bincount(answers))[answers]
    curves = np.column_stack([ranks, (2 * ranks - 1) ** 2, blanks]).astype(float)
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
    ranks = rank_scale(cohort.predictors.take(rows).select(columns).values)[0]
    ranks, blanks = np.nan_to_num(ranks, nan=0.5), np.isnan(ranks)
    left = _unexplained(outcome, ranks, blanks)
    agreement = left[:, None] * left[neighbours.nearest(ranks, np.arange(len(rows)), groups, 32)]
    # Where measurements are noisy, a patient's other visit is often only the second or third.
    closest, further = agreement[:, :3] @ [0.5, 0.3, 0.2], agreement[:, 8:].mean(axis=1)
    gains = closest - 1.8 * further * (further.mean() > 0)
    by_group = np.bincount(np.unique(groups, return_inverse=True)[1], gains - gains.mean())
    error = 1.3 * np.linalg.norm(by_group) / len(rows)  # Neighbours' gains are not independent.
    is_excess = gains.mean() > max(0.04, 2.7 * error)
    return (float(closest.mean()), float(further.mean())) if is_excess else None


@attrs.frozen
class NearCopies(Audit):
    """Keeps near-copies and repeat visits in one fold, and stops where they cannot be told."""

    stops_for: ClassVar = (_CODE,)

    def group(self, cohort: Cohort) -> Cohort:
        columns = telling_columns(cohort.predictors)
        share = _share_with_copies(cohort, columns) if len(columns) > 1 else 0
        if share < _LEAST_SHARE:
            return cohort
        if len(cohort) <= _MOST_ROWS_GROUPED:
            groups = _with_copies(cohort.predictors.select(columns), cohort.groups)
            if groups is not None:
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
