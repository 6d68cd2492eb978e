"""How the variables are spread, and how they go together."""

import math
from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import Run, Section
from diabfw_kit.figures import (
    COLOURS,
    LABEL_SIZE,
    LINE,
    WIDTH,
    blank_figure,
    new_figure,
    row_labels,
    rows_on_a_page,
)
from diabfw_kit.lettering import fitted, lines_in
from diabfw_kit.report import Plot, number, rounded
from diabfw_reports.sections.characteristics import by_variable, standardised_difference
from diabfw_reports.sections.common import Blocks, grouped, records, weighted_by

_MOST_IN_HEAT_MAP = 26
_MOST_WITH_FIGURES = 12
_MOST_LINES_OF_PANELS = 6


def _heat_map(names: list[str], matrix: Any) -> Any:
    """Columns go by their rows' numbers, so that each name is written once, and level."""
    labels = [f"{position}. {name}" for position, name in enumerate(names, 1)]
    height = 0.5 + max(2.2, row_labels(labels)[1] * len(names))
    figure, axes = new_figure(height=height, labels=labels, top=0.1, bottom=0.4, right=1.0)
    axes.grid(False)
    # Its lightness rises steadily, so that it reads in grey.
    image = axes.imshow(
        matrix, cmap="cividis", vmin=-1, vmax=1, aspect="auto", interpolation="none"
    )
    box = axes.get_position()
    column = box.width * WIDTH / len(names)
    axes.set_xticks(
        range(len(names)), map(str, range(1, len(names) + 1)), size=min(LABEL_SIZE, 50 * column)
    )
    figure.colorbar(
        image, figure.add_axes((box.x1 + 0.02, box.y0, 0.02, box.height)), label="Pearson's r"
    )
    for (row, across), r in (
        np.ndenumerate(matrix) if len(names) <= _MOST_WITH_FIGURES and column > 0.33 else ()
    ):
        colour = "w" if r < 0.15 else "k"
        axes.text(across, row, number(r, 2), ha="center", va="center", size=7, color=colour)
    return figure


@attrs.frozen
class Correlations(Section):
    """The heat map of correlations."""

    title: ClassVar = "Correlations"
    order: ClassVar = 90

    def blocks(self, run: Run) -> Blocks:
        table = run.table("correlations")
        if table is None or len(table) < 4:
            return
        size = math.isqrt(len(table))
        names, matrix = table["second"][:size].tolist(), table["r"].to_numpy().reshape(size, size)
        ranked = np.argsort(-np.nan_to_num(np.abs(matrix[-1])), kind="stable")[:_MOST_IN_HEAT_MAP]
        kept = np.sort(ranked[: rows_on_a_page([f"00. {names[n]}" for n in ranked])])
        matrix, weights = matrix[np.ix_(kept, kept)], weighted_by(run)
        caption = (
            "Correlations over the rows that have both "
            f"values{f', weighted {weights}' * bool(weights)}."
        )
        caption += " They come from a sample of 50,000 rows." * (run.record.data.rows > 50_000)
        if len(kept) < size:
            caption += f" The {len(kept) - 1} variables most correlated with the outcome are shown."
        elif size <= len(run.record.data.predictors):
            caption += (
                " Left out is any category of over two levels, and any variable that a few "
                "patients would decide."
            )
        caption += " A blank one is undefined or withheld." * bool(np.isnan(matrix).any())
        yield Plot("correlations", caption, _heat_map([names[n] for n in kept], matrix))


def _panel(
    axes: Any, bins: list[dict[str, Any]], left: float, floor: float, *, first: bool
) -> None:
    low, high = min(row["from"] for row in bins), max(row["to"] for row in bins)
    tallest = max(row["share"] / (row["to"] - row["from"]) for row in bins)
    styles = {
        "non-cases": {"fill": True, "color": COLOURS[0], "alpha": 0.35},
        "cases": {"color": COLOURS[1], "linewidth": 1.2},
    }
    for group, own in grouped(bins, "group").items():
        edges = np.array([own[0]["from"], *(row["to"] for row in own)])
        heights = np.array([row["share"] for row in own]) / np.diff(edges) / tallest
        places = left + 0.06 + 0.88 * (edges - low) / (high - low)
        axes.stairs(
            floor - 0.65 * heights, places, baseline=floor, label=group * first, **styles[group]
        )
    for x, value, side in ((left + 0.06, low, "left"), (left + 0.94, high, "right")):
        axes.text(x, floor + 0.03, rounded(value), ha=side, va="top", size=7)


@attrs.frozen
class Distributions(Section):
    """Each number's distribution among cases and non-cases."""

    title: ClassVar = "Distributions"
    order: ClassVar = 100

    def blocks(self, run: Run) -> Blocks:
        variables, summaries = grouped(records(run, "distributions"), "variable"), by_variable(run)
        if not variables:
            return
        ranked = sorted(
            variables,
            key=lambda name: (
                -abs(np.nan_to_num(standardised_difference(summaries.get((name, ""), []))))
            ),
        )
        across = 4 if lines_in(fitted(ranked[:24], WIDTH / 4 - 0.15, 3, LABEL_SIZE)) < 3 else 2
        shown = [name for name in variables if name in ranked[: across * _MOST_LINES_OF_PANELS]]
        titles = fitted(shown, WIDTH / across - 0.15, 4, LABEL_SIZE)
        height = 0.92 + LINE * lines_in(titles)
        tall = 0.35 + height * -(-len(shown) // across)
        # One set of axes holds every panel: each further one would cost 30 ms.
        figure, axes = blank_figure(WIDTH, tall, across, tall)
        for position, (name, title) in enumerate(zip(shown, titles, strict=True)):
            line, left = divmod(position, across)
            floor = 0.08 + height * (line + 1)
            _panel(axes, variables[name], left, floor, first=not position)
            axes.text(left + 0.5, floor - 0.68, title, ha="center", va="bottom", size=LABEL_SIZE)
        axes.legend(loc="upper center", ncols=2, borderaxespad=0)
        caption = (
            "How the measurements are spread among cases and non-cases. The outer bins take in "
            "the extremes, and a bin with few patients is joined to the next."
        )
        caption += f" The {len(shown)} of {len(variables)} that differ most are shown." * (
            len(shown) < len(variables)
        )
        yield Plot("distributions", caption, figure)
