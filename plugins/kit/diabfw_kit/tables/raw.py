"""A table's headers and cells, before any column has a type."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diabfw import InputError, Ints, suggest
from diabfw_kit.tables.words import fold, squash

LARGEST_FILE_BYTES = 2 * 10**9
MOST_COLUMNS = 20_000
MOST_CELLS = 500_000_000
ROWS_BEFORE_HEADER = 100

_TOTALS = re.compile(r"((grand|sub) ?)?totals?\b.*|(sum|mean|average)s?:?|合计|总计")


@attrs.frozen(eq=False)
class RawTable:
    """Each column is an Arrow array of text or of numbers."""

    source: str
    columns: dict[str, Any]
    rows: int
    place: Callable[[int], str]
    """Where a user finds a row, given its position here."""
    semicolons: bool = False
    empty_rows: int = 0
    positions: Ints | None = None
    """Where each row stood before the empty ones were dropped."""

    def with_inner_empty_rows(self) -> "RawTable":
        """For output that must line up with its input. Empty rows above and below stay dropped."""
        if self.positions is None or np.ptp(self.positions) < self.rows:
            return self
        sources = np.full(np.ptp(self.positions) + 1, -1)
        sources[self.positions - self.positions[0]] = np.arange(self.rows)
        columns = {
            name: column.take(pa.array(sources, mask=sources < 0))
            for name, column in self.columns.items()
        }
        return RawTable(
            self.source,
            columns,
            len(sources),
            lambda row: self.place(sources[row]),
            self.semicolons,
        )

    def find(self, name: str) -> str | None:
        """The header that `name` means, whatever its letter case, spaces and brackets."""
        if name in self.columns:
            return name
        for simplify in (fold, squash):
            found = [header for header in self.columns if simplify(header) == simplify(name)]
            if len(found) == 1:
                return found[0]
        return None

    def header(self, name: str, also: Iterable[str] = ()) -> str:
        found = self.find(name)
        if found is None:
            advice = suggest(name, [*also, *self.columns])
            raise InputError(f"{self.source} has no column {name!r}. {advice}")
        return found

    def cell(self, header: str, row: int) -> str:
        return str(self.columns[header][row].as_py())


def header_merit(cells: Sequence[str], wanted: Collection[str]) -> tuple[int, int]:
    """How many of the wanted names a row holds, and how many cells it fills."""
    filled = [squash(cell) for cell in cells if cell.strip()]
    return len(set(filled) & set(map(squash, wanted))), len(filled)


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """The position of the header, which title rows may precede."""
    merits = [header_merit(row, wanted) for row in rows]
    widest = max(filled for _, filled in merits)
    # A title is narrower than the table, even where it mentions a column.
    wide = [n for n, (_, filled) in enumerate(merits) if filled > 0.6 * widest]
    return max(wide, key=lambda n: (merits[n] if merits[n][0] else (0, 0), -n), default=0)


def check_size(source: str, columns: int, rows: int = 1) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{source} has {columns:,} columns; the limit is {MOST_COLUMNS:,}")
    if columns * rows > MOST_CELLS:
        raise InputError(f"{source} has {columns * rows:,} cells; the limit is {MOST_CELLS:,}")


def _blank(column: Any) -> Any:
    if pa.types.is_string(column.type):
        return pc.fill_null(pc.equal(pc.utf8_trim_whitespace(column), ""), True)
    return pc.is_null(column, nan_is_null=True)


def assemble(
    source: str,
    headers: Sequence[str],
    columns: Sequence[Any],
    place: Callable[[int], str],
    *,
    keep_empty_rows: bool = False,
) -> RawTable:
    """Name the columns, drop what is empty, and refuse what is unclear."""
    rows = len(columns[0]) if columns else 0
    check_size(source, len(columns), rows)
    named: dict[str, Any] = {}
    seen: dict[str, int] = {}
    for number, (header, column) in enumerate(zip(headers, columns, strict=True), 1):
        name = " ".join(header.strip("\ufeff").split())
        if not name and pc.all(_blank(column), min_count=0).as_py():
            continue
        name = name or f"unnamed {number}"
        if seen.setdefault(fold(name), number) != number:
            where = f"columns {seen[fold(name)]} and {number}"
            raise InputError(f"{source} has the header {name!r} twice, in {where}; rename one")
        named[name] = column

    empty: Ints = np.arange(0 if keep_empty_rows else rows)
    for column in named.values():
        if len(empty):
            empty = empty[np.asarray(_blank(column.take(empty)))]
    kept = np.delete(np.arange(rows), empty)
    if not len(kept) or not named:
        raise InputError(f"{source} has no rows of data")
    if len(empty):
        named = {name: column.take(kept) for name, column in named.items()}
    table = RawTable(
        source, named, len(kept), lambda row: place(int(kept[row])), False, len(empty), kept
    )
    if table.rows > 2:
        _refuse_totals(table)
    return table


def _refuse_totals(table: RawTable) -> None:
    for row in range(max(1, table.rows - 3), table.rows):
        header = next((h for h, cells in table.columns.items() if cells[row].as_py()), None)
        if header and _TOTALS.fullmatch(fold(table.cell(header, row))):
            column = table.columns[header]
            if pc.sum(pc.equal(column, column[row])).as_py() == 1:
                _stop_at_totals(table, row, f"column {header!r} holds {table.cell(header, row)!r}")
    sums = [header for header, column in table.columns.items() if _ends_in_its_sum(column)]
    if len(sums) >= 2:
        value = table.cell(sums[0], table.rows - 1)
        _stop_at_totals(table, table.rows - 1, f"column {sums[0]!r} holds its own sum, {value}")


def _stop_at_totals(table: RawTable, row: int, cause: str) -> None:
    where = f"{table.source}, {table.place(row)}"
    raise InputError(f"{where} is a totals row, not a patient: {cause}; delete that row")


def _ends_in_its_sum(column: Any) -> bool:
    def numbers(cells: Any) -> Any:
        text = pc.replace_substring(pc.utf8_trim_whitespace(cells.cast(pa.string())), ",", ".")
        return np.asarray(pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64()))

    try:
        last, start = numbers(column[-1:])[0], numbers(column[: min(200, len(column) - 1)])
        if np.count_nonzero(start > 0) < 4 or not last >= np.nansum(start) * 0.999:
            return False
        return bool(np.isclose(np.nansum(numbers(column[:-1])), last, rtol=1e-3))
    except pa.ArrowException:
        return False
