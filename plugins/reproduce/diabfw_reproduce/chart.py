"""Each paper's headline claim beside its measured figures."""

from collections.abc import Sequence

from diabfw_kit.figures import COLOURS, as_svg, new_figure
from diabfw_reproduce.findings import Reproduction
from diabfw_reproduce.sentences import in_text

_SERIES = (("as_published", "as published", "s", -0.15), ("leak_free", "leak-free", "o", 0.15))


def headline_chart(recipes: Sequence[Reproduction]) -> str | None:
    if not (shown := [found for found in recipes if found.headline]):
        return None
    claims, names = [found.claims[0] for found in shown], [found.label for found in shown]
    labels = [
        found.label
        + f", {found.table}" * (names.count(found.label) > 1)
        + f" ({in_text(claim.metric)})" * (claim.metric != "accuracy")
        for found, claim in zip(shown, claims, strict=True)
    ]
    figure, axes = new_figure(height=1.0 + 0.32 * len(claims), labels=labels)
    for (side, label, marker, shift), colour in zip(_SERIES, COLOURS[1::-1], strict=True):
        spreads = {row + shift: getattr(claim, side).spread for row, claim in enumerate(claims)}
        known = {row: each for row, each in spreads.items() if each}
        for row, each in known.items():
            if each.low is not None:
                axes.hlines(row, each.low, each.high, color=colour)
        means = [each.mean for each in known.values()]
        axes.plot(means, list(known), marker, color=colour, label=label, markersize=4)
    axes.plot([claim.claimed for claim in claims], range(len(claims)), "kx", label="claimed")
    axes.set_xlabel("Accuracy, unless named: the mean, and the 95% interval for one more seed")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return as_svg(figure)
