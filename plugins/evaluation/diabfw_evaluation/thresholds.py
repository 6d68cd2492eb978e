"""Thresholds that are typed, or chosen from the scores of held-out training rows."""

from collections.abc import Callable
from typing import ClassVar

import attrs
import numpy as np

from diabfw import Decider, Predictions, option


@attrs.frozen
class Cutoff(Decider):
    """How a risk becomes a yes or a no. Without any option, each model keeps its own rule."""

    threshold: float | None = option("A risk above this is a yes.", None, at_least=0, at_most=1)
    score: float | None = option(
        "A score above this is a yes, whatever its risk.", None, at_least=0, at_most=1
    )
    sensitivity: float | None = option(
        "Find this share of held-out training cases.", None, above=0, at_most=1
    )
    specificity: float | None = option(
        "Clear this share of held-out training non-cases.", None, above=0, at_most=1
    )
    youden: bool = option("Maximise sensitivity plus specificity on held-out training rows.", False)

    accepts: ClassVar = frozenset({"weights"})

    def __attrs_post_init__(self) -> None:
        given = [
            self.threshold,
            self.score,
            self.sensitivity,
            self.specificity,
            self.youden or None,
        ]
        if len(given) - given.count(None) > 1:
            raise ValueError(
                "give just one of threshold, score, sensitivity, specificity and youden"
            )

    @property
    def risk(self) -> float | None:
        return self.threshold

    def choose(self, held_out: Callable[[], Predictions]) -> float | None:
        """A point midway between two scores, so that rounding cannot move a row across it."""
        if self.sensitivity is None and self.specificity is None and not self.youden:
            return self.score
        rows = held_out()
        distinct, place = np.unique(rows.score, return_inverse=True)
        middles = (distinct[:-1] + distinct[1:]) / 2
        cuts = np.r_[np.nextafter(distinct[0], -1), middles, distinct[-1]]
        by_class = (rows.weight * (rows.outcome == label) for label in (0, 1))
        below = [np.r_[0, np.bincount(place, weight).cumsum()] for weight in by_class]
        specificity, sensitivity = below[0] / below[0][-1], 1 - below[1] / below[1][-1]
        if self.sensitivity is not None:
            return float(cuts[sensitivity >= self.sensitivity - 1e-12][-1])
        if self.specificity is not None:
            return float(cuts[specificity >= self.specificity - 1e-12][0])
        return float(cuts[np.argmax(sensitivity + specificity)])

    def describe(self) -> str:
        chosen = "The threshold was chosen on held-out training rows"
        for name in ("sensitivity", "specificity"):
            if (share := getattr(self, name)) is not None:
                return f"{chosen}, for a {name} of {100 * share:g}%."
        if self.threshold is not None:
            return f"A risk above {100 * self.threshold:g}% was a yes."
        fixed = f"A score above {0.5 if self.score is None else self.score:g} was a yes."
        return f"{chosen}, to maximise Youden's index." if self.youden else fixed
