"""Recipe options: one declaration gives the default, the range and the description."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import attrs

type Values = Mapping[str, object]
"""Plain TOML or JSON values whose keys are a plugin's own, such as its options."""

_BOUNDS: dict[str, Callable[[Any, float], bool]] = {
    "at_least": operator.ge,
    "above": operator.gt,
    "at_most": operator.le,
    "below": operator.lt,
    "as_a_share_at_most": lambda item, limit: isinstance(item, int) or item <= limit,
}


def option(doc: str, default: object = attrs.NOTHING, **bounds: float) -> Any:
    """Declare a field of a component. Errors, the reference and the schema all go by it.

    `at_least`, `above`, `at_most` and `below` bound a number, or each number in a list or a table.
    `as_a_share_at_most` bounds only numbers with a decimal point. TOML has no null, so an option
    that may be absent must default to None.

    >>> @attrs.frozen
    ... class Tree:
    ...     depth: int = diabfw.option("Levels of splits.", 3, at_least=1)
    >>> Tree(depth=0)
    Traceback (most recent call last):
    ValueError: must be at least 1, not 0
    """
    if unknown := bounds.keys() - _BOUNDS.keys():
        raise TypeError(f"{min(unknown)!r} is not a bound; use {', '.join(_BOUNDS)}")
    words = " and ".join(f"{name.replace('_', ' ')} {limit:,}" for name, limit in bounds.items())

    def within_bounds(_instance: object, _field: object, value: object) -> None:
        items = tuple(value.values()) if isinstance(value, dict) else value
        for item in items if isinstance(items, tuple) else (items,):
            is_number = isinstance(item, int | float)
            if is_number and not all(_BOUNDS[name](item, at) for name, at in bounds.items()):
                raise ValueError(f"must be {words}, not {item}")

    return attrs.field(
        default=attrs.Factory(default.copy) if isinstance(default, dict) else default,
        validator=within_bounds,
        metadata={"doc": doc, "bounds": bounds, "bounds in words": words},
        kw_only=True,
    )


def unaliased(kind: Any) -> Any:
    """What a `type` statement, or a chain of them, stands for."""
    return unaliased(kind.__value__) if hasattr(kind, "__value__") else kind
