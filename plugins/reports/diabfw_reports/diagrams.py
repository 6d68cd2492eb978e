"""Boxes and arrows."""

from collections.abc import Mapping, Sequence
from typing import Any

from diabfw_kit.figures import GREY, LABEL_SIZE, LINE, WIDTH, blank_figure
from diabfw_kit.lettering import fitted, lines_in

_BOX, _GAP = 3.1, 0.24
_MOST_ACROSS = 6


def _fit(text: str, width: float) -> tuple[str, float]:
    """As it is drawn in a box so wide, and the box's height."""
    lines = "\n".join(fitted([line], width - 0.15, 6, LABEL_SIZE)[0] for line in text.split("\n"))
    return lines, 0.14 + LINE * lines_in([lines])


class _Canvas:
    """Measured in inches from the top left. It is as tall as what is put on it."""

    def __init__(self) -> None:
        self._boxes: list[tuple[float, float, float, float, str]] = []
        self._arrows: list[Sequence[tuple[float, float]]] = []

    def box(self, centre: float, top: float, text: str, width: float = _BOX) -> float:
        """Gives its bottom."""
        text, height = _fit(text, width)
        self._boxes.append((centre, top, width, height, text))
        return top + height

    def arrow(self, *points: tuple[float, float]) -> None:
        self._arrows.append(points)

    def figure(self) -> Any:
        from matplotlib.patches import Rectangle

        tall = max(top + height for _, top, _, height, _ in self._boxes) + 0.16
        figure, axes = blank_figure(WIDTH, tall, WIDTH, tall)
        for points in self._arrows:
            (x, y), is_level = points[-1], points[-1][1] == points[-2][1]
            axes.plot(*zip(*points, strict=True), color="k", linewidth=0.7)
            head = (x - 0.03, y, ">") if is_level else (x, y - 0.03, "v")
            axes.plot(*head, color="k", markersize=3.5)
        for centre, top, width, height, text in self._boxes:
            corner = (centre - width / 2, top)
            axes.add_patch(
                Rectangle(corner, width, height, facecolor="#f2f6f9", edgecolor=GREY, zorder=3)
            )
            axes.text(
                centre, top + height / 2, text, ha="center", va="center", size=LABEL_SIZE, zorder=4
            )
        return figure


def flow_diagram(trunk: Sequence[tuple[str, str]], branches: Sequence[Sequence[str]]) -> Any:
    """Each box of the trunk comes with one at its side, if any. Up to two branches hang from it."""
    canvas, left, right, bottom = _Canvas(), WIDTH / 4, 3 * WIDTH / 4, 0.0
    centre = left if any(side for _, side in trunk) else WIDTH / 2
    for text, side in trunk:
        top = bottom + (_GAP if bottom else 0.05)
        if side:
            top = canvas.box(right, bottom + 0.04, side) + 0.04
            canvas.arrow((centre, (bottom + top) / 2), (right - _BOX / 2, (bottom + top) / 2))
        if bottom:
            canvas.arrow((centre, bottom), (centre, top))
        bottom = canvas.box(centre, top, text)
    for across, boxes in zip((left, right) if branches[1:] else (centre,), branches, strict=True):
        start, fork = (centre, bottom), bottom + _GAP / 2
        for text in boxes:
            canvas.arrow(start, (start[0], fork), (across, fork), (across, fork + 0.7 * _GAP))
            start = across, canvas.box(across, fork + 0.7 * _GAP, text)
            fork = start[1] + 0.3 * _GAP
    return canvas.figure()


def graph_diagram(texts: Mapping[str, str], inputs: Mapping[str, Sequence[str]]) -> Any:
    """Each node lies below its inputs, which come before it in `texts`."""
    depths: dict[str, int] = {}
    for name in texts:
        depths[name] = 1 + max((depths[source] for source in inputs[name]), default=-1)
    canvas, top, ends = _Canvas(), 0.05, dict[str, tuple[float, float]]()
    for depth in range(max(depths.values()) + 1):
        layer = [name for name in texts if depths[name] == depth]
        for row in (layer[at : at + _MOST_ACROSS] for at in range(0, len(layer), _MOST_ACROSS)):
            width = min(WIDTH / len(row) - 0.1, 2.2)
            for position, name in enumerate(row):
                centre = (position + 0.5) * WIDTH / len(row)
                for source in inputs[name]:
                    canvas.arrow(ends[source], (centre, top - 0.08), (centre, top))
                ends[name] = centre, canvas.box(centre, top, texts[name], width)
            top = max(ends[name][1] for name in row) + 1.3 * _GAP
    return canvas.figure()
