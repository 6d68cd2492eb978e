"""Recipe options: one declaration gives the default, the range and the description."""

import operator
from typing import Any

import attrs

_BOUNDS = {
    "at_least": operator.ge,
    "above": operator.gt,
    "at_most": operator.le,
    "below": operator.lt,
}


def option(doc: str, default: Any = attrs.NOTHING, **bounds: float) -> Any:
    """Declare a field of a component.

    `at_least`, `above`, `at_most` and `below` bound a number, or each number in a list. TOML has
    no null, so an option that may be absent must default to None.

    >>> @attrs.frozen
    ... class Tree:
    ...     depth: int = option("Levels of splits.", 3, at_least=1)
    >>> Tree(depth=0)
    Traceback (most recent call last):
    ValueError: must be at least 1, not 0
    """
    tests = [(_BOUNDS[name], limit) for name, limit in bounds.items()]

    def within_bounds(_instance: object, _field: object, value: object) -> None:
        for item in value if isinstance(value, tuple) else (value,):
            if isinstance(item, int | float) and not all(ok(item, limit) for ok, limit in tests):
                raise ValueError(f"must be {_describe(bounds)}, not {item}")

    return attrs.field(
        default=attrs.Factory(default.copy) if isinstance(default, dict) else default,
        validator=within_bounds,
        metadata={"doc": doc, "bounds": bounds},
        kw_only=True,
    )


def _describe(bounds: dict[str, float]) -> str:
    return " and ".join(f"{name.replace('_', ' ')} {limit:,}" for name, limit in bounds.items())
