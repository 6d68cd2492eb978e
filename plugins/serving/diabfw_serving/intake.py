"""Reads a model's variables from a new table: by name, in the model's units, row by row."""

import functools
import re
from collections.abc import Mapping

import attrs
import numpy as np

import diabfw
from diabfw import Features, InputError, suggest
from diabfw_kit.tables.cells import Series, Style
from diabfw_kit.tables.expressions import Expression
from diabfw_kit.tables.raw import RawTable
from diabfw_kit.tables.reader import Flaw, Reader
from diabfw_kit.tables.units import converter, likely_unit, unit_key
from diabfw_kit.tables.variable import Variable
from diabfw_kit.tables.words import fold, squash
from diabfw_serving.archive import About
from diabfw_serving.screening import Refusals, screen, screen_number

_HEADER_WITH_UNIT = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")


@attrs.frozen(eq=False)
class Taken:
    features: Features
    refusals: Refusals


class Intake:
    def __init__(self, about: About) -> None:
        self.about = about
        self.profiles = {profile.column.name: profile for profile in about.profiles}
        self.every_profile = {
            profile.column.name: profile for profile in about.ingredients
        } | self.profiles
        self.variables: dict[str, Variable] = {}
        for name, table in about.variables.items():
            variable = diabfw.structure(Variable, table)
            quantity = variable.quantity_of(name)
            unit, known = variable.unit, self.every_profile.get(name)
            if quantity and not unit and known and known.quantiles:
                unit = likely_unit(quantity, known.quantile(0.5))
            self.variables[name] = attrs.evolve(variable, quantity=quantity, unit=unit)
        self.sources = {
            name: [self.named(source) for source in Expression(variable.formula).names]
            for name, variable in self.variables.items()
            if variable.formula
        }

    def named(self, name: str) -> str:
        """The variable that a user means by a name or a header."""
        if name in self.variables:
            return name
        for known, variable in self.variables.items():
            if squash(name) in (squash(known), squash(variable.column or known)):
                return known
        raise InputError(f"the model has no variable {name!r}. {suggest(name, self.variables)}")

    def headers(self) -> list[str]:
        return [*self.variables, *(v.column for v in self.variables.values() if v.column)]

    def plan(self, raw: RawTable, units: Mapping[str, str]) -> tuple[dict[str, Variable], set[str]]:
        """How to read each variable from this table, and those whose unit the user has declared."""
        declared = {self.named(name): unit for name, unit in units.items()}
        planned: dict[str, Variable] = {}
        absent: list[str] = []

        def add(name: str) -> None:
            variable = self.variables[name]
            header, unit = self._find(raw, name, variable)
            if name in self.sources and (
                not header or name in self.sources[name] or self._derivable(raw, name)
            ):
                planned[name] = variable
                for source in self.sources[name]:
                    if source not in planned:
                        add(source)
                if name in self.sources[name] and not raw.find(name):
                    absent.append(name)
            elif header is None:
                absent.append(name)
            else:
                if unit:
                    declared.setdefault(name, unit)
                # Under its own name, a variable is in the model's unit; under its header, in the
                # file's.
                as_filed = not variable.formula and squash(header) == squash(
                    variable.column or name
                )
                unit = declared.get(name) or (variable.column_unit if as_filed else None)
                planned[name] = attrs.evolve(
                    variable, column=header, formula=None, column_unit=self._convertible(name, unit)
                )

        for name in self.profiles:
            add(name)
        if absent:
            spare = [
                header
                for header in raw.columns
                if header not in {v.column for v in planned.values()}
            ]
            raise InputError(*(self._absence(raw, name, spare) for name in absent))
        return planned, set(declared)

    def _derivable(self, raw: RawTable, name: str) -> bool:
        return all(
            source in self.sources or self._find(raw, source, self.variables[source])[0]
            for source in self.sources[name]
        )

    def _find(self, raw: RawTable, name: str, variable: Variable) -> tuple[str | None, str | None]:
        """The variable's header, and the unit that the header adds, as `glucose (mmol/L)` does."""
        if header := raw.find(variable.column or name) or raw.find(name):
            return header, None
        stems = {
            squash(_HEADER_WITH_UNIT.sub(r"\1", each)) for each in (name, variable.column or name)
        }
        found = [
            m
            for header in raw.columns
            if (m := _HEADER_WITH_UNIT.fullmatch(header)) and squash(m[1]) in stems
        ]
        return (
            (found[0][0], found[0][2])
            if len(found) == 1 and variable.kind in (None, "number")
            else (None, None)
        )

    def _convertible(self, name: str, unit: str | None) -> str | None:
        variable = self.variables[name]
        if not unit or (variable.unit and unit_key(unit) == unit_key(variable.unit)):
            return None
        if not variable.unit:
            fix = "give its values as in the training data, without a unit"
            raise InputError(
                f"{name} cannot be converted from {unit}, because its unit in the model is "
                f"unknown; {fix}"
            )
        try:
            converter(variable.quantity, unit, variable.unit)
        except InputError as error:
            raise InputError(*error.under(name)) from None
        return unit

    def _absence(self, raw: RawTable, name: str, spare: list[str]) -> str:
        column = self.variables[name].column
        called = (
            f"{name!r} (or {column!r})" if column and fold(column) != fold(name) else repr(name)
        )
        near = suggest(column or name, spare)
        return (
            f"{raw.source} has no column {called}, which the model needs. "
            f"{near if near.endswith('?') else 'Add it, even if empty.'}"
        )

    def take(self, raw: RawTable, units: Mapping[str, str], decimal: str | None = None) -> Taken:
        planned, declared = self.plan(raw, units)
        data = self.about.recipe["data"]
        read = Reader(raw, planned, Style(decimal, data.get("date_format")))
        values = np.empty((raw.rows, len(self.profiles)), order="F")
        for target, (name, profile) in zip(values.T, self.profiles.items(), strict=True):
            series = read(name)
            target[:] = series.values
            if (
                profile.column.levels and series.levels != profile.column.levels
            ):  # A derived category.
                target[:] = recoded(series.values, series.levels, profile.column.levels)
        refusals = Refusals(raw.rows)
        # A weight in pounds makes a BMI that is high, but not high enough to be refused.
        for name in (
            name for name in self.every_profile if name in planned and name not in self.profiles
        ):
            given = read(name).values
            screen_number(
                name,
                given,
                self.every_profile[name],
                self.variables[name],
                name in declared,
                refusals,
            )
        for flaw in read.take_flaws():
            if flaw.implausible is not None and flaw.name in self.profiles:
                values[:, list(self.profiles).index(flaw.name)] = (
                    flaw.implausible
                )  # Screening says why.
            else:
                refusals.add(flaw.rows, functools.partial(_briefly, read, flaw))
        features = self.about.features(np.ascontiguousarray(values))
        screen(self.about, self.variables, features, declared, refusals)
        return Taken(features, refusals)


def _briefly(read: Reader, flaw: Flaw, row: int) -> str:
    """Without the advice on editing a recipe."""
    why = (
        flaw.why.partition("; ")[0]
        if "decimal" not in flaw.why
        else flaw.why.replace("under [data]", "with --decimal")
    )
    return read.describe(attrs.evolve(flaw, why=why), row)


def recoded(codes: np.ndarray, levels: tuple[str, ...], wanted: tuple[str, ...]) -> np.ndarray:
    """Positions in `levels` as positions in `wanted`; -1 for a level that it lacks."""
    model = Series("category", np.empty(0), wanted)
    places = [-1 if (code := model.code_of(level)) is None else code for level in levels]
    return np.asarray(np.take([*places, np.nan], np.nan_to_num(codes, nan=-1).astype(int)))
