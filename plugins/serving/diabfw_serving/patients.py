"""Patients who are given one by one, as a request, a form or a mapping gives them."""

from collections.abc import Callable, Mapping, Sequence

import pyarrow as pa

from diabfw import InputError
from diabfw_kit.tables.raw import RawTable
from diabfw_kit.tables.words import fold


def table_of(
    patients: Sequence[Mapping[str, object]], source: str, is_read: Callable[[str], bool]
) -> RawTable:
    """Every value becomes the text that a file would hold."""
    wanted = {name: is_read(name) for name in {str(n): None for p in patients for n in p}}
    columns: dict[str, list[str]] = {name: [] for name, read in wanted.items() if read}
    if len(set(map(fold, columns))) < len(columns) and len(patients) == 1:
        raise InputError(f"{source} names a variable twice, in two letter cases; give it once")
    for number, patient in enumerate(patients, 1):
        for name, cells in columns.items():
            if name not in patient:
                raise InputError(f"patient {number} has no {name!r}; give null where it is unknown")
            cells.append("" if patient[name] is None else str(patient[name]))
    try:
        arrays = {name: pa.array(cells, pa.string()) for name, cells in columns.items()}
    except UnicodeError:
        raise InputError("a value is not valid text") from None
    return RawTable(source, arrays, len(patients), lambda row: f"patient {row + 1}")
