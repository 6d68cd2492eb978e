"""Training curves, and a picture of the learned features."""

import math
from typing import ClassVar

import attrs

from diabfw import Run, Section
from diabfw_kit.figures import COLOURS, HALF_WIDTH, new_figure, shorten
from diabfw_kit.report import Paragraph, Plot
from diabfw_reports.sections.common import Blocks, grouped, records, used_at


@attrs.frozen
class Training(Section):
    """Training and validation loss and accuracy."""

    title: ClassVar = "Training curves"
    order: ClassVar = 85

    def blocks(self, run: Run) -> Blocks:
        learners = grouped(records(run, "training_curves"), "learner")
        if not learners:
            return
        rows = used_at(run, "analyses.training_curves")[1]["rows"]
        yield Paragraph(
            "From the first fold, with validation rows taken from its training rows. A learner "
            f"that does not stop early was fitted once more for this, on at most {rows:,} rows. "
            "Training figures are measured with dropout on. Where the two lines part, the "
            "learner is overfitting."
        )
        for key, label in (("loss", "Log loss"), ("accuracy", "Accuracy")):
            figure, axes = new_figure(HALF_WIDTH, 3.1, top=0.45)
            for (name, rounds), colour in zip(learners.items(), COLOURS, strict=False):
                numbers = [row["round"] for row in rounds]
                axes.plot(numbers, [row[key] for row in rounds], "--", color=colour, linewidth=0.9)
                axes.plot(
                    numbers,
                    [row.get(f"validation_{key}", math.nan) for row in rounds],
                    color=colour,
                    label=f" {shorten(name, 16)}",
                )
            axes.set(xlabel="Epoch or round", ylabel=label)
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderaxespad=0)
            yield Plot(
                f"training_{key}",
                f"{label} on the training rows (dashed) and the validation rows (solid).",
                figure,
            )


@attrs.frozen
class LearnedFeatures(Section):
    """The primary classifier's inputs in two dimensions."""

    title: ClassVar = "Learned features"
    order: ClassVar = 110

    def blocks(self, run: Run) -> Blocks:
        points = records(run, "learned_features")
        for side, rows in sorted(grouped(points, "rows").items(), reverse=True):
            figure, axes = new_figure(HALF_WIDTH, 3.1)
            for outcome, (label, marker) in enumerate((("non-cases", "o"), ("cases", "^"))):
                x, y = (
                    [row[key] for row in rows if row["outcome"] == outcome]
                    for key in ("pc1", "pc2")
                )
                axes.plot(
                    x,
                    y,
                    marker,
                    color=COLOURS[outcome],
                    markersize=3,
                    alpha=0.6,
                    markeredgewidth=0,
                    label=label,
                )
            axes.update_datalim([(row["pc1"], row["pc2"]) for row in points])
            axes.set(xlabel="First principal component", ylabel="Second")
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
            caption = (
                f"What the primary classifier is given, for {len(rows)} {side} rows of the first "
                "fold."
            )
            yield Plot(f"learned_features_{side}", caption, figure)
