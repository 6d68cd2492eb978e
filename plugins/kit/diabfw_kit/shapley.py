"""SHAP values of any model, in the user's own variables, by sampling orders of the variables."""

from collections.abc import Callable

import numpy as np

from diabfw import Features, Floats, Ints
from diabfw_kit.telling import most_telling

_VALUES_AT_ONCE = 2_000_000
_ROWS_TO_CHOOSE_BY = 2000
MOST_EXPLAINED = 100


def worth_explaining(rows: Features, score: Callable[[Features], Floats]) -> Ints:
    """Each variable costs a pass over all of them, so a wide table has only some explained.

    They are chosen by the model's scores. Chosen by outcomes, they would be flattered.
    """
    if len(rows.columns) <= MOST_EXPLAINED:
        return np.arange(len(rows.columns))
    rows = rows.take(slice(None, None, 1 + len(rows) // _ROWS_TO_CHOOSE_BY))
    return most_telling(rows, score(rows), np.ones(len(rows)), MOST_EXPLAINED)


def shapley_values(
    risk: Callable[[Features], Floats],
    rows: Features,
    background: Floats,
    seed: int = 0,
    explained: Ints | None = None,
) -> tuple[float, Floats]:
    """The background's mean risk, and each variable's part of each row's difference from it.

    From each background row, the variables take the explained row's values one at a time, in a
    random order and then in its reverse. Every such path adds up exactly, and so does their mean.
    Variables outside `explained` move as one, and their part is left out.
    """
    width = len(rows.columns)
    explained = np.arange(width) if explained is None else explained
    player = np.full(width, len(explained))
    player[explained] = np.arange(len(explained))
    players = int(player.max()) + 1
    orders = np.argsort(np.random.default_rng(seed).random((len(background), players)), axis=1)
    turns = np.vstack([orders, players - 1 - orders])
    starts = np.vstack([background, background])
    baseline = risk(Features(background, rows.columns))
    values = np.zeros((len(rows), players))
    paths_at_once = max(1, _VALUES_AT_ONCE // (width * players))
    for first in range(0, len(turns), paths_at_once):
        paths = np.arange(first, min(first + paths_at_once, len(turns)))
        taken = turns[paths][:, None, player] <= np.arange(players)[:, None]
        rows_at_once = max(1, _VALUES_AT_ONCE // taken.size)
        for start in range(0, len(rows), rows_at_once):
            chunk = rows.values[start : start + rows_at_once]
            mixed = np.where(taken, chunk[:, None, None, :], starts[paths, None, :])
            along = risk(Features(mixed.reshape(-1, width), rows.columns)).reshape(mixed.shape[:3])
            before = np.broadcast_to(baseline[paths % len(background), None], (*along.shape[:2], 1))
            gains = np.diff(along, axis=2, prepend=before)
            values[start : start + rows_at_once] += np.take_along_axis(
                gains, turns[None, paths], 2
            ).sum(1)
    return float(baseline.mean()), values[:, : len(explained)] / len(turns)


def spread_of(risks: Floats, count: int) -> np.ndarray:
    """Positions of `count` rows at even quantiles of risk: a small background with the right
    mean."""
    ranks = ((np.arange(count) + 0.5) / count * len(risks)).astype(int)
    return np.asarray(np.argsort(risks, kind="stable")[ranks])
