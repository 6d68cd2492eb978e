"""A run's report as Python objects."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from diabfw import Estimate, Run
from diabfw_kit.figures import styled
from diabfw_kit.fonts import give_fonts
from diabfw_kit.report import Number, Paragraph, Plot, Table
from diabfw_reports.composing import Chapter, as_reported, compose, placed_in
from diabfw_reports.sections.summary import Summary


def _columns(header: str, cells: Sequence[str]) -> list[pd.Series]:
    if not any(isinstance(cell, Number) for cell in cells):
        return [pd.Series(cells, name=header, dtype=object)]
    found = [
        cell.estimate if isinstance(cell, Number) else Estimate(None, None, None) for cell in cells
    ]
    value, low, high = (
        pd.Series([getattr(each, key) for each in found], name=header + suffix, dtype=float)
        for key, suffix in (("value", ""), ("low", " low"), ("high", " high"))
    )
    return [value, low, high] if low.notna().any() else [value]


def as_frame(table: Table) -> pd.DataFrame:
    columns = zip(*table.rows, strict=False)
    frame = pd.concat(
        [each for header, *cells in columns for each in _columns(header, cells)], axis=1
    )
    frame.attrs["caption"] = table.caption
    return frame


class InNotebook:
    def __init__(self, run: Run) -> None:
        self._run = run

    @functools.cached_property
    def _chapters(self) -> list[Chapter]:
        return compose(self._run)

    def summary(self) -> list[str]:
        blocks = Summary().blocks(as_reported(self._run))
        return [block.text for block in blocks if isinstance(block, Paragraph)]

    def tables(self) -> Mapping[str, pd.DataFrame]:
        return {each.block.name: as_frame(each.block) for each in placed_in(self._chapters, Table)}

    def figures(self) -> Mapping[str, Any]:
        return self._figures

    @functools.cached_property
    def _figures(self) -> Mapping[str, Any]:
        found = {}
        for each in placed_in(self._chapters, Plot):
            with styled():
                key = give_fonts(each.block.figure)[0]
            each.block.figure.set_label(each.block.caption + f" Key: {key}." * bool(key))
            found[each.block.name] = each.block.figure
        return found
