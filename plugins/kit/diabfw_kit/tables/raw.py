"""A table's headers and cells, before any column has a type."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diabfw import Finding, InputError, Ints, suggest
from diabfw_kit.tables.numbers import matches
from diabfw_kit.tables.words import MISSING, MISSING_AMONG_NUMBERS, NO, YES, fold, squash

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
    labels: Mapping[str, Mapping[float, str]] = attrs.Factory(dict)
    """By header, the labels that SPSS or Stata shows for its numbers."""
    unusable: Mapping[str, str] = attrs.Factory(dict)
    """By header, why a column cannot be read. That stops only a study which uses it."""
    findings: tuple[Finding, ...] = ()
    joined: Mapping[str, tuple[RawTable, Any]] = attrs.Factory(dict)
    """By header, the further table that a column came from, and each row's position in it."""

    def where(self, header: str | None, row: int) -> str:
        """The file, and the place in it, of a cell."""
        if header and header in self.joined:
            table, positions = self.joined[header]
            return table.where(None, positions[row].as_py())
        return f"{self.source}, {self.place(row)}"

    def with_inner_empty_rows(self) -> RawTable:
        """For output that must line up with its input. Empty rows above and below stay dropped."""
        if self.positions is None or np.ptp(self.positions) < self.rows:
            return self
        sources = np.full(np.ptp(self.positions) + 1, -1)
        sources[self.positions - self.positions[0]] = np.arange(self.rows)
        columns = {
            name: column.take(pa.array(sources, mask=sources < 0))
            for name, column in self.columns.items()
        }
        return attrs.evolve(
            self,
            columns=columns,
            rows=len(sources),
            place=lambda row: self.place(sources[row]),
            empty_rows=0,
            positions=None,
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
    labels: Mapping[int, Mapping[float, str]] | None = None,
    unusable: Mapping[int, str] | None = None,
) -> RawTable:
    """Name the columns, drop what is empty, and refuse what is unclear.

    `labels` and `unusable` go by a column's position.
    """
    rows = len(columns[0]) if columns else 0
    check_size(source, len(columns), rows)
    named: dict[str, Any] = {}
    names: dict[int, str] = {}
    seen: dict[str, int] = {}
    faults = dict(unusable or {})
    for position, (header, column) in enumerate(zip(headers, columns, strict=True)):
        name = " ".join(header.strip("\ufeff").split())
        if not name and pc.all(_blank(column), min_count=0).as_py():
            continue
        name = name or f"unnamed {position + 1}"
        if (first := seen.setdefault(fold(name), position)) != position:
            where = f"columns {first + 1} and {position + 1}"
            faults[first] = f"{source} has the header {name!r} twice, in {where}; rename one"
        else:
            names[position], named[name] = name, column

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
        source,
        named,
        len(kept),
        lambda row: place(int(kept[row])),
        False,
        len(empty),
        kept,
        {names[at]: each for at, each in (labels or {}).items() if at in names},
        {names[at]: why for at, why in faults.items() if at in names},
    )
    if table.rows > 2:
        _refuse_second_header(table)
        _refuse_totals(table)
    return table


def _refuse_second_header(table: RawTable) -> None:
    """Its sign is a first row without a number, that has words above columns of numbers."""
    texts = {h: c[:50] for h, c in table.columns.items() if pa.types.is_string(c.type)}
    others = [column for header, column in table.columns.items() if header not in texts]
    is_number = {
        header: matches(cells, r"^\s*[+-]?\d[\d.,]*\s*$") for header, cells in texts.items()
    }
    if any(each[0] for each in is_number.values()) or any(c[0].is_valid for c in others):
        return
    answers = MISSING | MISSING_AMONG_NUMBERS | YES | NO
    worded = [
        header
        for header, numeric in is_number.items()
        if numeric[1:].sum() >= 2
        and (numeric | np.asarray(_blank(texts[header])))[1:].mean() > 0.9
        and fold(texts[header][0].as_py() or "") not in answers
    ]
    if len(worded) >= 2 or any(header.startswith("unnamed ") for header in worded):
        shown = " and ".join(f"{table.cell(h, 0)!r:.40} under {h!r}" for h in worded[:2])
        raise InputError(
            f"{table.source} has two header rows: {table.place(0)} holds {shown}. Give each "
            "column one name, in one row"
        )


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
    where = table.where(None, row)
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
