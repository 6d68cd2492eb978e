"""Writes report.html from a run's folder, with its figures and tables beside it."""

import csv
from pathlib import Path
from typing import ClassVar

import attrs

from diabfw import ANY_ROWS, Run, RunView, Writer
from diabfw_kit.figures import WIDTH, as_svg, styled
from diabfw_kit.report import Plot, Table
from diabfw_kit.spreadsheets import escape_cell
from diabfw_reports.composing import compose, placed_in, title_of

PAGE = "report.html"


@attrs.frozen
class Report(Writer):
    """One self-contained page, made of every installed section."""

    accepts: ClassVar = ANY_ROWS
    files: ClassVar = (PAGE,)
    order: ClassVar = 400

    def write(self, run: Run, view: RunView) -> None:
        write_page(run, run.folder)


def path_in(folder: Path, name: str) -> Path:
    folder.mkdir(exist_ok=True)
    return folder / name


def write_page(run: Run, folder: Path) -> None:
    from diabfw_kit.pages import render

    chapters, drawings = compose(run), {}
    for each in placed_in(chapters, Plot):
        with styled():
            drawings[each.label] = svg = as_svg(each.block.figure)
        path_in(folder / "figures", f"{each.file}.svg").write_text(svg, encoding="utf-8")
    for each in placed_in(chapters, Table):
        path = path_in(folder / "tables", f"{each.file}.csv")
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows(map(escape_cell, row) for row in each.block.rows)
    page = render(
        "diabfw_reports",
        PAGE,
        record=run.record,
        title=title_of(run.record),
        chapters=chapters,
        drawings=drawings,
        width=WIDTH,
    )
    (folder / PAGE).write_bytes(page.encode())
