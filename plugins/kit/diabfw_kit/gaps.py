"""Blanks that mark the outcome, as when the diagnosed are never asked a question."""

from collections.abc import Collection

import numpy as np

from diabfw import Bools, Features, Floats, Ints, Sample
from diabfw_kit.gate.people import People
from diabfw_kit.logistic import logit

_MOST_ROWS = 20_000
_FEWEST_BLANKS = 10
_BANDS = 5
_FAR_BEYOND = 1.0  # In log odds.


def _is_telling(values: Floats, outcome: Ints | Bools, *, is_number: bool) -> bool:
    """Whether the blanks' share of cases is clearly and far beyond that of every real answer."""
    blank = np.isnan(values)
    if min(blank.sum(), np.sum(~blank)) < _FEWEST_BLANKS:
        return False
    given = values[~blank]
    edges = np.quantile(given, np.arange(1, _BANDS) / _BANDS) if is_number else np.unique(given)
    answers = np.searchsorted(edges, given)
    rows = np.r_[blank.sum(), np.bincount(answers)]
    cases = np.r_[outcome[blank].sum(), np.bincount(answers, outcome[~blank])].astype(float)
    # A rare answer is drawn to the average, so that one case among three excuses nothing.
    odds = logit((cases[1:] + 10 * outcome[~blank].mean()) / (rows[1:] + 10), 1e-3)[rows[1:] > 0]
    own = np.log((cases[0] + 0.5) / (rows[0] - cases[0] + 0.5))
    error = np.sqrt(1 / (cases[0] + 0.5) + 1 / (rows[0] - cases[0] + 0.5))
    return bool(max(own - odds.max(), odds.min() - own) > max(_FAR_BEYOND, 2.5 * error))


def telling_gaps(features: Features, outcome: Ints | Bools, groups: Ints) -> dict[int, float]:
    """By position, the columns whose blanks mark the outcome, each with its usual answer."""
    stride, found = 1 + len(outcome) // _MOST_ROWS, {}
    sample, classes = features.values[::stride], outcome[::stride].astype(np.int64)
    # One patient's visits are not so many witnesses.
    rows = People(groups[::stride], classes).one_row_each(classes)
    for position in np.flatnonzero(np.isnan(sample).any(axis=0)).tolist():
        values, is_number = sample[rows, position], features.columns[position].kind == "number"
        if _is_telling(values, classes[rows], is_number=is_number):
            answers, counts = np.unique(values[~np.isnan(values)], return_counts=True)
            found[position] = float(np.nanmedian(values) if is_number else answers[counts.argmax()])
    return found


def telling_gaps_in(train: Sample) -> dict[int, float]:
    """With follow-up, those that mark a case at any time."""
    outcome = train.follow_up.ended == 1 if train.follow_up else train.outcome
    return telling_gaps(train.features, outcome, train.groups)


def with_drawn_answers(features: Features, positions: Collection[int]) -> Features:
    """Training rows, with these columns' blanks drawn from their real answers.

    One value for every blank would come to mark the outcome in its turn.
    """
    if not positions:
        return features
    values, random = features.values.copy(), np.random.default_rng(0)
    for column in (values[:, position] for position in positions):
        blank = np.isnan(column)
        column[blank] = random.choice(column[~blank], blank.sum())
    return Features(values, features.columns)
