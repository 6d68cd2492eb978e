"""SHAP values of any model, in the user's own variables, by sampling orders of the variables."""

from collections.abc import Callable

import numpy as np

from diabfw import Features, Floats

_VALUES_AT_ONCE = 2_000_000


def shapley_values(
    risk: Callable[[Features], Floats], rows: Features, background: Floats, seed: int = 0
) -> tuple[float, Floats]:
    """The background's mean risk, and each variable's part of each row's difference from it.

    From each background row, the variables take the explained row's values one at a time, in a
    random order and then in its reverse. Every such path adds up exactly, and so does their mean.
    """
    width = len(rows.columns)
    orders = np.argsort(np.random.default_rng(seed).random((len(background), width)), axis=1)
    turns = np.vstack([orders, width - 1 - orders])
    starts = np.vstack([background, background])
    baseline = risk(Features(background, rows.columns))
    values = np.zeros(rows.values.shape)
    paths_at_once = max(1, _VALUES_AT_ONCE // width**2)
    for first in range(0, len(turns), paths_at_once):
        paths = np.arange(first, min(first + paths_at_once, len(turns)))
        taken = turns[paths, None, :] <= np.arange(width)[:, None]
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
    return float(baseline.mean()), values / len(turns)


def spread_of(risks: Floats, count: int) -> np.ndarray:
    """Positions of `count` rows at even quantiles of risk: a small background with the right
    mean."""
    ranks = ((np.arange(count) + 0.5) / count * len(risks)).astype(int)
    return np.asarray(np.argsort(risks, kind="stable")[ranks])
