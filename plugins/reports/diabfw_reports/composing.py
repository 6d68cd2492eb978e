"""Gathers every section's blocks, and numbers them. The page, the Word file and a notebook all show
these."""

import logging
from collections import Counter
from typing import Any

import attrs

import diabfw
from diabfw import Record, Run, Section
from diabfw_kit.figures import COLOURS, styled
from diabfw_kit.report import Paragraph, Plot, Table
from diabfw_reports.earlier import brought_forward
from diabfw_reports.labels import labelled

_FIRST_OF_THE_MODEL, FIRST_OF_THE_SUPPLEMENT, _FIRST_OF_NO_COHORT = 50, 140, 150
"""As `Section.order`."""
_OF_BOTH_COHORTS = ("cohorts", "development_and_validation")


@attrs.frozen
class Placed:
    block: Any
    file: str = ""
    """Of a table or a figure, without a suffix."""
    label: str = ""
    """Such as `Table 2`."""

    @property
    def kind(self) -> str:
        return type(self.block).__name__

    @property
    def caption(self) -> str:
        return f"{self.label}. {self.block.caption}"


@attrs.frozen
class Chapter:
    name: str
    title: str
    order: int
    placed: list[Placed]


def _warning(name: str, error: Exception) -> Paragraph:
    why = f"The section {name!r} could not be drawn ({type(error).__name__}: {error})."
    logging.getLogger("diabfw").warning(why)
    return Paragraph(why, warning=True)


def _whose(record: Record, order: int, name: str) -> tuple[str, str]:
    """A figure or a table travels without its page. These are its stamp and its caption's start."""
    if record.protocol == "as-published":
        return "as published", "As published. " * (
            _FIRST_OF_THE_MODEL <= order < _FIRST_OF_NO_COHORT
        )
    if not record.validation or order >= _FIRST_OF_NO_COHORT or name in _OF_BOTH_COHORTS:
        return "", ""
    source = f" ({record.data.source})" * bool(record.data.source)
    before = ", before recalibration" * bool(record.recalibration and order >= _FIRST_OF_THE_MODEL)
    return f"validation cohort{before}", f"Validation cohort{source}{before}. "


class _Composer:
    def __init__(self, run: Run) -> None:
        self._run, self._counts = run, Counter[str]()
        self._shown: dict[str, str] = {}

    def chapter(self, name: str, section: Section) -> Chapter:
        try:
            with styled():
                blocks = list(section.blocks_after(self._run, self._shown))
                placed = [self._placed(block, section) for block in blocks]
            self._shown |= {f"section {name}": section.title} if placed else {}
        except Exception as error:  # One section must not cost the others.
            placed = [Placed(_warning(name, error))]
        return Chapter(name, section.title, section.order, placed)

    def _placed(self, block: Any, section: Section) -> Placed:
        if isinstance(block, Paragraph) and block.heading:
            self._shown[block.heading] = f"{section.title}: {block.heading}"
        if not isinstance(block, Table | Plot):
            return Placed(block)
        record, noun = self._run.record, "Table" if isinstance(block, Table) else "Figure"
        stamp, start = _whose(record, section.order, block.name)
        if isinstance(block, Plot) and stamp:
            block.figure.text(
                0.995, 0.002, stamp, ha="right", va="bottom", size=6, color=COLOURS[1]
            )
        self._counts[noun] += 1
        label, earlier = f"{noun} {self._counts[noun]}", self._shown.get(block.name)
        self._shown[block.name] = f"{earlier}, {label}" if earlier else label
        name = "".join(char if char.isalnum() else "_" for char in block.name)
        file = name + "_as_published" * (record.protocol == "as-published")
        return Placed(attrs.evolve(block, name=name, caption=start + block.caption), file, label)


def as_reported(run: Run) -> Run:
    return labelled(brought_forward(run))


def compose(run: Run) -> list[Chapter]:
    sections, broken = {}, []
    for entry in diabfw.entries("section"):
        try:
            sections[entry] = diabfw.component(Section, f"{entry.package}:{entry.name}")
        except Exception as error:
            broken.append(
                Chapter(
                    entry.name, entry.name, Section.order, [Placed(_warning(entry.name, error))]
                )
            )
    composer, ordered = (
        _Composer(as_reported(run)),
        sorted(sections, key=lambda e: sections[e].order),
    )
    chapters = [composer.chapter(entry.name, sections[entry]) for entry in ordered]
    return [chapter for chapter in (*chapters, *broken) if chapter.placed]


def placed_in(chapters: list[Chapter], kind: type) -> list[Placed]:
    return [each for chapter in chapters for each in chapter.placed if isinstance(each.block, kind)]


def title_of(record: Record) -> str:
    return record.title + " (as published)" * (record.protocol == "as-published")
