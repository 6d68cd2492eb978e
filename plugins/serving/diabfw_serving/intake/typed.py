"""Numbers as they are typed: each cell by itself, with either decimal mark and with any unit."""

from collections.abc import Callable, Collection
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diabfw import Bools, Floats
from diabfw_kit.tables import numbers
from diabfw_kit.tables.units import unit_key

_NUMBER_AND_UNIT = (
    r"^(?P<number>[+\-\x{2212}]?[\d.,' \x{2019}]*\d[.,]?(?:[eE][+-]?\d+)?) ?(?P<unit>[\pL%].*)?$"
)
STRAY = "?"


@attrs.frozen(eq=False)
class Typed:
    column: Any
    """Each number as a plain one, and any other cell as it was."""
    units: dict[str, Bools] = attrs.Factory(dict)
    """The rows that name each. Those with letters that are no unit of the variable's are under
    `STRAY`."""
    unclear: Bools | None = None
    """Such as 1,200, where nothing shows whether that is 1200."""
    grouped: Bools | None = None
    """Likewise, where it was read so."""
    values: Floats | None = None


def untangled(
    column: Any,
    codes: Collection[str],
    known_units: Collection[str],
    choose: Callable[[Floats, Floats, str], Floats],
    decimal: str | None,
    *,
    points_may_group: bool,
) -> Typed:
    """`codes` are cells to leave alone. `choose` takes one of two readings in a unit, or NaN."""
    if not pa.types.is_string(column.type):
        return Typed(column)
    points_may_group |= decimal == ","
    if not points_may_group and (plain := numbers.plain_numbers(column)) is not None:
        return Typed(pa.array(plain))
    encoded = pc.dictionary_encode(pc.fill_null(column, ""))
    texts = pc.utf8_trim_whitespace(pc.utf8_normalize(encoded.dictionary, "NFKC"))
    parts = pc.extract_regex(pc.replace_substring_regex(texts, r"\s+", " "), _NUMBER_AND_UNIT)
    digits, named = (pc.fill_null(pc.struct_field(parts, key), "") for key in ("number", "unit"))
    is_code = np.asarray(pc.is_in(pc.utf8_lower(texts), pa.array(list(codes), pa.string())))
    valid = {mark: rows & ~is_code for mark, rows in numbers.readings(digits).items()}
    point, comma = (numbers.parse(digits, valid[mark], mark) for mark in ".,")
    values, spellings = np.where(valid["."], point, comma), pc.dictionary_encode(named)
    known = {unit_key(unit): unit for unit in ("", *known_units)}
    meanings = [known.get(unit_key(each), STRAY) for each in spellings.dictionary.to_pylist()]
    units = np.array(meanings)[np.asarray(spellings.indices)]

    unclear = valid["."] & valid[","] & (point != comma) & (units != STRAY)
    if decimal:
        values[unclear], unclear[:] = (point if decimal == "." else comma)[unclear], False
    elif not points_may_group or (valid["."] & ~valid[","]).any():
        unclear &= numbers.matches(digits, ",")
    is_guessed = unclear.copy()
    for unit in set(units[unclear]):
        cells = np.flatnonzero(unclear & (units == unit))
        values[cells] = choose(point[cells], comma[cells], str(unit))
        unclear[cells] = np.isnan(values[cells])
    is_grouped = is_guessed & ~unclear & (np.abs(values) > np.fmin(np.abs(point), np.abs(comma)))
    values[unclear] = point[unclear]

    is_number, rows = valid["."] | valid[","], np.asarray(encoded.indices)
    plain_texts = pc.if_else(is_number, pa.array(values).cast(pa.string()), texts)
    naming = {str(unit): (is_number & (units == unit))[rows] for unit in set(meanings) - {""}}
    return Typed(plain_texts.take(rows), naming, unclear[rows], is_grouped[rows], values[rows])
