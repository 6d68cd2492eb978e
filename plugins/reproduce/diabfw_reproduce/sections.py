"""What a paper's recipe adds to the report of a run."""

from collections.abc import Iterator
from typing import ClassVar

import attrs

import diabfw
from diabfw import Run, Section
from diabfw_kit.report import Bullets, Paragraph, Table, metric_name, with_interval
from diabfw_reproduce.paper import Claim, Paper


def _paper(run: Run) -> Paper:
    return diabfw.structure(Paper, run.recipe.get("paper", {}))


def _row(run: Run, claim: Claim) -> list[str]:
    model, used = run.record.models.get(claim.model), run.record.part("evaluation")
    found = model.metrics.get(claim.metric) if model else None
    split = claim.evaluation or {}
    is_same = used and split.items() <= {"use": used.name, **used.options}.items()
    other = ", ".join(f"{key} {value}" for key, value in split.items()).removeprefix("use ")
    return [
        claim.model,
        metric_name(claim.metric),
        f"{claim.value:g}".ljust(4, "0") if 0 < claim.value < 1 else f"{claim.value:.2f}",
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
                "the two protocols over several seeds."
            )
            header = ["Model", "Metric", "Claimed", "This run", "Claimed for"]
            rows = [_row(run, claim) for claim in paper.claims]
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
