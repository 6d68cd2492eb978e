"""The primary model's results in each subgroup."""

import itertools
from collections.abc import Iterator, Sequence
from typing import ClassVar

import attrs
import numpy as np

import diabfw
from diabfw import (
    ANY_ROWS,
    Analysis,
    Bools,
    Cohort,
    Column,
    Estimate,
    Fault,
    Floats,
    InputError,
    Layout,
    Predictions,
    RunView,
    Values,
    option,
)
from diabfw_kit.frames import Tables, cells_of, has_enough_cases, tables
from diabfw_kit.gate.cells import Cell, Cells
from diabfw_kit.gate.cohort import MOST_ANSWERS, Gate, answers_of
from diabfw_kit.gate.people import People
from diabfw_kit.gate.summaries import coarse, round_step
from diabfw_kit.tables.words import tokens
from diabfw_kit.wording import listed

_METRICS = ("auc", "sensitivity", "specificity", "precision", "calibration_intercept")
_DEMOGRAPHIC = (
    {"sex", "gender", "性别"},
    {"age", "年龄"},
    {"race", "ethnicity", "race1", "racehispanic"},
)


def _usual_variables(run: RunView) -> list[str]:
    names = run.as_read.predictors.names
    named = ([name for name in names if words & set(tokens(name))] for words in _DEMOGRAPHIC)
    # Sites that are too many for a table of subgroups have one of their own.
    has_many_sites = run.layout.by_site and len(run.splits) > MOST_ANSWERS
    return [min(each, key=len) for each in named if each] + run.as_read.aside.names * (
        not has_many_sites
    )


def _thirds(values: Floats) -> tuple[float, ...]:
    """At round values, which are nobody's own."""
    known = values[~np.isnan(values)]
    low, *cuts, high = np.quantile(known, [0.1, 1 / 3, 2 / 3, 0.9]) if len(known) else np.zeros(4)
    if high == low:
        return (
            (float(f"{low + round_step(float(known.std()) / 10):.2g}"),)
            if len(known) and known.std()
            else ()
        )
    step = max(round_step((high - low) / 20), 1.0 * (not (known % 1).any()))
    return tuple(sorted({float(f"{round(cut / step) * step:.12g}") for cut in cuts}))


def _cells(column: Column, values: Floats, cuts: Sequence[float], gate: Gate) -> Cells:
    if not cuts:
        return gate.cells_of(column, values)
    shown = list(map(column.show, cuts))
    between = (f"{a} to under {b}" for a, b in itertools.pairwise(shown))
    labels = [f"under {shown[0]}", *between, f"{shown[-1]} and over"]
    codes = np.where(np.isnan(values), len(labels), np.searchsorted(cuts, values, "right"))
    return gate.cells(labels, codes)


def _measured(
    name: str, cell: Cell, made: Predictions, layout: Layout, people: People, rows: Bools
) -> Estimate:
    """Sensitivity, specificity and precision together would give a withheld count back."""
    metric = diabfw.component(diabfw.Metric, name)
    if cell.is_small or (cell.is_hidden and name != "auc"):
        return Estimate(None, None, None)
    if not people.are_enough(np.flatnonzero(rows)[metric.counted(made)]):
        return Estimate(None, None, None)
    found = diabfw.estimate(metric, made, layout, pooled=True)
    return coarse(found) if cell.is_hidden else found


@attrs.frozen
class Subgroups(Analysis):
    """Results by level, or by bands of a number. Each pools its rows over the folds."""

    by: tuple[str, ...] = option(
        "Any columns of the table; by default sex, age, ethnicity and the split's column.", ()
    )
    bands: dict[str, tuple[float, ...]] = option(
        "For a number, where each further band starts; by default, near its thirds.", {}
    )

    accepts: ClassVar = ANY_ROWS

    def __attrs_post_init__(self) -> None:
        for name, cuts in self.bands.items():
            if not 0 < len(cuts) < MOST_ANSWERS or not all(np.diff(cuts) > 0):
                raise InputError(Fault(f"bands.{name}", "give some rising values, as in [45, 65]"))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.by, *self.bands]))

    def _variables(self, run: RunView) -> Iterator[tuple[Column, Floats, tuple[float, ...]]]:
        cohort = run.as_read
        for name in dict.fromkeys([*(self.by or _usual_variables(run)), *self.bands]):
            source = cohort.aside if name in cohort.aside.names else cohort.predictors
            if name not in source.names:
                raise InputError(
                    f"there is no column {name!r}. {diabfw.suggest(name, source.names)}"
                )
            column, values = source.column(name), source[name]
            if name in self.bands and column.kind != "number":
                raise InputError(Fault("bands", f"{name!r} is not a number"))
            if run.layout.by_site and name in cohort.aside.names[:1] and not column.levels:
                codes, place = np.unique(values, return_inverse=True)
                column, values = (
                    Column(name, "category", tuple(map(column.show, codes.tolist()))),
                    1.0 * place,
                )
            yield (
                column,
                values,
                self.bands.get(name) or (() if answers_of(column, values) else _thirds(values)),
            )

    def settled(self, run: RunView) -> Values:
        return {
            "by": self.by,
            "bands": {c.name: cuts for c, _, cuts in self._variables(run) if cuts},
        }

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        # A published protocol may have rescaled the columns, but its real rows are the file's.
        numbers, order = run.cohort.rows[run.positions], np.argsort(run.as_read.rows)
        real = np.flatnonzero(numbers != diabfw.SYNTHETIC)
        scored, place = np.unique(
            order[np.searchsorted(run.as_read.rows, numbers[real], sorter=order)],
            return_inverse=True,
        )
        cohort = _without_columns(run.as_read).take(scored)
        gate, people = Gate(cohort), People(cohort.groups[place], cohort.outcome[place])
        # Folds' scores may differ in scale, but their risks are comparable.
        primary, layout = next(iter(run.predictions.values())).take(real), run.layout.take(real)
        primary, found = attrs.evolve(primary, score=primary.risk), []
        for column, values, cuts in self._variables(run):
            cells = _cells(column, values[scored], cuts, gate)
            for number, cell in enumerate(
                cells.cells if cells.cells[1:] and cells.are_answers else ()
            ):
                inside = cells.place == number
                cases = None if cell.is_hidden else int(cohort.outcome[inside].sum())
                what = dict[str, object](variable=column.name, subgroup=cell.label)
                what |= {"rows": int(inside.sum()), "cases": cases}
                own = primary.take(rows := inside[place]), layout.take(rows)
                found += [
                    what | {"metric": name} | cells_of(_measured(name, cell, *own, people, rows))
                    for name in _METRICS
                ]
        return tables(subgroups=found * has_enough_cases(run))

    def describe(self) -> str:
        named = f" of {listed(self.by)}" * bool(self.by)
        return f"The primary model's predictions were also measured within subgroups{named}."


def _without_columns(cohort: Cohort) -> Cohort:
    return attrs.evolve(cohort, predictors=cohort.predictors.select([]), ingredients=None)
