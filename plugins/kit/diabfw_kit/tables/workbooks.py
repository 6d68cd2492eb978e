"""Reads Excel and OpenDocument workbooks."""

import re
import warnings
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import python_calamine

from diabfw import InputError, suggest
from diabfw_kit.tables.raw import (
    LARGEST_FILE_BYTES,
    ROWS_BEFORE_HEADER,
    RawTable,
    assemble,
    check_size,
    find_header,
    header_merit,
)
from diabfw_kit.tables.words import fold


def read_workbook(path: Path, wanted: Collection[str], sheet: str | None) -> RawTable:
    try:
        _check_extent(path)
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            names = [
                name for name in book.sheet_names if sheet is None or fold(name) == fold(sheet)
            ]
            if not names:
                advice = suggest(sheet or "", book.sheet_names)
                raise InputError(f"{path.name} has no sheet {sheet!r}. {advice}")
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
                for name in names
            }
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path.name} cannot be read as a workbook: {error}") from None

    starts = {
        name: [[_text(cell) for cell in row] for row in rows[:ROWS_BEFORE_HEADER]]
        for name, rows in sheets.items()
        if rows
    }
    if not starts:
        raise InputError(f"{path.name} has no rows of data")
    positions = {name: find_header(start, wanted) for name, start in starts.items()}
    matches = {name: header_merit(starts[name][at], wanted)[0] for name, at in positions.items()}
    candidates = [name for name, count in matches.items() if count == max(matches.values())]
    if len(candidates) > 1:
        fix = f'choose one under [data], as in sheet = "{candidates[0]}"'
        raise InputError(f"{path.name} has the sheets {', '.join(map(repr, candidates))}; {fix}")
    name, position = candidates[0], positions[candidates[0]]
    formats_are_known = path.suffix.lower() in (".xlsx", ".xlsm")
    if formats_are_known:
        _show_as_formatted(path, name, sheets[name])
    columns = [_column(cells) for cells in zip(*sheets[name][position + 1 :], strict=True)]
    header = starts[name][position][: len(columns)]
    unusable = {
        at: f"{path.name}, column {title!r} may show 0.06 as 6%; save the workbook as .xlsx or CSV"
        for at, (title, column) in enumerate(zip(header, columns, strict=True))
        if not formats_are_known and "%" in title and _are_fractions(column)
    }
    return assemble(
        path.name, header, columns, lambda row: f"row {position + row + 2}", unusable=unusable
    )


def _are_fractions(column: Any) -> bool:
    return pa.types.is_float64(column.type) and 0 < (pc.max(column).as_py() or 0) < 1


def _show_as_formatted(path: Path, sheet: str, rows: list[list[Any]]) -> None:
    """Two formats change what a number's owner sees: a percentage, and leading zeros."""
    with zipfile.ZipFile(path) as archive:
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    # The reader that sees formats is ten times slower, so it runs only where a style has one.
    in_use = styles.partition(b"<cellXfs")[2].partition(b"</cellXfs")[0]
    if not re.search(rb'numFmtId="(9|10)"', in_use) and not re.search(
        rb'formatCode="([^"]*%|00)', styles
    ):
        return
    import openpyxl

    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        cells = openpyxl.load_workbook(file, read_only=True, data_only=True)[sheet]
        cells.reset_dimensions()
        for cell in (c for row in cells.iter_rows() for c in row if type(c.value) in (int, float)):
            form = re.sub(r'"[^"]*"|\\.', "", cell.number_format.partition(";")[0])
            if "%" in form:
                rows[cell.row - 1][cell.column - 1] = float(f"{100 * cell.value:.14g}")
            elif re.fullmatch("00+", form) and cell.value % 1 == 0:
                rows[cell.row - 1][cell.column - 1] = f"{cell.value:0{len(form)}.0f}"


def _text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _column(cells: Sequence[Any]) -> Any:
    if all(type(cell) is float or cell == "" for cell in cells):
        return pa.array([None if cell == "" else cell for cell in cells], pa.float64())
    return pa.array(map(_text, cells), pa.string())


def _check_extent(path: Path) -> None:
    """The reader fills the whole rectangle up to the farthest cell, so one stray cell is costly."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.filelist) > LARGEST_FILE_BYTES:
            raise InputError(
                f"{path.name} unpacks to over {LARGEST_FILE_BYTES / 1e9:.0f} GB, the limit"
            )
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                sheet = archive.read(name)
                far = set(re.findall(rb'<c r="([A-Z]{3})\d+"[^>]*[^/]>', sheet))
                last_row = re.match(
                    rb'<row r="(\d+)', sheet[max(0, sheet.rfind(b'<row r="')) :][:20]
                )
                if far and last_row:
                    width = sum((letter - 64) * 26**n for n, letter in enumerate(max(far)[::-1]))
                    check_size(path.name, width, int(last_row[1]))
