"""What a saved model remembers of each variable: summaries, never rows."""

import attrs
import numpy as np

from diabfw import Column, Features, Floats

_SHARES = (0.005, 0.02, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.98, 0.995)
_MOST_ROWS = 200_000


@attrs.frozen
class Profile:
    column: Column
    missing: float
    shares: tuple[float, ...] = ()
    """Of each level; for a yes/no, of no and of yes."""
    mean: float = 0.0
    sd: float = 0.0
    zeros: float = 0.0
    quantiles: tuple[float, ...] = ()
    """Of the values that are not zero, so that zeros typed for "missing" stretch nothing."""
    whole: bool = False

    def quantile(self, share: float) -> float:
        return self.quantiles[_SHARES.index(share)]

    def fences(self) -> tuple[float, float]:
        """Wide enough for an unusual patient, and too narrow for another unit or a stray digit."""
        if not self.quantiles:
            return -np.inf, np.inf
        low, median, high = map(self.quantile, (0.02, 0.5, 0.98))
        if low <= 0:
            room = 3 * (high - low) or 10 * abs(median)
            return min(low - room, self.quantiles[0]), max(high + room, self.quantiles[-1])
        # A long tail, such as insulin's, gets more room than a short one, such as age's.
        lowest = min(low / max(2.5, (median / low) ** 1.5), self.quantiles[0] / 1.5)
        highest = max(high * max(4, (high / median) ** 1.5), self.quantiles[-1] * 2)
        return (0 if self.zeros and lowest < median / 10 else lowest), highest


def profile(column: Column, values: Floats) -> Profile:
    values = values[:: 1 + len(values) // _MOST_ROWS]
    present = values[~np.isnan(values)]
    missing = 1 - len(present) / len(values)
    if not len(present):
        return Profile(column, missing)
    if column.kind != "number":
        counts = np.bincount(present.astype(int), minlength=len(column.levels) or 2)
        return Profile(column, missing, tuple((counts / len(present)).tolist()))
    others = present[present != 0]
    quantiles = np.quantile(others, _SHARES) if len(others) else ()
    return Profile(
        column,
        missing,
        mean=float(present.mean()),
        sd=float(present.std()),
        zeros=1 - len(others) / len(present),
        quantiles=tuple(float(f"{value:.4g}") for value in quantiles),
        whole=not (present % 1).any(),
    )


def made_up_rows(profiles: tuple[Profile, ...], count: int) -> Features:
    """Each variable is drawn by itself, from its summary, so no row is anybody's."""
    random, columns = np.random.default_rng(0), []
    for each in profiles:
        places = (random.permutation(count) + 0.5) / count
        values = np.zeros(count)
        if each.shares:
            values += np.searchsorted(np.cumsum(each.shares)[:-1], places)
        elif each.quantiles:
            values = np.interp(places, _SHARES, each.quantiles) * (
                random.random(count) >= each.zeros
            )
        columns.append(
            np.where(
                random.random(count) < each.missing,
                np.nan,
                values.round() if each.whole else values,
            )
        )
    return Features(np.column_stack(columns), tuple(each.column for each in profiles))
