"""An equation in the recipes' expression language."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

import attrs
import numpy as np

from diabfw import Column, Features, Floats, InputError, suggest
from diabfw_kit.logistic import expit
from diabfw_kit.tables.cells import Series
from diabfw_kit.tables.expressions import Expression, quoted
from diabfw_kit.tables.words import fold, squash
from diabfw_kit.wording import listed

type Kind = Literal["log_odds", "risk", "points"]

HAZARD = "hazard"
"""What an equation that has one calls a patient's relative hazard of becoming a case."""

parsed = functools.lru_cache(maxsize=4096)(Expression)
_squashed = functools.lru_cache(maxsize=4096)(squash)


def meant_by(name: str, names: Iterable[str]) -> str | None:
    """As in `[data]`, a name may differ from its variable in letter case and punctuation."""
    if name in (known := list(names)):
        return name
    for key in (fold, lambda text: squash(text.replace("`", ""))):
        if len(found := [each for each in known if key(each) == key(name)]) == 1:
            return found[0]
    return None


def unused_name(wanted: str, taken: Iterable[str]) -> str:
    names, wanted = set(map(_squashed, taken)), wanted.replace("`", "")
    tried = itertools.chain([wanted], (f"{wanted}{count}" for count in itertools.count(2)))
    return next(name for name in tried if squash(name) not in names)


def series_of(column: Column, values: Floats) -> Series:
    return Series(column.kind, values, column.levels, column.unit)


class Scope:
    """Some rows' variables, and what an equation has defined so far."""

    def __init__(self, features: Features) -> None:
        self._features, self._places = features, {n: at for at, n in enumerate(features.names)}
        self.defined: dict[str, Series] = {}

    def __call__(self, name: str, /, *, as_labels: bool = False) -> Series:
        if name in self.defined:
            return self.defined[name]
        if (found := name if name in self._places else meant_by(name, self._places)) is None:
            raise InputError(f"there is no variable {name!r}. {suggest(name, self._places)}")
        at = self._places[found]
        return series_of(self._features.columns[at], self._features.values[:, at].astype(float))

    def value(self, text: str) -> Floats:
        return parsed(text).evaluate(self, len(self._features))[0]

    def define(self, name: str, text: str) -> None:
        values, is_truth = parsed(text).evaluate(self, len(self._features))
        self.defined[name] = Series("binary" if is_truth else "number", values)


@attrs.frozen
class Formula:
    kind: Kind
    terms: tuple[str, ...]
    """They add up to the log-odds, the risk or the points."""
    define: dict[str, str] = attrs.Factory(dict)
    """Names for the terms to use, in order."""
    risk: str = ""
    """For points, the risk in terms of `points`."""

    def names(self) -> Iterator[str]:
        """Those that it needs from outside."""
        own: set[str] = set()
        for name, text in [*self.define.items(), *(("", term) for term in self.terms)]:
            yield from (each for each in parsed(text).names if each not in own)
            own.add(name)

    def variables(self, names: Sequence[str]) -> list[str]:
        needed = {meant_by(name, names) for name in set(self.names())}
        return [name for name in names if name in needed]

    def scope(self, features: Features) -> Scope:
        scope = Scope(features)
        for name, text in self.define.items():
            scope.define(name, text)
        return scope

    def total(self, features: Features) -> Floats:
        scope, total = self.scope(features), np.zeros(len(features))
        for term in self.terms:
            total += scope.value(term)
        if (undefined := np.isnan(total)).any():
            rows = features.take(undefined)
            blank = [name for name in self.variables(rows.names) if np.isnan(rows[name]).any()]
            cause = "as for the log of 0"
            if blank:
                cause = (
                    f"which lack {listed(blank)}. Put an impute step before it, or say what stands "
                    f"for a gap, as in first({quoted(blank[0])}, 0)"
                )
            raise InputError(f"the equation has no value for {undefined.sum():,} rows, {cause}")
        return total.round(9) if self.kind == "points" else total

    def risks(self, totals: Floats) -> Floats:
        if self.kind == "log_odds":
            return expit(totals)
        if self.kind == "points":
            totals = Scope(Features(totals[:, None], (Column("points"),))).value(self.risk)
        if not ((totals >= -1e-9) & (totals <= 1 + 1e-9)).all():
            low, high = np.min(totals), np.max(totals)
            raise InputError(
                f"a risk lies from 0 to 1, but the equation gives {low:.3g} to {high:.3g}"
            )
        return totals.clip(0, 1)

    def options(self) -> Mapping[str, object]:
        """Those of `use = "equation"` that give it."""
        terms = self.terms[0] if len(self.terms) == 1 else list(self.terms)
        return {self.kind: terms} | {
            k: v for k, v in (("risk", self.risk), ("define", self.define)) if v
        }

    def lines(self) -> list[str]:
        """As it is printed."""
        first, *rest = self.terms
        lines = [f"{quoted(name)} = {text}" for name, text in self.define.items()]
        lines.append(f"{self.kind} = {bracketed(first) if rest else first}")
        lines += [f"    {signed(bracketed(term))}" for term in rest]
        risk = "1 / (1 + exp(-log_odds))" if self.kind == "log_odds" else self.risk
        return lines + [f"risk = {risk}"] * bool(risk)


def bracketed(text: str) -> str:
    """So that it can be added to something."""
    binds_loosely = type(parsed(text).tree).__name__ in ("IfExp", "BoolOp", "Compare")
    return f"({text})" if binds_loosely or text.lower().startswith("not ") else text


def signed(term: str) -> str:
    return f"- {term[1:]}" if term.startswith("-") else f"+ {term}"


def figure(value: float, digits: int = 15) -> str:
    return f"{value + 0:.{digits}g}"


def less(text: str, value: float) -> str:
    return f"{text} {signed(figure(-value))}" if value else text


def logistic_in(name: str, intercept: float, slope: float) -> str:
    return f"1 / (1 + exp(-({figure(intercept, 5)} + {figure(slope, 5)} * {name})))"
