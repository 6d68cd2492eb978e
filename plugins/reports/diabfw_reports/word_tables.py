"""A Word table that fits the page, with no figure broken across lines."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from docx.oxml import OxmlElement
from docx.shared import Inches

from diabfw import Floats
from diabfw_kit.figures import WIDTH
from diabfw_kit.lettering import inches
from diabfw_kit.pages import unbroken

CELL = "Table Text"
# Arial at 8 points is no wider than the figures' font at these sizes.
_SIZE, _BOLD_SIZE = 7.4, 8.2
_ROWS_KEPT_TOGETHER = 12
_PADDING, _LONGEST_WORD = 0.17, 1.3
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def legal(text: object) -> str:
    """XML has no way to hold a control character."""
    return _ILLEGAL.sub(" ", str(text))


def _widths(rows: Sequence[Sequence[str]]) -> Floats:
    def least(cell: str) -> float:
        pieces = unbroken(cell) or cell.split() or [""]
        size = _BOLD_SIZE if cell in rows[0] else _SIZE
        return min(max(inches(piece, size) for piece in pieces), _LONGEST_WORD)

    columns = [set(map(str, column)) for column in zip(*rows, strict=False)]
    narrowest = np.array([max(map(least, column)) for column in columns]) + _PADDING
    whole = [
        max(inches(str(row[n]), _SIZE) for row in rows[1:] or rows) for n in range(len(columns))
    ]
    wanted = (np.minimum(whole, WIDTH) + _PADDING - narrowest).clip(0) + 1e-3
    spare = max(WIDTH - narrowest.sum(), 0)
    # Columns that need little are served first, and the long texts share the rest.
    for position, column in enumerate(np.argsort(wanted)):
        given = min(wanted[column], spare / (len(columns) - position))
        narrowest[column], spare = narrowest[column] + given, spare - given
    return np.asarray(narrowest * WIDTH / narrowest.sum())


def add_table(document: Any, rows: Sequence[Sequence[str]]) -> None:
    widths, style = _widths(rows), document.styles[CELL].style_id
    table = document.add_table(0, len(widths), "Table Grid")
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Inches(width)
    for number, texts in enumerate(rows):
        row = table.add_row()
        for rule in ["w:cantSplit", *["w:tblHeader"] * (not number)]:
            row._tr.get_or_add_trPr().append(OxmlElement(rule))
        for cell, text, width in zip(row.cells, texts, widths, strict=False):
            if inches(str(text), _SIZE) > width - _PADDING + 0.01:
                text = "\n".join(unbroken(text)) or text
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style  # By name, each cell would search all the styles.
            run = paragraph.add_run(legal(text))
            if not number:
                run.bold = True
            if not number or number + 1 < len(rows) <= _ROWS_KEPT_TOGETHER:
                paragraph.paragraph_format.keep_with_next = True
