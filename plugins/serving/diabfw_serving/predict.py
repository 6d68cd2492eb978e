"""Writes the CSV of `diabfw predict`."""

from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from diabfw_kit.spreadsheets import escape_cell
from diabfw_kit.tables.raw import RawTable
from diabfw_kit.tables.words import fold
from diabfw_serving.model import Scored


def _inert(column: pa.Array) -> pa.Array:
    """The column, with nothing left in it that a spreadsheet would run."""
    if not pa.types.is_string(column.type):
        return column
    suspects = pc.is_in(pc.utf8_slice_codeunits(column, 0, 1), pa.array(list("=+-@\t\r")))
    if not pc.any(suspects).as_py():
        return column
    distinct = pc.dictionary_encode(column.filter(suspects))
    escaped = pa.array(map(escape_cell, distinct.dictionary.to_pylist()), pa.string())
    return pc.replace_with_mask(column, suspects, escaped.take(distinct.indices))


def write_risks(file: IO[bytes], raw: RawTable, scored: Scored) -> None:
    """Every input column as it was, and then the results."""
    results = {
        name: pa.array(values, from_pandas=True) for name, values in scored.columns().items()
    }
    results["decision"] = pa.array(
        np.nan_to_num(scored.decision).astype(np.int8), mask=scored.sheet.problems.rows
    )
    inputs = {
        f"{name} (input)" if fold(name) in results else name: column
        for name, column in raw.columns.items()
    }
    table = pa.table(
        {escape_cell(name): _inert(column) for name, column in (inputs | results).items()}
    )
    needs_quotes = any(
        pc.any(pc.match_substring_regex(column, '[",\r\n]')).as_py()
        for column in [pa.array(table.column_names), *table.columns]
        if pa.types.is_string(column.type)
    )
    style = "needed" if needs_quotes else "none"
    pyarrow.csv.write_csv(
        table, file, pyarrow.csv.WriteOptions(quoting_style=style, quoting_header=style)
    )
