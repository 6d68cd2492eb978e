"""Reads a table of any supported format."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from diabfw import InputError
from diabfw_kit.tables.delimited import read_delimited
from diabfw_kit.tables.raw import LARGEST_FILE_BYTES, RawTable, assemble, check_size

if TYPE_CHECKING:
    import pandas as pd

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_STATISTICAL = {
    ".sav": "sav",
    ".zsav": "sav",
    ".por": "por",
    ".dta": "dta",
    ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
}


def is_binary_format(path: Path) -> bool:
    return path.suffix.lower() in (*_WORKBOOKS, *_STATISTICAL, ".parquet")


def read_table(
    path: Path,
    wanted: Collection[str] = (),
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> RawTable:
    """`wanted` are column names that help to find the header, the separator and the sheet."""
    suffix = path.suffix.lower()
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise InputError(f"{path.name} is over {LARGEST_FILE_BYTES / 1e9:.0f} GB, the limit")
        if suffix in _WORKBOOKS:
            from diabfw_kit.tables.workbooks import read_workbook

            return read_workbook(path, wanted, sheet)
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        if suffix in _STATISTICAL:
            return _read_statistical(path, _STATISTICAL[suffix], encoding)
        return read_delimited(path, wanted, encoding or "utf-8")
    except FileNotFoundError:
        raise InputError(f"there is no file {path}; check its name and folder") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except InputError, MemoryError:
        raise
    except Exception as error:  # Whatever a file's bytes lead a library to is a fault of the file.
        fix = "save it again, or as CSV"
        raise InputError(f"{path.name} cannot be read ({error!s:.200}); {fix}") from error


def _place(row: int) -> str:
    return f"row {row + 1}"


def _is_single_precision(column: Any) -> bool:
    """Stata's floats, and whatever has been through them, arrive widened: 5.7 as 5.69999981."""
    with np.errstate(over="ignore"):
        for part in (column[:100], column):
            values = part.to_numpy(zero_copy_only=False)
            if not np.array_equal(values.astype(np.float32), values, equal_nan=True):
                return False
    present = values[np.isfinite(values)]
    return bool((present * 2**10 % 1).any() and np.abs(present).max() < 2**24)


def _plain(column: Any) -> Any:
    """An Arrow column as numbers or as text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type))
    if pa.types.is_float32(kind) or (pa.types.is_float64(kind) and _is_single_precision(column)):
        return column.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
    # Integers stay exact, for long identifiers.
    is_number = pa.types.is_integer(kind) or pa.types.is_float64(kind)
    return column if is_number else column.cast(pa.string())


def _from_arrow(
    source: str,
    headers: list[str],
    columns: list[Any],
    labels: Mapping[str, Mapping[float, str]] | None = None,
) -> RawTable:
    unusable = {}
    for position, column in enumerate(columns):
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        try:
            columns[position] = _plain(whole)
        except pa.ArrowException:
            columns[position] = pa.array(["?"] * len(whole))
            held = f"holds {whole.type}, not numbers or text"
            unusable[position] = f"{source}, column {headers[position]!r} {held}; drop it"
    placed = {headers.index(header): each for header, each in (labels or {}).items()}
    return assemble(
        source, headers, columns, _place, keep_empty_rows=True, labels=placed, unusable=unusable
    )


def _read_parquet(path: Path) -> RawTable:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            check_size(path.name, file.metadata.num_columns, file.metadata.num_rows)
            table = file.read()
    except pa.ArrowException as error:
        raise InputError(f"{path.name} cannot be read as Parquet: {error}") from None
    return _from_arrow(path.name, table.column_names, table.columns)


def _read_statistical(path: Path, kind: str, encoding: str | None) -> RawTable:
    import pyreadstat
    from pandas.api.types import is_numeric_dtype

    options: dict[str, Any] = {"encoding": encoding} if encoding and kind != "por" else {}
    try:
        frame, about = getattr(pyreadstat, f"read_{kind}")(str(path), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        fix = "if its text is not UTF-8, give encoding under [data]"
        raise InputError(f"{path.name} cannot be read: {error}; {fix}") from None
    labels = {
        header: {float(code): str(text) for code, text in each.items() if not isinstance(code, str)}
        for header, each in about.variable_value_labels.items()
        if is_numeric_dtype(frame[header])
    }
    for header in about.variable_value_labels.keys() - labels.keys():
        frame[header] = frame[header].replace(about.variable_value_labels[header])
    return _from_arrow(path.name, list(frame.columns), _arrays(frame), labels)


def from_frame(frame: pd.DataFrame, source: str = "the DataFrame") -> RawTable:
    """Rows keep their positions. A named index counts as a column."""
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise InputError(
            f"expected a file's path or a pandas DataFrame, not {type(frame).__name__}"
        )
    if all(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    return _from_arrow(source, list(map(str, frame.columns)), _arrays(frame))


def _arrays(frame: pd.DataFrame) -> list[Any]:
    columns = []
    for _, series in frame.items():
        try:
            columns.append(pa.array(series, from_pandas=True))
        except pa.ArrowException, OverflowError:  # Numbers and words in one column.
            columns.append(pa.array([str(cell) for cell in series], mask=series.isna().to_numpy()))
    return columns
