"""Reads one variable from its column, and says what is wrong or unusual in each cell."""

from collections.abc import Callable

import attrs
import numpy as np

from diabfw import Bools, Floats
from diabfw_kit.tables import words
from diabfw_kit.tables.cells import Series, Style
from diabfw_kit.tables.derived import converted
from diabfw_kit.tables.raw import RawTable
from diabfw_kit.tables.reader import type_cells
from diabfw_kit.tables.units import unit_key
from diabfw_serving.intake.definitions import Definition
from diabfw_serving.intake.places import Place
from diabfw_serving.intake.remarks import Remark, Remarks
from diabfw_serving.intake.typed import STRAY, Typed, untangled
from diabfw_serving.profiles import within

_FEWEST_FOR_A_SHIFT = 5
_MANY_ZEROS = 0.1
_MOST_LEVELS_LISTED = 20


@attrs.frozen(eq=False)
class Sheet:
    """A table that is being read, and what has been found in it."""

    raw: RawTable
    decimal: str | None
    date_format: str | None
    problems: Remarks
    notes: Remarks
    shifts: list[Remark] = attrs.Factory(list)
    """The problems of whole columns."""


def judge(
    sheet: Sheet,
    definition: Definition,
    about: tuple[str, ...],
    values: Floats,
    rows: Bools,
    unit: str,
    quoted: Callable[[int], str],
) -> None:
    """Refuse the impossible among these rows, and note the unusual. Those that count as blank
    become NaN. Limits are stated in `unit`."""
    limits, profile = definition.limits, definition.profile
    impossible, unusual = rows & limits.is_impossible(values), rows & limits.is_unusual(values)
    if impossible.any():
        discarded, odd = (
            impossible & within(values, s) for s in (profile.discarded, profile.oddities)
        )
        values[discarded] = np.nan
        sheet.notes.add(
            about[:1], discarded, "outside its range, and taken as blank, as in training"
        )
        sheet.notes.add(
            about[:1], odd, "not a possible value, but the model was trained on the like"
        )
        span = limits.span(limits.possible, unit)
        why = f"is outside {'its range' if limits.variable.range else 'what is possible'}, {span}"
        why = why if limits.is_known else "is too far from the training values to be believed"
        if profile.steps:
            why = f"is not on its scale, {span}" if profile.steps == "scale" else "is no count"
        sheet.problems.add(
            about,
            impossible & ~discarded & ~odd,
            lambda row: f"{quoted(row)} {why}; check its typing{' and its unit' * bool(unit)}",
        )
    if (unusual := unusual & ~impossible).any():
        low, high = profile.usual
        span = limits.span((min(low, 0) if profile.zeros > _MANY_ZEROS else low, high), unit)
        sheet.notes.add(about[:1], unusual, f"beyond the training range, {span}; check its typing")


