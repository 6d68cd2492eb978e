"""Maps from a model's scores to risks."""

import attrs

from diabfw import Calibration, Calibrator, Floats, Ints
from diabfw_kit.logistic import expit, fit_platt, logit

# Trees give scores of exactly 0 and 1, whose logits would otherwise swamp the rest.
_MARGIN = 1e-3


@attrs.frozen
class Sigmoid(Calibration):
    intercept: float
    slope: float

    def risk(self, scores: Floats) -> Floats:
        return expit(self.intercept + self.slope * logit(scores, _MARGIN))


@attrs.frozen
class Platt(Calibrator):
    """Logistic regression on the score's logit. It keeps the order of patients."""

    def fit(self, scores: Floats, outcome: Ints) -> Sigmoid:
        return Sigmoid(*fit_platt(logit(scores, _MARGIN), outcome))
