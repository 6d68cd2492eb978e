"""A first guess at how to read each column."""

import re
from typing import Any

import numpy as np

from diabfw import Floats
from diabfw_kit.tables.identifiers import identifies, named_like_an_identifier
from diabfw_kit.tables.reader import Reader
from diabfw_kit.tables.units import guess_quantity, human_range, unit_in

_MOST_LEVELS_LISTED = 12
_MOST_CODES = 40


def draft_variable(read: Reader, header: str) -> dict[str, Any] | str:
    """The column's entry for `[data.variables]`, or why it cannot have one yet."""
    series = read(header)
    if flaws := read.take_flaws():
        labels = read.labels(header)
        coded = {
            read.raw.cell(header, row) for row in np.flatnonzero(flaws[0].rows)[:1000].tolist()
        }
        are_codes = len(coded) >= 10 and all(
            re.fullmatch(r"[A-Za-z]+[\d.]+", text) for text in coded
        )
        is_answer = len(labels.levels) <= 6 and series.kind != "date"
        is_identifier = named_like_an_identifier(header) and identifies(
            header, labels, labels.values
        )
        if not (are_codes or is_answer or is_identifier):
            return next(read.complaints(flaws, np.ones(read.raw.rows, dtype=bool)))
        series = labels
    if series.kind == "category":
        listed = 1 <= len(series.levels) <= _MOST_LEVELS_LISTED
        return {"levels": list(series.levels)} if listed else {"kind": "category"}
    if (
        series.kind == "number"
        and (unit := unit_in(header))
        and not identifies(header, series, series.values)
    ):
        return {"unit": unit}
    is_plain = series.kind == "number" and not guess_quantity(header)
    is_plain &= header not in read.raw.labels  # There, the labels have told numbers from codes.
    return {"levels": codes} if is_plain and (codes := _codes(series.values)) else {}


def _codes(values: Floats) -> list[int]:
    """Whole numbers that may be names: a few, or a run of them that is evenly used."""
    codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not 3 <= len(codes) <= min(_MOST_CODES, counts.sum() / 4) or (codes % 1).any():
        return []
    is_even_run = (
        0 <= codes[0] <= 1 and np.ptp(codes) < len(codes) and counts.min() >= counts.mean() / 4
    )
    return list(map(int, codes)) if len(codes) <= _MOST_LEVELS_LISTED or is_even_run else []


def plausible_range(header: str, unit: str, values: np.ndarray) -> list[float] | None:
    """The usual bounds for what the header names, if the values bear that out."""
    bounds: Any = human_range(header, unit) if unit else None
    present = values[~np.isnan(values)]
    fits = (
        bounds and len(present) and np.mean((present < bounds[0]) | (present > bounds[1])) <= 0.01
    )
    return list(bounds) if fits else None
