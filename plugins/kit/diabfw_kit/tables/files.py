"""Reads a table of any supported format."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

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


def _place(row: int) -> str:
    return f"row {row + 1}"


def _plain(source: str, header: str, column: Any) -> Any:
    """An Arrow column as numbers or as text."""
    kind = column.type
    try:
        if pa.types.is_dictionary(kind):
            return _plain(source, header, column.cast(kind.value_type))
        # Integers stay exact, for long identifiers. float32's 6.1 must not become 6.0999999.
        return (
            column
            if pa.types.is_integer(kind) or pa.types.is_float64(kind)
            else column.cast(pa.string())
        )
    except pa.ArrowException:
        raise InputError(f"{source}, column {header!r} holds {kind}, not numbers or text") from None


def _read_parquet(path: Path) -> RawTable:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            check_size(path.name, file.metadata.num_columns, file.metadata.num_rows)
            table = file.read()
    except pa.ArrowException as error:
        raise InputError(f"{path.name} cannot be read as Parquet: {error}") from None
    named = zip(table.column_names, table.columns, strict=True)
    columns = [_plain(path.name, header, column.combine_chunks()) for header, column in named]
    return assemble(path.name, table.column_names, columns, _place, keep_empty_rows=True)


def _read_statistical(path: Path, kind: str, encoding: str | None) -> RawTable:
    import pyreadstat

    options: dict[str, Any] = {"encoding": encoding} if encoding and kind != "por" else {}
    if kind in ("sav", "por", "dta"):
        options |= {"apply_value_formats": True, "formats_as_category": False}
    try:
        frame, _ = getattr(pyreadstat, f"read_{kind}")(str(path), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        fix = "if its text is not UTF-8, give encoding under [data]"
        raise InputError(f"{path.name} cannot be read: {error}; {fix}") from None
    return from_frame(frame, path.name)


def from_frame(frame: "pd.DataFrame", source: str = "the DataFrame") -> RawTable:
    """Rows keep their positions. A named index counts as a column."""
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise InputError(
            f"expected a file's path or a pandas DataFrame, not {type(frame).__name__}"
        )
    if all(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    columns = []
    for header, series in frame.items():
        try:
            column = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # Numbers and words in one column.
            column = pa.array([str(cell) for cell in series], mask=series.isna().to_numpy())
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        columns.append(_plain(source, str(header), whole))
    return assemble(source, list(map(str, frame.columns)), columns, _place, keep_empty_rows=True)
