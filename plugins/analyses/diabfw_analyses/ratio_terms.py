"""Each variable as the terms of a table of ratios."""

import math

import attrs
import numpy as np

from diabfw import Column, Fault, Floats, InputError, suggest
from diabfw_kit.gate.cells import MISSING, Cell, Cells
from diabfw_kit.gate.cohort import Gate
from diabfw_kit.gate.counts import WITHHELD


@attrs.frozen
class Term:
    label: str
    values: tuple[float, ...] = ()
    """The answers that it stands for."""
    alone: bool = True
    """Whether its ratio may be shown, where it is the only variable."""
    together: bool = True


@attrs.frozen
class Terms:
    position: int
    terms: list[Term]
    counts_rows: bool
    """Whether the number of rows that have it may be shown."""
    step: float = 1.0
    reference: Term | None = None

    def columns(self, values: Floats) -> Floats:
        """With NaN where it is missing, or is an answer that is too rare for any term."""
        if self.reference is None:
            return values[:, None] / self.step
        indicators = np.column_stack([np.isin(values, term.values) for term in self.terms])
        is_known = indicators.any(axis=1) | np.isin(values, self.reference.values)
        return np.where(is_known[:, None], indicators, np.nan)


def _of_answers(
    column: Column, values: Floats, cells: Cells, gate: Gate, reference: str | None
) -> tuple[Term, list[Term]]:
    named: dict[str, tuple[Cell, Floats]] = {}
    for number, cell in enumerate(cells.cells):
        if gate.people.are_enough(rows := (cells.place == number) & ~np.isnan(values)):
            named[cell.label.removesuffix(f" or {MISSING}")] = cell, values[rows]
    if reference is None:
        own_answers = [name for name in named if name in column.levels] or named
        commonest = max(own_answers, key=lambda name: len(named[name][1]), default="")
        reference = commonest if column.levels else column.show(float(np.nanmin(values)))
    if column.levels and reference not in (*column.levels, *named, ""):
        why = f"it has no answer {reference!r}. {suggest(reference, named)}"
        raise InputError(Fault(f"references.{column.name}", why))
    shown = reference if reference in named or not column.levels else f"[{WITHHELD}]"
    base, held = named.pop(reference, (Cell("", (), is_small=True), np.empty(0)))
    terms = [
        Term(
            f"{name} against {shown}",
            tuple(np.unique(own)),
            alone=not (
                base.is_small
                or (cells.has_small_answers and (cell.is_hidden or base.is_hidden))
                or cell.is_small
            ),
            together=not (base.is_small or cell.is_small),
        )
        for name, (cell, own) in named.items()
    ]
    return Term(reference, tuple(np.unique(held))), terms


def terms_of(
    position: int,
    column: Column,
    values: Floats,
    gate: Gate,
    reference: str | None,
    step: float | None,
) -> Terms:
    """A variable that only a few patients differ in has none."""
    if not gate.may_describe(column, values):
        return Terms(position, [], False)
    cells = gate.cells_of(column, values)
    counts_rows = cells.of_gaps is None or cells.of_gaps.is_plain
    if column.kind == "number" and not (
        reference or (cells.are_answers and cells.gap == 2 and not step)
    ):
        step = step or 10.0 ** math.floor(math.log10(np.nanstd(values)) + 0.3)
        return Terms(position, [Term(f"per {step:g} {column.unit}".strip())], counts_rows, step)
    base, terms = _of_answers(column, values, cells, gate, reference)
    return Terms(position, terms, counts_rows, reference=base)
