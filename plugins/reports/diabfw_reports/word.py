"""Writes report.docx, with its figures for a journal beside it."""

from pathlib import Path
from typing import Any

import docx
import matplotlib
from docx.enum.style import WD_STYLE_TYPE
from docx.shared import Inches, Mm, Pt, RGBColor

from diabfw import Run
from diabfw_kit.figures import TALLEST, WIDTH, styled
from diabfw_kit.fonts import give_fonts
from diabfw_kit.report import Bullets, Listing, Plot, Table
from diabfw_reports.composing import FIRST_OF_THE_SUPPLEMENT, Chapter, Placed, compose, title_of
from diabfw_reports.report import path_in
from diabfw_reports.word_tables import CELL, add_table, legal

DOCUMENT = "report.docx"
_DOTS_AN_INCH = 300
_LISTING = "Listing"
_OPENING = ("summary", "methods")


def _blank_document(title: str) -> Any:
    document: Any = docx.Document()
    page, styles, about = document.sections[0], document.styles, document.core_properties
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = (Mm(210) - Inches(WIDTH)) // 2
    page.top_margin = page.bottom_margin = Mm(18)
    about.title, about.author, about.comments = legal(title)[:255], "", ""
    for name in ("Title", "Heading 1", "Heading 2", "Caption"):
        styles[name].font.color.rgb = RGBColor(0, 0, 0)
    styles["Caption"].font.bold = False
    styles["Caption"].paragraph_format.space_before = Pt(8)
    for name, font in ((CELL, "Arial"), (_LISTING, "Courier New")):
        style = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.font.name, style.font.size = font, Pt(8)
        style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(1)
        style.paragraph_format.line_spacing = 1
    return document


def _add_caption(document: Any, placed: Placed, key: str = "") -> Any:
    paragraph = document.add_paragraph(style="Caption")
    paragraph.add_run(f"{placed.label}.").bold = True
    paragraph.add_run(legal(f" {placed.block.caption}{f' Key: {key}.' * bool(key)}"))
    return paragraph


def _add_figure(document: Any, placed: Placed, folder: Path) -> None:
    figure, image = placed.block.figure, path_in(folder / "figures", f"{placed.file}.png")
    with styled():
        key, font_type = give_fonts(figure)
        figure.savefig(image, dpi=_DOTS_AN_INCH, metadata={"Software": None})
        with matplotlib.rc_context({"pdf.fonttype": font_type}):
            figure.savefig(image.with_suffix(".pdf"), metadata={"CreationDate": None})
    width, height = figure.get_size_inches()
    paragraph = document.add_paragraph()
    paragraph.add_run().add_picture(str(image), Inches(min(width, WIDTH, width * TALLEST / height)))
    paragraph.paragraph_format.keep_with_next = True
    _add_caption(document, placed, key)


def _add(document: Any, placed: Placed, folder: Path) -> None:
    block = placed.block
    if isinstance(block, Plot):
        _add_figure(document, placed, folder)
    elif isinstance(block, Table):
        _add_caption(document, placed).paragraph_format.keep_with_next = True
        add_table(document, block.rows)
        document.add_paragraph(style=CELL)
    elif isinstance(block, Listing):
        for line in [*block.lines, ""]:
            document.add_paragraph(legal(line), _LISTING)
    elif isinstance(block, Bullets):
        for item in block.items:
            document.add_paragraph(legal(item), "List Bullet")
    else:
        if block.heading:
            document.add_heading(legal(block.heading), 2)
        document.add_paragraph().add_run(legal(block.text)).bold = block.warning or None


def _parts(chapters: list[Chapter]) -> dict[str, list[Chapter]]:
    parts: dict[str, list[Chapter]] = {
        each.title: [each] for each in chapters if each.name in _OPENING
    }
    for each in [each for each in chapters if each.name not in _OPENING]:
        part = "Results" if each.order < FIRST_OF_THE_SUPPLEMENT else "Supplement"
        parts.setdefault(part, []).append(each)
    return parts


def write_document(run: Run, folder: Path) -> None:
    document = _blank_document(title := title_of(run.record))
    document.add_heading(legal(title), 0)
    for heading, chapters in _parts(compose(run)).items():
        document.add_heading(heading, 1)
        for chapter in chapters:
            if chapter.title != heading:
                document.add_heading(legal(chapter.title), 2)
            for placed in chapter.placed:
                _add(document, placed, folder)
    document.save(folder / DOCUMENT)
