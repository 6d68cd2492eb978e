"""Chooses a threshold from the scores of held-out training rows."""

import numpy as np

from diabfw.contracts.data import Floats, Ints
from diabfw.recipe.settings import Decision


def choose_threshold(rule: Decision, scores: Floats, outcome: Ints) -> float:
    """A point midway between two scores, so that rounding cannot move a row across it."""
    distinct, place = np.unique(scores, return_inverse=True)
    cuts = np.r_[np.nextafter(distinct[0], -1), (distinct[:-1] + distinct[1:]) / 2, distinct[-1]]
    below = [np.r_[0, np.bincount(place, outcome == label).cumsum()] for label in (0, 1)]
    specificity, sensitivity = below[0] / below[0][-1], 1 - below[1] / below[1][-1]
    if rule.sensitivity is not None:
        return float(cuts[sensitivity >= rule.sensitivity - 1e-12][-1])
    if rule.specificity is not None:
        return float(cuts[specificity >= rule.specificity - 1e-12][0])
    return float(cuts[np.argmax(sensitivity + specificity)])
