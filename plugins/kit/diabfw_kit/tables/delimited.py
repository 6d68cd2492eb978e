"""Reads CSV and its relatives. Every cell stays text, so that nothing is guessed here."""

import bz2
import csv
import gzip
import io
import itertools
import lzma
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import attrs
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from diabfw import InputError
from diabfw_kit.tables.raw import (
    LARGEST_FILE_BYTES,
    ROWS_BEFORE_HEADER,
    RawTable,
    assemble,
    check_size,
    find_header,
    header_merit,
)

_DELIMITERS = ",;\t|"
_READ_AT_ONCE = 2**24


def _open_zip(path: Path) -> Any:
    archive = zipfile.ZipFile(path)
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if len(names) != 1:
        raise InputError(f"{path.name} holds {len(names)} files; unpack the one that is the table")
    return archive.open(names[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}


def _read_utf8(path: Path, encoding: str) -> bytes:
    content = bytearray()
    try:
        opener = _OPENERS.get(path.suffix.lower())
        with opener(path) if opener else path.open("rb") as file:
            while chunk := file.read(_READ_AT_ONCE):
                content += chunk
                if len(content) > LARGEST_FILE_BYTES:
                    raise InputError(
                        f"{path.name} unpacks to over {LARGEST_FILE_BYTES / 1e9:.0f} GB, the limit"
                    )
        text = content.decode(encoding)
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise _not_text(path, encoding, f" (see line {line})") from None
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{path.name} is damaged or cut short: {error}") from None
    if "\0" in text[:4096]:
        raise _not_text(path, encoding, "")
    return text.removeprefix("\ufeff").rstrip("\x1a").encode()


def _not_text(path: Path, encoding: str, where: str) -> InputError:
    return InputError(
        f"{path.name} is not {encoding.upper()} text{where}. Save it as CSV UTF-8, or name its "
        'encoding, such as "cp1252", "gbk" or "utf-16": as encoding under [data], or with '
        "--encoding"
    )


def _records(content: bytes, delimiter: str) -> Iterator[tuple[list[str], int, int]]:
    """Each record that is not an empty line, with its last line's number and the offset after
    it."""
    offset = 0

    def lines() -> Iterator[str]:
        nonlocal offset
        for line in io.TextIOWrapper(io.BytesIO(content), "utf-8", newline=""):
            offset += len(line.encode())
            yield line

    reader = csv.reader(lines(), delimiter=delimiter)
    try:
        yield from ((cells, reader.line_num, offset) for cells in reader if cells)
    except csv.Error:  # An unclosed quote, or the wrong delimiter: the caller sees too few records.
        return


@attrs.frozen
class _Layout:
    delimiter: str
    header: list[str]
    body_start: int
    width: int
    merit: tuple[int, bool, int]


def _layout(content: bytes, delimiter: str, wanted: Collection[str]) -> _Layout | None:
    records = list(itertools.islice(_records(content, delimiter), ROWS_BEFORE_HEADER))
    if not records:
        return None
    position = find_header([cells for cells, _, _ in records], wanted)
    header, _, body_start = records[position]
    widths = Counter(
        len(cells) for cells, _, _ in records[position + 1 :] if "".join(cells).strip()
    )
    width = widths.most_common(1)[0][0] if widths else len(header)
    # A delimiter at the end of each line, or of the header alone, is only an empty column.
    spare = [header, *(cells for cells, _, _ in records[position + 1 :])]
    if any("".join(cells[min(width, len(header)) :]).strip() for cells in spare):
        width = len(header)
    matches, filled = header_merit(header, wanted)
    consistent = filled > 1 and widths[width] * 2 >= widths.total()
    return _Layout(
        delimiter, (header + [""] * width)[:width], body_start, width, (matches, consistent, filled)
    )


def read_delimited(path: Path, wanted: Collection[str], encoding: str) -> RawTable:
    content = _read_utf8(path, encoding)
    layouts = [layout for each in _DELIMITERS if (layout := _layout(content, each, wanted))]
    if not layouts:
        raise InputError(f"{path.name} has no rows of data")
    layout = max(layouts, key=lambda each: each.merit)
    check_size(path.name, layout.width)

    def body() -> Iterator[tuple[list[str], int]]:
        records = _records(content, layout.delimiter)
        return ((cells, line) for cells, line, end in records if end > layout.body_start)

    def place(row: int) -> str:
        lines = (line for cells, line in body() if len(cells) == layout.width)
        return f"line {next(itertools.islice(lines, row, None), '?')}"

    def on_ragged(row: Any) -> str:
        return "error" if row.text.replace(layout.delimiter, "").strip() else "skip"

    names = [str(number) for number in range(layout.width)]
    quoted = b'"' in content
    if not content[layout.body_start : layout.body_start + 2**16].strip() and not any(body()):
        raise InputError(f"{path.name} has no rows of data")
    try:
        columns = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[layout.body_start :]),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=_READ_AT_ONCE, use_threads=False
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter, newlines_in_values=quoted, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        ).columns
    except pa.ArrowInvalid as error:
        raise _ragged(path, layout, body(), error) from None
    for number, column in enumerate(columns):  # In place, so that each reuses the last's memory.
        columns[number] = column.combine_chunks()
    if quoted:
        _refuse_swallowed_rows(path, layout, columns, place)
    raw = assemble(path.name, layout.header, columns, place)
    return attrs.evolve(raw, semicolons=layout.delimiter == ";")


def _ragged(
    path: Path, layout: _Layout, body: Iterator[tuple[list[str], int]], error: Exception
) -> InputError:
    for cells, line in body:
        if len(cells) != layout.width and "".join(cells).strip():
            text = layout.delimiter.join(cells)
            return InputError(
                f"{path.name}, line {line} has {len(cells)} cells where the header has "
                f"{layout.width}: {text!r:.80}. Delete it if it is a note, or mend its separators "
                "and quotes"
            )
    return InputError(
        f"{path.name} cannot be read as a table; look for an unclosed quote ({error!s:.200})"
    )


def _refuse_swallowed_rows(
    path: Path, layout: _Layout, columns: list[Any], place: Callable[[int], str]
) -> None:
    """A quote that is never closed makes one cell of all the rows after it."""
    whole_row = (
        rf"[\r\n]([^\r\n\{layout.delimiter}]*\{layout.delimiter}){{{min(layout.width - 1, 200)}}}"
    )
    for header, column in zip(layout.header, columns, strict=True):
        if (pc.max(pc.binary_length(column)).as_py() or 0) > layout.width > 2:
            row = pc.index(pc.match_substring_regex(column, whole_row), True).as_py()
            if row >= 0:
                where = f"{path.name}, the row that ends at {place(row)}, column {header!r}"
                raise InputError(
                    f"{where}: an unclosed quote swallows the rows after it; remove it"
                )
