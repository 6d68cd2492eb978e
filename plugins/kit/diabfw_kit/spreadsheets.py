"""CSV files in which text stays text, both in a spreadsheet and when read back."""

import csv
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_NUMBER = re.compile(r"[+-]?[\d.,]+([eE][+-]?\d+)?")
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r", "'")


def escape_cell(cell: str) -> str:
    """A quote goes before what a spreadsheet would take for a formula. A number is left alone."""
    is_formula = cell.startswith(_STARTS_A_FORMULA) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Only text is quoted. The byte-order mark tells Excel that the file is UTF-8."""
    path.parent.mkdir(exist_ok=True)
    cells = table.astype(object).where(table.notna(), "")
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
            [escape_cell(cell) if isinstance(cell, str) else cell + 0 for cell in row]
            for row in (table.columns, *cells.to_numpy())
        )


def read_table(path: Path) -> pd.DataFrame:
    import pandas as pd

    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
        header, *body = (
            [c.removeprefix("'") if isinstance(c, str) else c for c in row] for row in rows
        )
    columns = {}
    for position, name in enumerate(header):
        cells = [row[position] for row in body]
        is_text = any(isinstance(cell, str) and cell for cell in cells)
        columns[name] = pd.Series(
            cells if is_text else [c if c != "" else None for c in cells],
            dtype=object if is_text else float,
        )
    return pd.DataFrame(columns)
