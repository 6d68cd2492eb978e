"""What a measurement's values show of its scale, whatever its header says."""

import numpy as np

from diabfw import Floats

_MANY_VALUES = 12
_FOURFOLD = np.log(4)


def _at(ordered: Floats, *shares: float) -> Floats:
    return ordered[[round(share * (len(ordered) - 1)) for share in shares]]


def evident_range(values: Floats) -> tuple[float, float] | None:
    """A narrow spread does not go on beyond a fourfold gap, nor drop to nothing in a few rows."""
    logs = np.log(np.sort(values[values > 0]))
    if np.count_nonzero(np.diff(logs)) < _MANY_VALUES or (values < 0).any():
        return None
    low, middle, high = _at(logs, 0.1, 0.5, 0.9)
    is_gap, spread = np.diff(logs) > _FOURFOLD, high - low
    above = logs[:-1][is_gap & (logs[1:] > middle + 4 * spread)]
    below = logs[1:][is_gap & (logs[:-1] < middle - 3 * spread)]
    if not len(below) and 0 < np.mean(values == 0) < 0.2 and middle - logs[0] < _FOURFOLD:
        below = logs[:1]
    if not len(above) and not len(below):
        return None
    least, most = np.exp(below.max(initial=-np.inf)) / 2, 2 * np.exp(above.min(initial=logs[-1]))
    return float(f"{least:.2g}"), float(f"{most:.2g}")


def two_scales(ordered: Floats, least_ratio: float) -> list[tuple[int, float]] | None:
    """The size and the median of each of two clear clusters, the lower first."""
    logs = np.log(ordered[ordered > 0])
    if len(logs) < 30 or logs[-1] - logs[0] < np.log(least_ratio):
        return None
    # Otsu's cut: the one that leaves most variance between the two sides.
    below = np.arange(1, len(logs))
    cut = 1 + np.argmax((logs - logs.mean()).cumsum()[:-1] ** 2 / (below * (len(logs) - below)))
    sides = logs[:cut], logs[cut:]
    low, middle, high = np.transpose([_at(side, 0.16, 0.5, 0.84) for side in sides])
    if middle[1] - middle[0] < max(np.log(least_ratio), 1.25 * np.sum(high - low)):
        return None
    if (high == low).any() or any(np.count_nonzero(np.diff(side)) < 4 for side in sides):
        return None
    return [(len(side), float(np.exp(at))) for side, at in zip(sides, middle, strict=True)]
