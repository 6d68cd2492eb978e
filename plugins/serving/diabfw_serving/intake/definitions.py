"""What a model knows of each variable. Every door reads, asks and explains by this."""

import functools
from collections.abc import Iterator, Mapping

import attrs

import diabfw
from diabfw import Column, InputError, suggest
from diabfw_kit.tables.derived import own_column, sources_of, with_own_columns
from diabfw_kit.tables.expressions import Expression
from diabfw_kit.tables.units import likely_unit, unit_in, unit_key
from diabfw_kit.tables.variable import Label, Variable
from diabfw_kit.tables.words import fold, squash
from diabfw_serving.archive import About
from diabfw_serving.intake.limits import Limits
from diabfw_serving.profiles import Profile


@attrs.frozen(eq=False)
class Definition:
    name: str
    variable: Variable
    """With its kind, its quantity and its unit, as far as they are known."""
    profile: Profile
    limits: Limits
    formula: Expression | None
    sources: tuple[str, ...]
    alias: str | None
    """Its own name, where that can mean nothing but this variable in the model's unit."""

    @property
    def unit(self) -> str:
        return self.variable.unit or ""

    @property
    def header(self) -> str | None:
        """Its column in the training table."""
        return None if self.formula else self.variable.column or self.name

    @property
    def header_unit(self) -> str:
        return self.unit if self.formula else self.variable.column_unit or self.unit

    @property
    def label(self) -> str:
        return self.variable.label or (self.alias or self.header or self.name).replace("_", " ")

    @functools.cached_property
    def plain(self) -> Variable:
        """How to type its cells, before any unit or range."""
        ours = self.variable
        levels = ours.levels or self.profile.column.levels or None
        return Variable(
            kind=ours.kind, levels=levels, unit=ours.unit, missing=ours.missing, recode=ours.recode
        )

    @property
    def spellings(self) -> Mapping[str, Label]:
        """So that a formula can name a value by its code or by its label."""
        return {} if self.variable.kind == "binary" else self.variable.recode

    @property
    def is_converted(self) -> bool:
        return unit_key(self.header_unit) != unit_key(self.unit)


def _completed(name: str, variable: Variable, profile: Profile | None) -> Variable:
    kind = variable.kind or (profile.column.kind if profile else None)
    variable = attrs.evolve(variable, quantity=variable.quantity_of(name), kind=kind)
    if variable.unit or kind != "number":
        return variable
    unit = unit_in(variable.column or name) or unit_in(name)
    if not unit and variable.quantity and profile and profile.quantiles:
        unit = likely_unit(variable.quantity, profile.quantile(0.5))
    return attrs.evolve(variable, unit=unit)


def _in_order(sources: Mapping[str, tuple[str, ...]], names: list[str]) -> Iterator[str]:
    for name in names:
        yield from _in_order(sources, list(sources[name]))
        yield name


def definitions_of(about: About) -> dict[str, Definition]:
    """Each comes after those that it is made from."""
    profiles = {each.column.name: each for each in about.ingredients + about.profiles}
    variables = with_own_columns(
        {name: diabfw.structure(Variable, table) for name, table in about.variables.items()}
    )
    by_fold = {fold(name): name for name in variables}
    sources = {
        name: tuple(by_fold[fold(source)] for source in sources_of(name, variable))
        for name, variable in variables.items()
    }
    headers = {squash(v.column or n): n for n, v in variables.items() if not v.formula}
    found = {}
    for name in dict.fromkeys(_in_order(sources, [each.column.name for each in about.profiles])):
        variable = _completed(name, variables[name], profiles.get(name))
        profile = profiles.get(name) or Profile(Column(name), 0)
        owner = headers.get(squash(name))
        is_own = owner is None or (owner == name and not variable.column_unit)
        found[name] = Definition(
            name,
            variable,
            profile,
            Limits.of(name, variable, profile),
            Expression(variable.formula) if variable.formula else None,
            sources[name],
            name if is_own and name != own_column(variable.column or "") else None,
        )
    return found


def named(definitions: Mapping[str, Definition], name: str) -> list[Definition]:
    """The variables that a user means by a header or a name."""
    for field in ("header", "name"):
        if found := [
            d for d in definitions.values() if squash(getattr(d, field) or "") == squash(name)
        ]:
            return found
    raise InputError(f"the model has no variable {name!r}. {suggest(name, definitions)}")
