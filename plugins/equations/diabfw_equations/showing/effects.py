"""An equation at work on a made-up patient: a worked example, and each variable's effect."""

import itertools
import math
from collections.abc import Iterator

import attrs
import numpy as np

from diabfw import Cohort, Column, Features, Floats
from diabfw_equations.terms import nearest
from diabfw_kit.equations.formula import HAZARD, Formula, figure, unused_name
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.gate.people import People
from diabfw_kit.weighted import commonest, present, quantiles

Rows = Iterator[dict[str, object]]

_POINTS, _MOST_LEVELS, _LONGEST_TERM = 41, 20, 120


@attrs.frozen
class Values:
    """Those of one variable at which to show it."""

    usual: float
    along: list[float] = attrs.Factory(list)
    against: list[tuple[float, float]] = attrs.Factory(list)
    """The pairs to give a ratio for."""


def _values(column: Column, given: Floats, weight: Floats | None, people: People) -> Values:
    known, weights = present(given, weight)
    if not people.are_enough(~np.isnan(given)):
        return Values(math.nan)
    if column.kind != "number":
        usual = commonest(known, weights)
        codes = np.unique(known).tolist()
        common = list(
            itertools.islice((c for c in codes if people.are_enough(given == c)), _MOST_LEVELS)
        )
        reference = 0.0 if column.kind == "binary" else usual
        return Values(usual, common, [(code, reference) for code in common if code != reference])
    tail = min(max(0.025, SMALLEST_CELL / len(known)), 0.25)
    found = quantiles(known, [tail, 0.25, 0.5, 0.75, 1 - tail], weights)
    found = found.clip(min(inner := people.inner_range(given)), max(inner))
    step = 10.0 ** math.floor(math.log10((found[-1] - found[0]) / 15 or 1))
    step = step if (known % 1).any() else max(step, 1)
    low, lower, usual, upper, high = (nearest(each, step) for each in found)
    pair = (upper, lower) if upper > lower else (high, low)
    return Values(
        usual, np.linspace(low, high, _POINTS).tolist() * (high > low), [pair] * (high > low)
    )


def _with_unit(text: str, column: Column) -> str:
    return text if column.unit in ("", "date") else f"{text} {column.unit}"


class Example:
    """A patient with each variable at its rounded median, or its commonest answer."""

    def __init__(self, formula: Formula, cohort: Cohort) -> None:
        features, people = cohort.predictors, People(cohort.groups, cohort.outcome)
        self._formula, self._hazard = formula, unused_name(HAZARD, features.names)
        used = features.select(map(features.names.index, formula.variables(features.names)))
        self._values = [
            _values(c, v, cohort.weight, people)
            for c, v in zip(used.columns, used.values.T, strict=True)
        ]
        self._patient = Features(np.array([[each.usual for each in self._values]]), used.columns)

    def _varied(self, changes: list[tuple[int, float]]) -> Features:
        """A row for each change of one variable, so that the equation is worked out only once."""
        rows = np.repeat(self._patient.values, len(changes), axis=0)
        for row, (position, value) in zip(rows, changes, strict=True):
            row[position] = value
        return Features(rows, self._patient.columns)

    def worked(self) -> Rows:
        formula, scope = self._formula, self._formula.scope(self._patient)
        for column, values in zip(self._patient.columns, self._values, strict=True):
            yield {
                "kind": "variable",
                "step": column.name,
                "shown": _with_unit(column.show(values.usual), column),
            }
        total = formula.total(self._patient)
        steps = [(name, scope(name).values) for name in formula.define]
        steps += [
            (term if len(term) <= _LONGEST_TERM else f"term {number}", scope.value(term))
            for number, term in enumerate(formula.terms, 1)
        ]
        steps += [(formula.kind, total)] * (formula.kind != "risk") + [
            ("risk", formula.risks(total))
        ]
        for text, value in steps:
            yield {"kind": "step", "step": text, "shown": figure(value[0], 6)}

    def effects(self) -> Rows:
        changes = [(n, value) for n, each in enumerate(self._values) for value in each.along]
        risks = self._formula.risks(self._formula.total(self._varied(changes)))
        for (position, value), risk in zip(changes, risks, strict=True):
            column = self._patient.columns[position]
            answer = "" if column.kind == "number" else column.show(value)
            yield {
                "variable": column.name,
                "unit": column.unit,
                "value": value,
                "answer": answer,
                "risk": risk,
            }

    def ratios(self) -> Rows:
        formula, has_hazard = self._formula, self._hazard in self._formula.define
        if formula.kind != "log_odds" and not has_hazard:
            return
        pairs = [(n, pair) for n, each in enumerate(self._values) for pair in each.against]
        rows = self._varied([(n, value) for n, pair in pairs for value in pair])
        logs = (
            np.log(formula.scope(rows)(self._hazard).values) if has_hazard else formula.total(rows)
        )
        for (position, pair), difference in zip(pairs, logs[::2] - logs[1::2], strict=True):
            column = self._patient.columns[position]
            if column.levels and not difference:  # The equation has no term for that answer.
                continue
            yield {
                "variable": column.name,
                "contrast": _with_unit(" against ".join(map(column.show, pair)), column),
                "of": "hazard" if has_hazard else "odds",
                "ratio": math.exp(min(difference, 700)),
            }
