"""Training curves, and a picture of the learned features."""

import math
from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import Floats, Run, Section
from diabfw_kit.figures import COLOURS, DASHES, HALF_WIDTH, MARKERS, legend_labels, new_figure
from diabfw_kit.report import Paragraph, Plot
from diabfw_reports.sections.common import Blocks, grouped, records, used_at

_CLASSES, _SHARES = ("non-cases", "cases"), (0.5, 0.9)


def _of_the_first(run: Run) -> str:
    return " of the first split" * (len(run.record.splits) > 1)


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
            f"These come from the training rows{_of_the_first(run)}, with some set aside for "
            "validation. A learner "
            f"that does not stop early was fitted once more for this, on at most {rows:,} rows. "
            "A network's training figures are measured with any dropout on."
        )
        for key, label in (("loss", "Log loss"), ("accuracy", "Accuracy")):
            figure, axes = new_figure(HALF_WIDTH, 3.1, top=0.6)
            named = zip(
                learners.values(),
                legend_labels(list(learners), 1.1),
                COLOURS,
                MARKERS,
                strict=False,
            )
            for rounds, name, colour, marker in named:
                style: dict[str, Any] = {
                    "color": colour,
                    "marker": marker,
                    "markersize": 3,
                    "markevery": 0.2,
                }
                numbers = [row["round"] for row in rounds]
                axes.plot(
                    numbers, [row[key] for row in rounds], linestyle="--", linewidth=0.9, **style
                )
                axes.plot(
                    numbers,
                    [row.get(f"validation_{key}", math.nan) for row in rounds],
                    label=name,
                    **style,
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
        clouds = records(run, "learned_features")
        for side, rows in sorted(grouped(clouds, "rows").items(), reverse=True):
            figure, axes = new_figure(HALF_WIDTH, 3.1)
            for row in rows:
                outcome = int(row["outcome"])
                style: dict[str, Any] = {"color": COLOURS[outcome], "linestyle": DASHES[outcome]}
                axes.plot(
                    row["pc1"],
                    row["pc2"],
                    marker=MARKERS[outcome],
                    markersize=4,
                    label=_CLASSES[outcome],
                    **style,
                )
                for share in _SHARES:
                    axes.plot(*_ellipse(row, share), linewidth=1, **style)
            axes.update_datalim(np.hstack([_ellipse(row, _SHARES[-1]) for row in clouds]).T)
            axes.set(xlabel="First principal component", ylabel="Second")
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
            kind = "" if run.record.validation else f"{side} "
            caption = (
                "What the primary classifier is given, for "
                f"{sum(row['points'] for row in rows):,.0f} "
                f"{kind}rows{_of_the_first(run)}: each class's mean, and the ellipses that would "
                "hold half and nine tenths of it if it were normal."
            )
            yield Plot(f"learned_features_{side}", caption, figure)


def _ellipse(cloud: dict[str, Any], share: float) -> Floats:
    covariance = [
        [cloud["variance1"], cloud["covariance"]],
        [cloud["covariance"], cloud["variance2"]],
    ]
    sizes, axes = np.linalg.eigh(covariance)
    angles = np.linspace(0, 2 * np.pi, 61)
    circle = np.array([np.cos(angles), np.sin(angles)]) * math.sqrt(-2 * math.log(1 - share))
    return np.asarray(axes * np.sqrt(sizes.clip(0)) @ circle + [[cloud["pc1"]], [cloud["pc2"]]])
