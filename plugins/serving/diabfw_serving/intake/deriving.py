"""A derived variable: computed from its sources, or as given where one of them is blank."""

from collections.abc import Mapping

import attrs
import numpy as np

from diabfw import Bools, Floats
from diabfw_kit.tables.cells import Series
from diabfw_kit.tables.derived import as_category, computed, converted, disagree, own_column
from diabfw_kit.tables.expressions import Expression
from diabfw_kit.tables.words import fold
from diabfw_serving.intake.definitions import Definition
from diabfw_serving.intake.reading import Sheet, judge


def evaluate(formula: Expression, series: Mapping[str, Series], rows: int, own: str = "") -> Series:
    names = {fold(name): name for name in series} | {fold(own): own_column(own)}
    return computed(formula, lambda name, as_labels=False: series[names[fold(name)]], rows)


def has_its_sources(definition: Definition, series: Mapping[str, Series], rows: int) -> Bools:
    found = np.ones(rows, dtype=bool)
    for source in definition.sources:
        found &= ~np.isnan(series[source].values)
    return found


def by_its_formula(definition: Definition, series: Mapping[str, Series], rows: int) -> Series:
    assert definition.formula
    variable, made = (
        definition.variable,
        evaluate(definition.formula, series, rows, definition.name),
    )
    if variable.column_unit:
        return converted(made, variable.quantity, variable.column_unit, definition.unit)
    return made


def _as_numbers(series: Series) -> Floats:
    if not series.levels:
        return series.values
    numbers = np.array([*map(float, series.levels), np.nan])
    return np.asarray(numbers[np.nan_to_num(series.values, nan=-1).astype(int)])


def derive(
    sheet: Sheet, definition: Definition, given: Series, series: Mapping[str, Series]
) -> Series:
    about, rows = (definition.name, *definition.sources), sheet.raw.rows
    made, stated = by_its_formula(definition, series, rows), _as_numbers(given)
    is_whole, is_sound = has_its_sources(definition, series, rows), ~sheet.problems.about(about)
    if not definition.profile.undefined:
        undefined = is_whole & is_sound & np.isnan(made.values)
        sheet.problems.add(about, undefined, "the formula has no value for these")
    if not np.isnan(stated).all():
        sheet.problems.add(
            about,
            is_whole & is_sound & disagree(stated, made.values),
            lambda n: f"{stated[n]:.4g} was given, but its sources make it {made.values[n]:.3g}",
        )
    is_given = ~is_whole & ~np.isnan(stated)
    values = np.where(is_given, stated, made.values)
    if definition.variable.kind == "number":
        judged, unit = is_sound & ~is_given, definition.unit
        judge(sheet, definition, about, values, judged, unit, lambda n: f"{made.values[n]:.3g}")
    compared = None if made.compared is None else np.where(is_given, stated, made.compared)
    result = attrs.evolve(made, values=values, compared=compared)
    return as_category(result) if definition.variable.kind == "category" else result
