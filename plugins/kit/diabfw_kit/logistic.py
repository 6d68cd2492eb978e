"""Logistic regression by Newton's method.

Classifiers, recalibration and calibration metrics all need it, the last with an offset and a
covariance, which scikit-learn does not give; and it spares a second of imports.
"""

import functools
from collections.abc import Callable

import attrs
import numpy as np

from diabfw import Floats, Ints, relative_weights
from diabfw_kit.newton import Curvature, conditioning, gram, minimise
from diabfw_kit.weighted import quantiles

_FLATTEST_SLOPE = 1e-3
_CERTAIN, _NEAREST_TO_CERTAIN = 1e-15, 0.005


def expit(logits: Floats) -> Floats:
    """The risk that goes with each log-odds."""
    small = np.exp(-np.abs(logits))
    return np.asarray(np.where(logits >= 0, 1, small) / (1 + small))


def logit(risks: Floats, margin: float = 1e-15) -> Floats:
    """Finite at 0 and 1, and unlike clipping it keeps the order of risks near them."""
    return np.asarray(np.log(risks + margin) - np.log(1 - risks + margin))


def short_of_certain(risks: Floats, weight: Floats) -> Floats:
    """A risk of 0 says only that it is lower than the model can tell, as where no tree of a forest
    votes yes. It becomes the first percentile of the others, or 0.5% if that is less; so does 1."""
    moved = risks
    for end, distances in ((0, risks), (1, 1 - risks)):
        if (is_certain := distances < _CERTAIN).any():
            others = ~is_certain & (weight > 0)
            least = quantiles(distances[others], [0.01], weight[others])[0] if others.any() else 1
            moved = np.where(is_certain, abs(end - min(least, _NEAREST_TO_CERTAIN)), moved)
    return moved


@attrs.frozen(eq=False)
class LogisticFit:
    intercept: float
    slopes: Floats
    _information: Callable[[], Floats]
    converged: bool
    """False where the classes are separated, so that an unpenalised estimate does not exist."""

    @functools.cached_property
    def information(self) -> Floats:
        """The Hessian of the loss, for the intercept and then the slopes."""
        return self._information()

    def influences(
        self,
        values: Floats,
        outcome: Ints,
        weights: Floats | float = 1.0,
        offset: Floats | float = 0.0,
    ) -> Floats:
        """Each row's pull on the intercept and on each slope."""
        residuals = weights * (outcome - expit(values @ self.slopes + self.intercept + offset))
        scores = np.column_stack([residuals, values * residuals[:, None]])
        return np.asarray(scores @ np.linalg.inv(self.information))


def fit_logistic(
    values: Floats,
    outcome: Ints | Floats,
    *,
    ridge: float = 0.0,
    weights: Floats | float = 1.0,
    offset: Floats | float = 0.0,
) -> LogisticFit:
    """Minimise the summed log loss plus `ridge` times half the squared slopes."""
    centre, scale = conditioning(values, ridge)
    design = np.ones((len(values), values.shape[1] + 1))
    np.subtract(values, centre, out=design[:, 1:])
    design[:, 1:] /= scale

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        logits = design @ coefficients + offset
        losses = np.log1p(np.exp(-np.abs(logits))) + np.maximum(logits, 0) - outcome * logits
        return float(np.sum(weights * losses)), logits

    narrow = functools.cache(lambda: design.astype(np.float32))  # Enough for a step's direction.

    def derivatives(logits: Floats) -> tuple[Floats, Curvature]:
        risks = expit(logits)
        spreads = weights * risks * (1 - risks)
        return (weights * (risks - outcome)) @ design, Curvature(
            lambda: gram(design, spreads),
            lambda vector: (spreads * (narrow() @ vector.astype("f4"))).astype("f4") @ narrow(),
        )

    coefficients, hessian, converged = minimise(loss, derivatives, np.r_[0, ridge / scale**2])
    slopes = coefficients[1:] / scale

    def information() -> Floats:
        unscale = np.diag(np.r_[1, scale])
        unscale[0, 1:] = centre
        return np.asarray(unscale.T @ hessian() @ unscale)

    return LogisticFit(float(coefficients[0] - slopes @ centre), slopes, information, converged)


def fit_platt(margins: Floats, outcome: Ints, weight: Floats | None = None) -> tuple[float, float]:
    """The intercept and slope of Platt (1999). The slope stays positive, to keep the ranking."""
    weights = np.ones(len(outcome)) if weight is None else relative_weights(weight)
    others, cases = np.bincount(outcome, weights, 2)
    targets = np.where(outcome == 1, (cases + 1) / (cases + 2), 1 / (others + 2))
    fitted = fit_logistic(margins[:, None], targets, ridge=1e-6, weights=weights)
    if fitted.slopes[0] >= _FLATTEST_SLOPE:
        return fitted.intercept, float(fitted.slopes[0])
    level = fit_logistic(
        np.empty((len(margins), 0)), targets, weights=weights, offset=_FLATTEST_SLOPE * margins
    )
    return level.intercept, _FLATTEST_SLOPE
