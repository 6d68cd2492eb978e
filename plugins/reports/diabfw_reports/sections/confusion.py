"""Confusion matrices."""

from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import Run, Section
from diabfw_kit.figures import (
    LABEL_SIZE,
    WIDTH,
    blank_figure,
)
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.lettering import fitted
from diabfw_kit.report import Plot, Table, number
from diabfw_reports.sections.common import (
    Blocks,
    records,
    scored_rows,
    weighted_by,
)

_MATRICES_ACROSS = 5
_MOST_MATRICES = 20


def _per_class(row: dict[str, Any]) -> Blocks:
    for label, right, missed, wrong in (
        ("non-cases", "tn", "fp", "fn"),
        ("cases", "tp", "fn", "fp"),
    ):
        hits, size, called = row[right], row[right] + row[missed], row[right] + row[wrong]
        shares = [
            top / bottom if rows >= SMALLEST_CELL else None
            for top, bottom, rows in (
                (hits, called, called),
                (hits, size, size),
                (2 * hits, size + called, size),
            )
        ]
        yield [
            row["model"],
            label,
            *map(number, shares),
            f"{hits:,.0f} of {size:,.0f}",
        ]


def _matrix(axes: Any, row: dict[str, Any], title: str, top: int, left: int) -> None:
    counts = [[row["tn"], row["fp"]], [row["fn"], row["tp"]]]
    shares = [[count / (sum(line) or 1) for count in line] for line in counts]
    xs, ys = left + 0.33 + 0.32 * np.arange(3), top + 0.39 + 0.28 * np.arange(3)
    axes.pcolormesh(xs, ys, shares, cmap="Blues", vmin=0, vmax=1.15)
    axes.text(left + 0.56, top + 0.25, title, ha="center", va="bottom", size=LABEL_SIZE)
    for line, (truth, call) in enumerate((("non-case", "no"), ("case", "yes"))):
        axes.text(xs[line] + 0.16, top + 0.36, call, ha="center", size=6.5)
        if not left:
            axes.text(0.32, ys[line] + 0.14, truth, ha="right", va="center", size=6.5)
        for x, count, share in zip(xs, counts[line], shares[line], strict=False):
            style = {
                "ha": "center",
                "va": "center",
                "size": 7,
                "color": "w" if share > 0.65 else "k",
            }
            axes.text(x + 0.16, ys[line] + 0.14, f"{count:,.0f}", **style)


@attrs.frozen
class Confusion(Section):
    """Confusion matrices, and precision, recall and F1 for each class."""

    title: ClassVar = "Confusion matrices"
    order: ClassVar = 80

    def blocks(self, run: Run) -> Blocks:
        found, weights = records(run, "confusion"), weighted_by(run)
        if not found:
            return
        shown = found[:_MOST_MATRICES]
        titles = fitted([row["model"] for row in shown], 1.2, 2, LABEL_SIZE)
        lines = -(-len(shown) // _MATRICES_ACROSS)
        figure, axes = blank_figure(WIDTH, 1.25 * lines + 0.1, _MATRICES_ACROSS, lines + 0.08)
        for position, (row, title) in enumerate(zip(shown, titles, strict=True)):
            _matrix(axes, row, title, *divmod(position, _MATRICES_ACROSS))
        repeats = len({split.repeat for split in run.record.splits})
        caption = f"Outcomes in rows and decisions in columns, for the {scored_rows(run)}"
        caption += f", averaged over {repeats} repeats" * (repeats > 1)
        caption += (scaled := f", weighted {weights} and scaled to the rows" * bool(weights))
        some = f" The first {len(shown)} models are shown." * (len(shown) < len(found))
        yield Plot("confusion", f"{caption}.{some}", figure)
        as_sampled = ", as sampled and not at the prevalence" * bool(run.record.data.prevalence)
        rows = [line for row in found for line in _per_class(row)]
        yield Table(
            "per_class",
            f"Scores for each class, {scaled.removeprefix(', ') or 'unweighted'}{as_sampled}.",
            [["Model", "Class", "Precision", "Recall", "F1", "Right"], *rows],
        )
