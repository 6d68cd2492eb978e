"""The findings as text, JSON, one page, and Markdown for each paper and for a README."""

import json
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from diabfw_kit.figures import styled
from diabfw_kit.terminal import printable, text_table
from diabfw_reproduce import sentences, tables
from diabfw_reproduce.findings import Reproduction

FORMAT = 2


def _page_of(paper: str) -> str:
    return f"papers/{''.join(char if char.isalnum() else '_' for char in paper)}.md"


def files_of(papers: Sequence[str]) -> list[str]:
    return ["reproduce.json", "reproduce.html", "summary.md", *map(_page_of, papers)]


def _portable(reason: str) -> str:
    """These pages get published, so they name the data folder by its variable."""
    return re.sub(r"(?<=save it as ).*?([^/\\]+)[/\\]([^/\\]+)$", r"$DIABFW_DATA/\1/\2", reason)


def _papers(recipes: Sequence[Reproduction]) -> list[dict[str, Any]]:
    by_name: dict[str, list[Reproduction]] = {}
    for found in recipes:
        by_name.setdefault(found.paper, []).append(found)
    return [
        {
            "first": own[0],
            "page": _page_of(name),
            "sentence": sentences.of_a_paper(own),
            "summary": tables.summary(own),
            "assumptions": list(dict.fromkeys(text for each in own for text in each.assumptions)),
            "recipes": [(found, list(tables.blocks(found))) for found in own],
        }
        for name, own in by_name.items()
    ]


def _rule(recipes: Sequence[Reproduction]) -> str:
    return f"{sentences.QUICK} " * recipes[0].quick + sentences.RULE


def terminal_summary(recipes: Sequence[Reproduction]) -> str:
    texts = [f"{paper['first'].label}: {paper['sentence']}" for paper in _papers(recipes)]
    texts += [*dict.fromkeys(why for found in recipes for why in found.reasons), _rule(recipes)]
    wrapped = (textwrap.fill(printable(text), 100, break_on_hyphens=False) for text in texts)
    return "\n\n".join([text_table([row[:6] for row in tables.summary(recipes)]), *wrapped])


def write(folder: Path, recipes: Sequence[Reproduction]) -> None:
    from diabfw_kit.pages import render
    from diabfw_reproduce.chart import headline_chart

    recipes = [attrs.evolve(r, reasons=tuple(map(_portable, r.reasons))) for r in recipes]
    shown = {"papers": _papers(recipes), "summary": tables.summary(recipes), "rule": _rule(recipes)}
    with styled():
        chart = headline_chart(recipes)
    content = {"format": FORMAT, "recipes": list(map(attrs.asdict, recipes))}
    files = {
        "reproduce.json": json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n",
        "reproduce.html": render("diabfw_reproduce", "reproduce.html", chart=chart, **shown),
        "summary.md": render("diabfw_reproduce", "summary.md", **shown),
    }
    for paper in _papers(recipes):
        files[paper["page"]] = render("diabfw_reproduce", "paper.md", paper=paper, **shown)
    (folder / "papers").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
