"""Numbers that stand for no answer."""

import re
from collections.abc import Sequence

import numpy as np

from diabfw import Floats
from diabfw_kit.frames import SMALLEST_CELL

_CODE = re.compile(r"9{2,}[789]?|7{2,}|8{2,}|5{4,}|6{3,}|9{2,}\.9+|[789]")
_NEGATIVE_CODE = re.compile(r"-([1789]|9{2,}[789]?|7{2,}|8{2,})")


def is_spelt_like_a_code(text: str) -> bool:
    return bool(_CODE.fullmatch(text) or _NEGATIVE_CODE.fullmatch(text))


def is_surely_a_code(value: float) -> bool:
    """Of those that `stray_codes` finds. A 9 or a -1 may be a site, a count or a change."""
    return abs(value) > 9


def stray_codes(ordered: Floats) -> list[float]:
    """Values spelt like codes that stand far from all the others."""
    distinct, counts = np.unique(ordered, return_counts=True)
    high = low = 0
    while high < len(distinct) - 2 and _CODE.fullmatch(f"{distinct[-1 - high]:.15g}"):
        high += 1
    while low < len(distinct) - high - 3 and _NEGATIVE_CODE.fullmatch(f"{distinct[low]:.15g}"):
        low += 1
    found: list[float] = distinct[:low].tolist() if low and distinct[low] >= 0 else []
    for first in range(len(distinct) - high, len(distinct)):
        gap, spread = distinct[first] - distinct[first - 1], distinct[first - 1] - distinct[low]
        if gap >= np.maximum(2, spread / 2) and (distinct[first] > 99 or counts[first:].sum() >= 3):
            return found + distinct[first:].tolist()
    return found


def has_stray_zeros(ordered: Floats) -> bool:
    """Whether zeros lie well apart from a measurement that is otherwise positive."""
    distinct = np.unique(ordered)
    if len(distinct) < 15 or distinct[0] != 0 or np.count_nonzero(ordered == 0) < 3:
        return False
    positive = ordered[ordered > 0]
    step = np.median(np.diff(distinct[1:]))
    return bool(distinct[1] >= max(5 * step, 0.08 * np.median(positive)))


def without(values: Floats, codes: list[float]) -> Floats:
    return values[~np.isin(values, codes)] if codes else values


def stray_values(name: str, codes: Sequence[float], rows: int) -> tuple[str, str]:
    """A finding's message, and its private part. A value that few rows hold may be somebody's."""
    listed = ", ".join(f"{code:.15g}" for code in codes)
    fix = f"If that means missing, give the variable missing = [{listed}]."
    if rows >= SMALLEST_CELL * len(codes):
        return f"{name!r} holds {listed} in {rows:,} rows, apart from its other values. {fix}", ""
    message = f"{name!r} has what look like codes for missing in {rows:,} rows; see `diabfw check`."
    return message, f"It holds {listed}. {fix}"