class Cells:
    """One variable's column."""

    def __init__(self, sheet: Sheet, definition: Definition, place: Place) -> None:
        self._sheet, self._definition, self._place = sheet, definition, place
        self._about, self._limits = (definition.name,), definition.limits
        self._typed = Typed(sheet.raw.columns[place.header])
        self.is_filled = np.zeros(sheet.raw.rows, dtype=bool)

    def as_typed(self, row: int) -> str:
        cell = self._sheet.raw.columns[self._place.header][row].as_py()
        text = f"{cell:.12g}" if isinstance(cell, float) else str(cell).strip()
        has_unit = any(rows[row] for rows in self._typed.units.values())
        return text if has_unit else f"{text} {self._place.unit or ''}".strip()

    def read(self) -> Series:
        definition, raw, header = self._definition, self._sheet.raw, self._place.header
        plain, codes = definition.plain, self._place.codes
        if codes:
            plain = attrs.evolve(plain, missing=codes.missing, recode=codes.recode)
        elif unit_key(self._place.unit or "") != unit_key(definition.header_unit):
            # In another unit, the training table's 999 may be a real value.
            codes_kept = (c for c in plain.missing if not isinstance(c, int | float) or c <= 0)
            plain = attrs.evolve(plain, missing=tuple(codes_kept))
        if plain.kind == "number":
            self._typed = untangled(
                self._typed.column,
                [words.fold(code) for code in (*plain.missing, *plain.recode)],
                self._limits.units,
                self._choose,
                self._sheet.decimal,
                points_may_group=raw.semicolons,
            )
            raw = attrs.evolve(raw, columns={header: self._typed.column})
        series = type_cells(raw, header, plain, Style(".", self._sheet.date_format))
        for rows in self._typed.units.values():  # A number with its unit is no code.
            series.values[rows] = np.asarray(self._typed.values)[rows]
        self.is_filled = ~np.isnan(series.values)
        if series.unreadable is not None and series.unreadable.any():
            self._refuse(series.unreadable, self._unreadable(series.why, series))
        if definition.spellings:
            series = attrs.evolve(series, spellings={**definition.spellings, **series.spellings})
        return self._measured(series) if plain.kind == "number" else series

    def _unreadable(self, why: str, series: Series) -> str:
        if series.kind == "category":
            return f"is not one of its levels ({', '.join(series.levels[:_MOST_LEVELS_LISTED])})"
        if series.kind == "date":
            return f"{why.partition('; ')[0]}; write it as 2020-01-31"
        return why.partition("; ")[0]

    def _refuse(self, rows: Bools, why: str) -> None:
        raw, header = self._sheet.raw, self._place.header
        self.is_filled |= rows
        self._sheet.problems.add(self._about, rows, lambda n: f"{raw.cell(header, n)!r:.60} {why}")

    def _choose(self, point: Floats, comma: Floats, unit: str) -> Floats:
        """The reading that is usual, if the other is impossible; or else the training table's."""
        limits, chosen = self._limits, np.full(len(point), np.nan)
        unit, trained = unit or self._place.unit or self._definition.unit, limits.variable.decimal
        for mark, given, other in ((".", point, comma), (",", comma, point)):
            values = limits.into(given, unit)
            is_sole = ~limits.is_unusual(values) & limits.is_impossible(limits.into(other, unit))
            is_sole |= (
                limits.profile.whole
                & (given % 1 == 0)
                & (other % 1 > 0)
                & ~limits.is_unusual(values)
            )
            chosen = np.where(is_sole | (np.isnan(chosen) & (mark == trained)), given, chosen)
        return chosen

    def _measured(self, series: Series) -> Series:
        """In the model's unit. A refused cell may be anything."""
        definition, place, given = self._definition, self._place, series.values
        units, open_rows = dict(self._typed.units), ~np.isnan(given)
        is_as_trained = (
            self._typed.unclear is None and place.unit == definition.unit == place.implied
        )
        if is_as_trained and len(given) < _FEWEST_FOR_A_SHIFT and self._limits.are_usual(given):
            return series  # As for most single patients, who should not wait for the checks below.
        if self._typed.unclear is not None:
            why = "could have a decimal or a thousands mark; write it as 1200 or as 1.2"
            self._refuse(self._typed.unclear, why)
            open_rows &= ~self._typed.unclear
            self._sheet.notes.add(self._about, np.asarray(self._typed.grouped), "read as thousands")
        if (stray := units.pop(STRAY, None)) is not None:
            known = " or ".join(self._limits.units[:4])
            self._refuse(stray, f"is not a number{f' in {known}' * bool(known)}")
            open_rows &= ~stray
        bare = open_rows & ~np.any([*units.values(), ~open_rows], axis=0)
        if place.unit is None:
            either = f"{definition.header_unit} or in {definition.unit}"
            self._refuse(bare, f"could be in {either}; give its unit")
        elif self._refuse_a_shift(given[bare], place.unit):
            return series
        else:
            doubted = self._refuse_doubts(given, bare, place.unit)
            units[place.unit] = units.get(place.unit, False) | (bare & ~doubted)

        values, compared = given.copy(), None
        for unit, rows in units.items():
            if unit_key(unit) != unit_key(definition.unit):
                made = converted(series, definition.variable.quantity, unit, definition.unit)
                compared = np.where(
                    rows, np.asarray(made.compared), given if compared is None else compared
                )
                values[rows] = made.values[rows]
            if place.implied and unit_key(unit) != unit_key(place.implied):
                self._sheet.notes.add(self._about, rows, f"converted from {unit}")
            judge(
                self._sheet, definition, self._about, values, rows & open_rows, unit, self.as_typed
            )
        return attrs.evolve(series, values=values, compared=compared)

    def _refuse_doubts(self, given: Floats, bare: Bools, unit: str) -> Bools:
        """A possible value that is likelier a code, or in another unit, needs its unit said."""
        limits, profile = self._limits, self._definition.profile
        values = limits.into(given, unit)
        doubted = bare & limits.is_unusual(values)
        if not doubted.any():
            return doubted
        doubted &= ~limits.is_impossible(values) & ~within(values, profile.oddities)
        fix = f"; if it is right, write {unit} after it" * bool(unit)
        is_code = doubted & limits.is_a_code(given, values)
        self._refuse(is_code, f"looks like a code for no answer{fix}")
        if self._place.declared is not None:
            return is_code
        is_other = doubted & ~is_code & limits.is_in_another_unit(given, unit)
        self._refuse(is_other, f"is unlikely in {unit}; check its typing and its unit{fix}")
        return is_code | is_other

    def _refuse_a_shift(self, given: Floats, unit: str) -> bool:
        limits, place, given = self._limits, self._place, given[given != 0]
        if len(given) < _FEWEST_FOR_A_SHIFT or not limits.profile.quantiles:
            return False
        median = np.asarray(np.median(given))
        if not limits.is_out_of_place(float(limits.into(median, unit))):
            return False
        usual = float(limits.out_of(np.array(limits.profile.quantile(0.5)), unit))
        figures = (
            f"zeros aside, its median is {median:.4g}, against {usual:.4g} {unit}".strip()
            + " in training"
        )
        fitting = [each for each in limits.units if limits.is_ordinary(limits.into(median, each))]
        if place.declared is not None:
            if not fitting or unit_key(unit) == unit_key(place.implied or ""):
                return False
            why = f"{unit} moves the whole column out of place ({figures}); check that unit"
        elif fitting:
            why = f"the whole column is probably in {fitting[0]} ({figures}); declare its unit"
        elif limits.units[1:] or not limits.is_on_another_scale(float(median)):
            return False
        else:
            why = f"the whole column has shifted ({figures}); give it in the training data's unit"
        self._sheet.shifts.append(Remark(self._about, why))
        self._sheet.problems.add(self._about, np.ones(self._sheet.raw.rows, dtype=bool), why)
        return True
