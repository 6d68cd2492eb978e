"""The measured claims as text, JSON, a page with a chart, and a Markdown page for each paper."""

import itertools
import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from diabfw_kit.figures import styled
from diabfw_kit.terminal import text_table

FORMAT = 1

LEGEND = textwrap.fill(
    "Figures are the mean and the range over seeds. A claim came back where at least one seed of "
    "the paper's own protocol reaches it, to the digits that the paper prints. Each departure's "
    "column is what it adds to the leak-free mean when it is switched on alone.",
    100,
)

Found = Mapping[str, Any]


def split_name(evaluation: Mapping[str, Any]) -> str:
    if evaluation["use"] == "holdout":
        tested = round(100 * evaluation.get("test_size", 0.2))
        return f"{100 - tested}:{tested}"
    return (
        f"{evaluation.get('folds', 10)} folds"
        if evaluation["use"] == "kfold"
        else str(evaluation["use"])
    )


def _spread(figure: Mapping[str, float] | None) -> str:
    return f"{figure['mean']:.3f} ({figure['min']:.3f} to {figure['max']:.3f})" if figure else "-"


def table_of(found: Found) -> list[list[str]]:
    heading = ["model", "metric", "split", "claimed", "as published", "leak-free"]
    rows = [[*heading, *found["protocol"], "verdict"]]
    for claim in found["claims"]:
        verdict, alone = claim["verdict"], claim["departures"]
        if verdict == "came back":
            verdict += (
                f" ({claim['seeds_reaching']['as_published']} of {len(found['seeds'])} seeds)"
            )
        claimed = (
            f"{claim['claimed']:.2f}"
            if round(claim["claimed"], 2) == claim["claimed"]
            else str(claim["claimed"])
        )
        rows.append(
            [
                *(claim["model"], claim["metric"], split_name(claim["evaluation"]), claimed),
                *(_spread(claim["as_published"]), _spread(claim["leak_free"])),
                *(
                    f"{alone[name]['adds']:+.3f}" if name in alone else "-"
                    for name in found["protocol"]
                ),
                verdict,
            ]
        )
    return rows


def notes_of(found: Found) -> list[str]:
    reasons = dict.fromkeys(reason for claim in found["claims"] for reason in claim["reasons"])
    return [*(f"{name}: {why}" for name, why in found["protocol"].items()), *reasons]


def terminal_summary(found: Found) -> str:
    heading = (
        f"{found['recipe']}: {found['title']} ({found['dataset']}, {len(found['seeds'])} seeds)"
    )
    return "\n".join([heading, text_table(table_of(found)), *notes_of(found), ""])


def _portable(note: str) -> str:
    """These pages get published, so they name the data folder by its variable."""
    return re.sub(r"(?<=save it as ).*?([^/\\]+)[/\\]([^/\\]+)$", r"$DIABFW_DATA/\1/\2", note)


def _page_of(paper: str) -> str:
    return f"papers/{''.join(char if char.isalnum() else '_' for char in paper)}.md"


def files_of(papers: Sequence[str]) -> list[str]:
    return ["reproduce.json", "reproduce.html", *map(_page_of, papers)]


def write(folder: Path, recipes: Sequence[Found]) -> None:
    from diabfw_kit.pages import render
    from diabfw_reproduce.chart import claims_chart

    shown = [{**found, "table": table_of(found), "notes": notes_of(found)} for found in recipes]
    with styled():
        charts = [claims_chart(found, split_name) for found in recipes]
    page = render(
        "diabfw_reproduce",
        "reproduce.html",
        recipes=list(zip(shown, charts, strict=True)),
        legend=LEGEND,
    )
    (folder / "reproduce.html").write_text(page, encoding="utf-8")
    (folder / "papers").mkdir()
    for name, group in itertools.groupby(
        sorted(shown, key=lambda f: f["paper"]), lambda f: f["paper"]
    ):
        recipes_of_paper = [{**f, "notes": list(map(_portable, f["notes"]))} for f in group]
        text = render("diabfw_reproduce", "paper.md", recipes=recipes_of_paper, legend=LEGEND)
        (folder / _page_of(name)).write_text(text, encoding="utf-8")
    content = {"format": FORMAT, "recipes": list(recipes)}
    text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False)
    (folder / "reproduce.json").write_text(f"{text}\n", encoding="utf-8")
