"""What a paper's recipe adds to the report of a run."""

from collections.abc import Iterator
from typing import ClassVar

import attrs

import diabfw
from diabfw import Run, Section
from diabfw_kit.report import Bullets, Paragraph, Table, metric_name, with_interval
from diabfw_reproduce.paper import Figure, Paper


def _paper(run: Run) -> Paper:
    return diabfw.structure(Paper, run.recipe.get("paper", {}))


def _row(run: Run, figure: Figure) -> list[str]:
    claim = figure.claim
    model, used = run.record.models.get(claim.model), run.record.part("evaluation")
    found = model.metrics.get(figure.metric) if model else None
    split = claim.evaluation or {}
    is_same = used and split.items() <= {"use": used.name, **used.options}.items()
    other = ", ".join(f"{key} {value}" for key, value in split.items()).removeprefix("use ")
    return [
        claim.model,
        metric_name(figure.metric),
        f"{figure.value:.{figure.digits}f}",
        with_interval(found) if found else "not run",
        claim.private or ("" if is_same else other),
    ]


@attrs.frozen
class Claims(Section):
    """For a paper's recipe, its claims beside this run's results."""

    title: ClassVar = "The paper's claims"
    order: ClassVar = 65

    def blocks(self, run: Run) -> Iterator[object]:
        if (paper := _paper(run)).claims:
            yield Paragraph(
                f"From: {paper.citation}. The claims are about the paper's own table and "
                f"protocol; this run is {run.record.protocol}. `diabfw reproduce` compares "
                "all its figures with the two protocols, over several seeds."
            )
            measured = run.record.models[run.record.primary].metrics
            header = ["Model", "Metric", "Claimed", "This run", "Claimed for"]
            rows = [_row(run, each) for each in paper.figures() if each.metric in measured]
            yield Table("claims", "Claimed and measured.", [header, *rows])


@attrs.frozen
class Assumptions(Section):
    """For a paper's recipe, the choices that fill the paper's gaps."""

    title: ClassVar = "Assumptions"
    order: ClassVar = 165

    def blocks(self, run: Run) -> Iterator[object]:
        if assumptions := _paper(run).assumptions:
            yield Paragraph("Where the paper is silent, the recipe assumes the following.")
            yield Bullets(assumptions)
