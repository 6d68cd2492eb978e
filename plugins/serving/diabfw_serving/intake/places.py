"""Where a table holds each variable, and in what unit."""

import re
from collections.abc import Mapping

import attrs

from diabfw import InputError, suggest
from diabfw_kit.tables.raw import RawTable
from diabfw_kit.tables.units import converter, unit_key
from diabfw_kit.tables.variable import Variable
from diabfw_kit.tables.words import fold, squash
from diabfw_serving.intake.definitions import Definition

_HEADER_WITH_UNIT = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")


@attrs.frozen
class Place:
    header: str
    implied: str | None
    """The unit that the header's name means; None where it could mean two."""
    declared: str | None = None
    codes: Variable | None = None
    """Its `missing` and `recode`, where they are not those of the training table."""

    @property
    def unit(self) -> str | None:
        return self.implied if self.declared is None else self.declared


def stem_of(header: str) -> str:
    """Without a unit in brackets."""
    return squash(found[1] if (found := _HEADER_WITH_UNIT.fullmatch(header)) else header)


def place_of(definition: Definition, raw: RawTable) -> Place | None:
    """Under its header, a variable is in the training file's unit; under its name, the model's."""
    header, name = definition.header, definition.name
    if header and (found := raw.find(header)):
        is_twin = header != name and squash(header) == squash(name) and definition.is_converted
        return Place(found, None if is_twin and found != header else definition.header_unit)
    if definition.alias and (found := raw.find(name)):
        return Place(found, definition.unit)
    stems = {stem_of(each) for each in (header, definition.alias) if each}
    with_units = map(_HEADER_WITH_UNIT.fullmatch, raw.columns)
    stated = [each for each in with_units if each and squash(each[1]) in stems]
    if len(stated) == 1 and definition.variable.kind in (None, "number"):
        return Place(stated[0][0], definition.header_unit, stated[0][2])
    return None


def check_unit(definition: Definition, unit: str) -> None:
    if definition.unit:
        converter(definition.variable.quantity, unit, definition.unit)
    elif unit_key(unit):
        fix = "give it as in the training data, without a unit"
        raise InputError(f"cannot convert {unit}, because the model's unit is unknown; {fix}")


def absence(definition: Definition, raw: RawTable, places: Mapping[str, Place]) -> str:
    first, *others = {fold(n): n for n in (definition.header, definition.alias) if n}.values()
    called = f"{first!r} (or {others[0]!r})" if others else repr(first)
    near = suggest(first, raw.columns.keys() - {place.header for place in places.values()})
    return (
        f"{raw.source} has no column {called}, which the model needs. "
        f"{near if near.endswith('?') else 'Add it, even if empty.'}"
    )
