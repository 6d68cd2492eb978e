"""What net benefit is reckoned from."""

import math

import attrs

from diabfw import Predictions, RunView

_ROUND = (0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)


def round_thresholds(share: float) -> list[float]:
    """The risks from which one might act, where this share are cases."""
    near = [each for each in _ROUND if share / 2.5 <= each <= 4 * share]
    return (
        near
        if near[2:]
        else sorted(sorted(_ROUND, key=lambda each: abs(math.log(each / share)))[:3])
    )


def as_acted_on(run: RunView, name: str, predictions: Predictions) -> Predictions:
    """A score with its own cut-off is acted on from there, at any threshold of risk."""
    if name in run.classifiers and run.classifiers[name].has_cutoff:
        return attrs.evolve(predictions, risk=1.0 * predictions.decision)
    return predictions
