"""Pieces of the sentences in which components describe themselves."""

from collections.abc import Iterable, Sequence

import attrs

from diabfw_kit.toml_text import toml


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
