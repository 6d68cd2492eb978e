"""What every figure shares: its colours, its size, and its way into a page."""

import io
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy as np

from diabfw import Estimate
from diabfw_kit.lettering import fitted, inches, lines_in

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with each kind of colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", ":", (0, (4, 1, 1, 1, 1, 1)))
MARKERS = "os^Dv*x"
"""Beside DASHES, they tell lines and points apart in grey."""
GREY = "#8a8a8a"

# In inches: a journal's two columns (178 mm) and its one (89 mm), and what A4 leaves for a figure.
WIDTH, HALF_WIDTH, TALLEST = 7.0, 3.5, 8.6
LABEL_SIZE, LINE = 7.5, 0.125
_ROOM_FOR_LABELS, _LINES_OF_A_LABEL = 3.4, 4

STYLE: Any = {
    "font.size": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": LABEL_SIZE,
    "lines.linewidth": 1.3,
    # Text stays text: the browser draws it, in any script, and a $ starts no formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "diabfw",
}


def row_labels(labels: Sequence[str]) -> tuple[list[str], float]:
    """As they are drawn down a plot's side, and the inches that each row takes."""
    shown = fitted(labels, _ROOM_FOR_LABELS, _LINES_OF_A_LABEL, LABEL_SIZE)
    return shown, 0.08 + LINE * lines_in(shown)


def rows_on_a_page(labels: Sequence[str]) -> int:
    return int((TALLEST - 1.1) / row_labels(labels)[1])


def _figure(width: float, height: float) -> Any:
    from diabfw_kit.drawing import Drawing

    return Drawing((width, height))


def styled() -> AbstractContextManager[None]:
    """A context in which to make and save figures. The caller's own style comes back after it."""
    import matplotlib.style

    return matplotlib.style.context(["default", STYLE])


def new_figure(
    width: float = WIDTH,
    height: float = 3.2,
    *,
    labels: Sequence[str] = (),
    top: float = 0.35,
    bottom: float = 0.5,
    right: float = 0.15,
) -> tuple[Figure, Axes]:
    """One plot. With `labels` it has a row for each, from the top down.

    Margins are reckoned here, because Matplotlib's layout engines triple a figure's time.
    """
    figure = _figure(width, height)
    shown = row_labels(labels)[0]
    left = max([0.7, *(0.25 + inches(label, LABEL_SIZE) for label in shown)])
    axes = figure.add_axes(
        (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height)
    )
    if labels:
        axes.set_yticks(range(len(labels)), shown, size=LABEL_SIZE)
        axes.set_ylim(len(labels) - 0.4, -0.6)
        axes.grid(axis="x", color="#e6e6e6")
        axes.set_axisbelow(True)
    return figure, axes


def rows_figure(
    labels: Sequence[str], top: float = 0.1, right: float = 0.15
) -> tuple[Figure, Axes]:
    """As tall as its rows need."""
    height = 0.6 + top + row_labels(labels)[1] * max(len(labels), 3)
    return new_figure(height=height, labels=labels, top=top, right=right)


def panels(count: int, across: int, below: float) -> tuple[Figure, list[Axes]]:
    """Small plots in rows, with one scale up their sides and so many inches under each."""
    down, height = -(-count // across), 1.0 + below
    figure = _figure(WIDTH, height * down)
    margins = {"left": 0.08, "right": 0.98, "top": 1 - 0.08 / (height * down)}
    margins |= {"bottom": below / (height * down), "hspace": below, "wspace": 0.1}
    grid = figure.subplots(down, across, sharey=True, squeeze=False, gridspec_kw=margins)
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])


def blank_figure(width: float, height: float, across: float, down: float) -> tuple[Figure, Axes]:
    """A canvas with no axes drawn, and its origin at the top left."""
    figure = _figure(width, height)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, across), ylim=(down, 0))
    axes.set_axis_off()
    return figure, axes


def interval_plot(
    labels: Sequence[str],
    estimates: Sequence[Estimate],
    colours: Sequence[str] | None = None,
) -> tuple[Figure, Axes]:
    """A row for each estimate's `value`, `low` and `high`."""
    figure, axes = rows_figure(labels)
    value, low, high = (
        np.array([getattr(each, key) for each in estimates], dtype=float)
        for key in ("value", "low", "high")
    )
    axes.hlines(range(len(labels)), low, high, colors=colours or COLOURS[0])
    axes.scatter(value, range(len(labels)), 14, colours or COLOURS[0], zorder=3)
    return figure, axes


def as_svg(figure: Figure) -> str:
    text = io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return text.getvalue()[text.getvalue().index("<svg") :]


def legend_labels(names: Sequence[str], room: float) -> list[str]:
    """The space keeps Matplotlib from dropping a name that starts with an underscore."""
    return [f" {label}" for label in fitted(names, room, 2, LABEL_SIZE)]
