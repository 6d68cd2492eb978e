"""Adds the columns of a further file to a table's rows."""

from collections.abc import Collection, Sequence
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diabfw import Finding, InputError
from diabfw_kit.tables.dataset import Joined
from diabfw_kit.tables.files import read_table
from diabfw_kit.tables.raw import RawTable, check_size
from diabfw_kit.tables.words import MISSING, fold


def _spelling(cells: Any, *, as_number: bool) -> Any:
    """One text for each way to write a key. A file of numbers has lost any leading zeros."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_finite(cells), cells, None).cast(pa.decimal128(38, 6))
    text = pc.utf8_lower(pc.utf8_trim_whitespace(cells.cast(pa.string())))
    text = pc.replace_substring_regex(text, r"^(\d+)[.,]0+$", r"\1")
    text = pc.replace_substring_regex(text, r"^0+(\d+)$", r"\1") if as_number else text
    return pc.if_else(pc.is_in(text, pa.array(MISSING)), None, text)


def _keys(tables: Sequence[RawTable], names: Sequence[str]) -> list[Any]:
    parts = []
    for name in names:
        columns = [table.columns[table.header(name)] for table in tables]
        as_number = not all(pa.types.is_string(column.type) for column in columns)
        parts.append([_spelling(column, as_number=as_number) for column in columns])
    return [pc.binary_join_element_wise(*each, "\0") for each in zip(*parts, strict=True)]


def join(table: RawTable, joined: Joined, wanted: Collection[str]) -> RawTable:
    """Every row of `table` stays, once. One with no match gets gaps."""
    other = read_table(joined.path, wanted, encoding=joined.encoding, sheet=joined.sheet)
    ours, theirs = _keys([table, other], joined.keys)
    on, has_key = " and ".join(map(repr, joined.keys)), np.asarray(pc.is_valid(theirs))
    first = np.asarray(pc.index_in(theirs, theirs))
    is_used = np.asarray(pc.is_in(theirs, ours, skip_nulls=True))
    if len(again := np.flatnonzero(has_key & is_used & (first != np.arange(other.rows)))):
        places = " and ".join(other.place(int(row)) for row in (first[again[0]], again[0]))
        raise InputError(
            f"{other.source} repeats a value of {on} in {len(again):,} rows, as in {places}, so "
            "the join would multiply rows. Keep one row for each, or add a column to on"
        )
    match = pc.index_in(ours, theirs, skip_nulls=True)
    if match.null_count == table.rows:
        raise InputError(f"no value of {on} is in both {table.source} and {other.source}")
    taken, keys = set(map(fold, table.columns)), set(map(other.header, joined.keys))
    names = {
        header: f"{header} ({joined.path.stem})" if fold(header) in taken else header
        for header in other.columns
        if header not in keys
    }
    check_size(table.source, len(table.columns) + len(names), table.rows)
    renamed = ", ".join(repr(new) for old, new in names.items() if old != new)
    message = (
        f"{other.source} was joined on {on}. {match.null_count:,} of {table.rows:,} rows have no "
        f"match in it, and get gaps; {np.sum(~is_used):,} of its {other.rows:,} rows match none."
    ) + f" Where a header was taken, its columns are called {renamed}." * bool(renamed)
    return attrs.evolve(
        table,
        columns=table.columns | {new: other.columns[old].take(match) for old, new in names.items()},
        semicolons=table.semicolons or other.semicolons,
        labels={**table.labels, **{names[h]: v for h, v in other.labels.items() if h in names}},
        unusable={
            **table.unusable,
            **{names[h]: v for h, v in other.unusable.items() if h in names},
        },
        joined={**table.joined, **dict.fromkeys(names.values(), (other, match))},
        findings=(*table.findings, Finding("joined", message)),
    )
