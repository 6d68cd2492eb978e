"""Pieces of the sentences in which components describe themselves."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import attrs

from diabfw_kit.toml_text import toml

if TYPE_CHECKING:
    from diabfw import Fit


def listed(items: Iterable[object]) -> str:
    """As "a, b and c"."""
    *others, last = [*map(str, items)] or ["no"]
    return f"{', '.join(others)} and {last}" if others else last


def settings_of(component: object, *besides: str) -> str:
    """In brackets, each option that is set and that the sentence has not already given."""
    options = attrs.asdict(component, recurse=False)  # type: ignore[arg-type]
    given = (f"{k} = {toml(v)}" for k, v in options.items() if k not in besides and v is not None)
    return f"({', '.join(given)})"


def listing(names: Sequence[str], most: int = 12) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def years(count: float) -> str:
    return f"{count:g} year{'s' * (count != 1)}"


def cutoffs_of(fits: Sequence[Fit]) -> str:
    """As risks, or in points. Nothing, for a run that recorded neither."""
    known = sorted((f.risk_threshold, f.in_points) for f in fits if f.risk_threshold is not None)
    if not known:
        return ""
    if known[0][1]:
        return " to ".join(dict.fromkeys([known[0][1], known[-1][1]]))
    return "a risk of " + " to ".join(dict.fromkeys(percent(known[n][0]) for n in (0, -1)))


def times_as_large(ratio: float) -> str:
    return f"{ratio:g} times " * (ratio != 1) + "as large"
