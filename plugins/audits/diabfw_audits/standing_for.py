"""Whether the rows can stand for everyone, with the weights that they have or will be given."""

from collections.abc import Iterator
from typing import ClassVar

import attrs
import numpy as np

from diabfw import Audit, Cohort, Finding, Floats, FollowUp, Ints
from diabfw_kit.frames import sample_of
from diabfw_kit.wording import percent, years

_MOST_ROWS = 20_000
_FEWEST_ROWS, _SMALLEST_SHARE = 30, 0.04
_HARDLY_ANY, _LARGE_SHARE = 0.01, 0.2
_FEWEST_PATIENTS = 10


def _unreached(values: Floats, is_ordered: bool, followed: FollowUp) -> int:
    """The most rows, at one end or in some levels, that hardly ever reach the horizon."""
    place, reaches = np.unique(values, return_inverse=True)[1], followed.time >= followed.horizon
    summed = None, reaches, (followed.time / followed.horizon).clip(max=1)
    counts = np.array([np.bincount(place, each) for each in summed])
    filled = np.arange(counts.shape[1] - int(np.isnan(values).any()))
    orders = [filled, filled[::-1], np.arange(len(filled), counts.shape[1])]
    if not is_ordered:  # Small levels would be sorted by their luck.
        large = np.flatnonzero(counts[0] * reaches.mean() >= 5)
        orders = [large[np.argsort((counts[1] / counts[0])[large])]]
    rows, reaching, horizons = np.hstack([np.cumsum(counts[:, order], axis=1) for order in orders])
    # The very old dwindle away at a steady rate; those who entered late are cut off before it.
    steady = rows * np.exp(-(rows - reaching) / horizons.clip(1e-9))
    is_cut_off = (steady >= 8 + 3 * reaching) | (rows >= _LARGE_SHARE * len(values))
    is_lost = (reaching <= _HARDLY_ANY * rows) & is_cut_off & (rows * reaches.mean() >= 12)
    return int(rows[is_lost].max(initial=0))


def _never_followed(cohort: Cohort, followed: FollowUp) -> Iterator[Finding]:
    some = sample_of(np.arange(len(cohort)), _MOST_ROWS, 0)
    if np.mean((followed := followed[some]).time >= followed.horizon) < 5 * _HARDLY_ANY:
        return
    for column, values in zip(
        cohort.predictors.columns, cohort.predictors.values[some].T, strict=True
    ):
        rows = _unreached(values, column.kind == "number", followed)
        if rows >= max(_FEWEST_ROWS, _SMALLEST_SHARE * len(some)):
            message = (
                f"{column.name!r} picks out {percent(rows / len(some))} of the rows, of which "
                "hardly any "
                f"was followed for {years(followed.horizon)}, as a late year of entry does. Among "
                "them "
                "only cases are seen, so a model would take it for a risk factor. A shorter "
                "horizon "
                "would help too."
            )
            yield Finding("never-followed", message, column.name, stops=True)


def _are_stretches(groups: Ints, followed: FollowUp) -> bool:
    """Whether a patient's rows run on from each other, with any event only in the last."""
    order = np.lexsort((followed.time, groups))
    _, first, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    has_event = followed.ended[order] > 0
    events, at_last = np.add.reduceat(1 * has_event, first), has_event[first + sizes - 1]
    asked = (sizes > 1) & (events > 0)
    return bool(
        asked.sum() >= _FEWEST_PATIENTS and np.mean(((events == 1) & at_last)[asked]) > 0.95
    )


@attrs.frozen
class StandingFor(Audit):
    """Stops where one weight swamps the rest, or where follow-up cannot give everyone's risk."""

    stops_for: ClassVar = ("extreme-weight", "stretches-of-follow-up")

    def examine(self, cohort: Cohort) -> Iterator[Finding]:
        if cohort.weight is not None:
            share = float(cohort.weight.max() / cohort.weight.sum())
            if share > max(0.1, 20 / len(cohort)):
                message = (
                    f"One row has {percent(share)} of all the weight, so it would decide every "
                    "figure. Correct it, or trim the weights."
                )
                where = f"Data row {cohort.rows[cohort.weight.argmax()] + 1:,} is the one."
                yield Finding("extreme-weight", message, stops=True, private=where)
        if followed := cohort.follow_up:
            yield from _never_followed(cohort, followed)
            if _are_stretches(cohort.groups, followed):
                message = (
                    "A patient's rows seem to be stretches of one follow-up, with the event in "
                    "the last. "
                    "Each row needs the time from its own baseline until follow-up ended; keep "
                    "each "
                    "patient's first row, with the last one's time and outcome."
                )
                yield Finding("stretches-of-follow-up", message, stops=True)
