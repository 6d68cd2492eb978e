"""Numbers as people write them: with either decimal mark, and with thousands marked."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diabfw import Bools, Floats

_CELLS_SAMPLED = 2000


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}((\{thousands}\d{{2}})*(\{thousands}\d{{3}})+|([ '’]\d{{3}})+)"  # noqa: RUF001
    return rf"^[+\-−]?((\d+|{grouped})(\{decimal}\d*)?|\{decimal}\d+)([eE][+-]?\d+)?$"  # noqa: RUF001


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def matches(texts: Any, pattern: str) -> Bools:
    return np.asarray(pc.fill_null(pc.match_substring_regex(texts, pattern), False))


def readings(texts: Any) -> dict[str, Bools]:
    """Which texts are numbers under each decimal mark."""
    return {mark: matches(texts, pattern) for mark, pattern in _PATTERNS.items()}


def evident_mark(columns: Iterable[dict[str, Bools]]) -> str | None:
    """The decimal mark that most numbers need, if any needs one."""
    points = commas = 0
    for valid in columns:
        points += int(np.sum(valid["."] & ~valid[","]))
        commas += int(np.sum(valid[","] & ~valid["."]))
    return None if not points + commas else "." if points >= commas else ","


def only_mark(columns: Iterable[dict[str, Bools]]) -> str | None:
    """The decimal mark that some numbers need, where none needs the other."""
    needed = {
        mark
        for valid in columns
        for mark, other in ((".", ","), (",", "."))
        if (valid[mark] & ~valid[other]).any()
    }
    return needed.pop() if len(needed) == 1 else None


def decimal_mark(columns: Iterable[Any]) -> str | None:
    """The mark that the columns of numbers agree on, going by their first cells."""
    starts = (column[:_CELLS_SAMPLED] for column in columns if pa.types.is_string(column.type))
    each = (readings(pc.unique(pc.utf8_trim_whitespace(start))) for start in starts)
    numeric = (valid for valid in each if (valid["."] | valid[","]).mean() >= 0.5)
    marks = {evident_mark([valid]) for valid in numeric} - {None}
    return marks.pop() if len(marks) == 1 else None


def parse(texts: Any, valid: Bools, mark: str) -> Floats:
    """The valid texts' values; NaN elsewhere."""
    digits = pc.replace_substring(pc.if_else(valid, texts, None), "\N{MINUS SIGN}", "-")
    digits = pc.replace_substring_regex(digits, rf"[^\d\{mark}eE\-]", "")
    return np.array(pc.replace_substring(digits, mark, ".").cast(pa.float64()))


def plain_numbers(column: Any) -> Floats | None:
    """The values of a column that needs no interpretation, as most do."""
    try:
        if pa.types.is_string(column.type):
            if pc.min(pc.binary_length(column)).as_py() == 0:
                column = pc.if_else(pc.equal(column, ""), None, column)
            column[:100].cast(pa.float64())  # A failing cast would first read the whole column.
        return np.array(column.cast(pa.float64(), safe=False))
    except pa.ArrowInvalid:
        return None
