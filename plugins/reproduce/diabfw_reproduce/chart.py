"""Each claim beside its measured figures."""

from collections.abc import Callable, Mapping
from typing import Any

from diabfw_kit.figures import COLOURS, as_svg, new_figure


def claims_chart(found: Mapping[str, Any], split_name: Callable[[Any], str]) -> str | None:
    claims = [claim for claim in found["claims"] if claim["leak_free"] or claim["as_published"]]
    if not claims:
        return None
    labels = [f"{c['model']}, {c['metric']}, {split_name(c['evaluation'])}" for c in claims]
    figure, axes = new_figure(height=1.0 + 0.26 * len(claims), labels=labels)
    series = (("as_published", "as published", "s", -0.15), ("leak_free", "leak-free", "o", 0.15))
    for (key, label, marker, shift), colour in zip(series, COLOURS[1::-1], strict=True):
        known = [(row + shift, claim[key]) for row, claim in enumerate(claims) if claim[key]]
        rows, figures = [row for row, _ in known], [each for _, each in known]
        axes.hlines(rows, [f["min"] for f in figures], [f["max"] for f in figures], color=colour)
        axes.plot(
            [f["mean"] for f in figures], rows, marker, color=colour, label=label, markersize=4
        )
    axes.plot([c["claimed"] for c in claims], range(len(claims)), "kx", label="claimed")
    axes.set_xlabel("Mean and range over seeds")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return as_svg(figure)
