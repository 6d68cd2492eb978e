"""The two ways in which a run fails: the user's input, or a stage."""

import difflib
from collections.abc import Iterable

import attrs

_MOST_CHOICES_LISTED = 20


@attrs.frozen
class Fault:
    """One thing to fix, and where it is: a recipe key, a file or a column."""

    path: str
    message: str

    def under(self, parent: str) -> Fault:
        joint = "." if parent and self.path and not self.path.startswith("[") else ""
        return Fault(f"{parent}{joint}{self.path}", self.message)

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class InputError(ValueError):
    """The recipe, the data or an argument is wrong. The command line exits with status 2.

    >>> print(diabfw.InputError(diabfw.Fault("depth", "is too large"), source="a.toml"))
    a.toml: depth: is too large
    """

    def __init__(self, *faults: Fault | str, source: str = "") -> None:
        self.faults = tuple(
            dict.fromkeys(Fault("", f) if isinstance(f, str) else f for f in faults)
        )
        self.source = source
        super().__init__(*self.faults)

    def __reduce__(self) -> tuple[object, ...]:
        return InputError, self.faults, {"source": self.source}

    def under(self, parent: str) -> list[Fault]:
        return [fault.under(parent) for fault in self.faults]

    def __str__(self) -> str:
        if len(self.faults) == 1:
            return f"{self.source}: {self.faults[0]}" if self.source else str(self.faults[0])
        heading = f"{self.source or 'The input'} has {len(self.faults)} faults:"
        return "\n".join([heading, *(f"  {fault}" for fault in self.faults)])


class StageError(RuntimeError):
    """A component failed or returned something unusable. The message names it."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice or, where none is near, lists them.

    >>> diabfw.suggest("glucos", ["age", "glucose"])
    "Did you mean 'glucose'?"
    """
    by_folded = {choice.casefold(): choice for choice in choices}
    if near := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[near[0]]!r}?"
    if not by_folded:
        return "There are none to choose from."
    listed = list(by_folded.values())
    more = ", ..." if len(listed) > _MOST_CHOICES_LISTED else ""
    return f"Choose from: {', '.join(listed[:_MOST_CHOICES_LISTED])}{more}."
