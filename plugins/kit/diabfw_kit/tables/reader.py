"""Reads variables, columns and expressions from a raw table, each only when it is asked for."""

from collections.abc import Iterator, Mapping

import attrs
import numpy as np

from diabfw import Bools, Floats, InputError
from diabfw_kit.tables.cells import Series, Style, type_column
from diabfw_kit.tables.derived import as_category, computed, converted, own_column, with_own_columns
from diabfw_kit.tables.expressions import Expression
from diabfw_kit.tables.labels import as_shown
from diabfw_kit.tables.numbers import decimal_mark
from diabfw_kit.tables.raw import RawTable
from diabfw_kit.tables.variable import Variable
from diabfw_kit.tables.words import fold

_LONGEST_CHAIN = 20


@attrs.frozen(eq=False)
class Flaw:
    """Rows in which a variable could not be read, or lay outside its range."""

    name: str
    header: str | None
    rows: Bools
    why: str
    implausible: Floats | None = None
    """The variable's values before those outside its range were made missing."""


def type_cells(
    raw: RawTable, header: str, variable: Variable, style: Style, *, as_labels: bool = False
) -> Series:
    """One column, by its labels if it has any."""
    if header in raw.unusable:
        raise InputError(raw.unusable[header])
    if header not in raw.labels:
        return type_column(raw.columns[header], variable, style, as_labels=as_labels)
    shown = as_shown(raw.columns[header], raw.labels[header], variable)
    style = attrs.evolve(style, decimal=".")
    series = type_column(shown.column, variable, style, as_labels=bool(as_labels or shown.order))
    if len(series.levels) > 2 and variable.levels is None and shown.order:
        codes = dict.fromkeys(map(series.code_of, shown.order)) | dict.fromkeys(
            range(len(series.levels))
        )
        ordered = tuple(series.levels[code] for code in codes if code is not None)
        series = type_column(shown.column, attrs.evolve(variable, kind=None, levels=ordered), style)
    return attrs.evolve(series, spellings=shown.spellings)


class Reader:
    def __init__(
        self,
        raw: RawTable,
        variables: Mapping[str, Variable],
        style: Style,
        known: Mapping[str, Series] | None = None,
    ) -> None:
        """`known` are variables that have been read already."""
        self.raw = raw
        self._known = known or {}
        self.variables = with_own_columns(variables) | {
            name: Variable(levels=each.levels or None, unit=each.unit or None)
            for name, each in self._known.items()
        }
        usual = style.decimal or decimal_mark(raw.columns.values())
        self._style = attrs.evolve(style, usual_decimal=usual, semicolons=raw.semicolons)
        self._declared = {fold(name): name for name in self.variables}
        self._read: dict[tuple[str, str], tuple[Series, list[Flaw]]] = {}
        self._open: list[str] = []
        self._flaws: list[Flaw] = []

    def resolve(self, name: str) -> str:
        """The variable that `name` means or, failing that, the header."""
        return self._declared.get(fold(name)) or self.raw.header(name, self.variables)

    def __call__(self, name: str, /, *, as_labels: bool = False) -> Series:
        return self._get(self.resolve(name), "labels" if as_labels else "")

    def labels(self, name: str) -> Series:
        """A variable as a category, whatever it holds."""
        return self._get(self.resolve(name), "category")

    def evaluate(self, text: str) -> Series:
        def lookup(name: str, /, *, as_labels: bool = False) -> Series:
            is_own = self._open and fold(name) == fold(self._open[-1]) and self.raw.find(name)
            return self(own_column(self._open[-1]) if is_own else name, as_labels=as_labels)

        return computed(Expression(text), lookup, self.raw.rows)

    def take_flaws(self) -> list[Flaw]:
        """The flaws of whatever was read since the last call."""
        flaws, self._flaws = list(dict.fromkeys(self._flaws)), []
        return flaws

    def describe(self, flaw: Flaw, row: int) -> str:
        if flaw.implausible is not None:
            return f"{flaw.name}: {flaw.implausible[row]:g} {flaw.why}"
        cell = self.raw.cell(flaw.header or "", row)
        why = "repeats the header; delete that row" if fold(cell) == fold(flaw.header) else flaw.why
        return f"column {flaw.header!r}: {cell!r:.60} {why}"

    def complaints(self, flaws: list[Flaw], among: Bools) -> Iterator[str]:
        """A message for each flaw of reading that touches these rows."""
        for flaw in flaws:
            rows = np.flatnonzero(flaw.rows & among)
            if len(rows) and flaw.implausible is None:
                more = (
                    f" ({len(rows) - 1:,} more cells of this column too)" if rows[1:].size else ""
                )
                where = self.raw.where(flaw.header, first := int(rows[0]))
                yield f"{where}, {self.describe(flaw, first)}{more}"

    def _get(self, name: str, mode: str) -> Series:
        if (name, mode) not in self._read:
            if name in self._open or len(self._open) > _LONGEST_CHAIN:
                chain = " -> ".join([*self._open, name])
                raise InputError(
                    f"formulas form a cycle, or a chain of over {_LONGEST_CHAIN}: {chain}"
                )
            earlier, self._flaws = self._flaws, []
            self._open.append(name)
            try:
                self._read[name, mode] = self._variable(name, mode), self._flaws
            finally:
                self._open.pop()
                self._flaws = earlier
        series, flaws = self._read[name, mode]
        self._flaws += flaws
        return series

    def _column(self, name: str, header: str, variable: Variable, mode: str) -> Series:
        if mode == "category" and not variable.range and not variable.column_unit:
            variable = attrs.evolve(variable, kind="category")
        variable = attrs.evolve(
            variable, missing=variable.missing + self._style.missing_codes(header)
        )
        series = type_cells(self.raw, header, variable, self._style, as_labels=bool(mode))
        if series.unreadable is not None and series.unreadable.any():
            self._flaws.append(Flaw(name, header, series.unreadable, series.why))
        return attrs.evolve(series, sources=frozenset([header]), unreadable=None)

    def _variable(self, name: str, mode: str) -> Series:
        variable = self.variables.get(name, Variable())
        if name in self._known:
            series = self._known[name]
        elif variable.formula is None:
            series = self._column(name, self.raw.header(variable.column or name), variable, mode)
            if series.unit and variable.unit:  # What its cells say of themselves counts most.
                variable = attrs.evolve(variable, column_unit=series.unit)
        else:
            series = self.evaluate(variable.formula)
        if variable.column_unit and variable.unit:
            try:
                quantity = variable.quantity_of(name)
                series = converted(series, quantity, variable.column_unit, variable.unit)
            except InputError as error:
                raise InputError(*error.under(name)) from None
        if variable.range:
            (low, high), values = variable.range, series.values
            outside = (values < low) | (values > high)
            if outside.any():
                why = f"is outside its range, {low:g} to {high:g} {variable.unit or ''}".strip()
                self._flaws.append(Flaw(name, None, outside, why, values))
                series = attrs.evolve(series, values=np.where(outside, np.nan, values))
        if series.kind != "category" and (mode == "category" or variable.kind == "category"):
            series = as_category(series)
        return attrs.evolve(
            series, unit=variable.unit or series.unit, is_partial=self._style.partial
        )
