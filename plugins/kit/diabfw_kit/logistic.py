"""Logistic regression by Newton's method.

Classifiers, recalibration and calibration metrics all need it, the last with an offset and a
covariance, which scikit-learn does not give; and it spares a second of imports.
"""

import attrs
import numpy as np

from diabfw import Floats, Ints

_MOST_STEPS = 60
_ROWS_AT_ONCE = 8192
_FLATTEST_SLOPE = 1e-3


def expit(logits: Floats) -> Floats:
    """The risk that goes with each log-odds."""
    small = np.exp(-np.abs(logits))
    return np.asarray(np.where(logits >= 0, 1, small) / (1 + small))


def logit(risks: Floats, margin: float = 1e-15) -> Floats:
    """Finite at 0 and 1, and unlike clipping it keeps the order of risks near them."""
    return np.asarray(np.log(risks + margin) - np.log(1 - risks + margin))


@attrs.frozen(eq=False)
class LogisticFit:
    intercept: float
    slopes: Floats
    information: Floats
    """The Hessian of the loss, for the intercept and then the slopes."""
    converged: bool
    """False where the classes are separated, so that an unpenalised estimate does not exist."""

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
    # Centring and scaling leave the optimum where it is, and keep the Hessian well conditioned.
    centre, scale = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
    scale = np.maximum(scale, np.sqrt(ridge / len(values)) or 1e-12 * (1 + np.abs(centre)))
    design = np.ones((len(values), values.shape[1] + 1))
    np.subtract(values, centre, out=design[:, 1:])
    design[:, 1:] /= scale
    penalty = np.r_[0, ridge / scale**2]

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        logits = design @ coefficients + offset
        losses = np.log1p(np.exp(-np.abs(logits))) + np.maximum(logits, 0) - outcome * logits
        return float(np.sum(weights * losses) + penalty @ coefficients**2 / 2), logits

    coefficients = np.zeros(design.shape[1])
    current, logits = loss(coefficients)
    for _ in range(_MOST_STEPS):
        risks = expit(logits)
        gradient = (weights * (risks - outcome)) @ design + penalty * coefficients
        hessian = _gram(design, weights * risks * (1 - risks)) + np.diag(penalty + 1e-10)
        step = np.linalg.solve(hessian, gradient)
        if converged := bool(np.abs(step).max() < 1e-5):
            coefficients -= step
            break
        step *= min(1, 20 / np.abs(step).max())
        while (trial := loss(coefficients - step))[0] > current and np.abs(step).max() > 1e-9:
            step /= 2
        coefficients -= step
        current, logits = trial

    slopes = coefficients[1:] / scale
    unscale = np.diag(np.r_[1, scale])
    unscale[0, 1:] = centre
    information = unscale.T @ hessian @ unscale
    return LogisticFit(float(coefficients[0] - slopes @ centre), slopes, information, converged)


def _gram(design: Floats, weights: Floats) -> Floats:
    total = np.zeros((design.shape[1],) * 2)
    for start in range(0, len(design), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        scaled = design[rows] * np.sqrt(weights[rows])[:, None]
        total += scaled.T @ scaled
    return total


def fit_platt(margins: Floats, outcome: Ints) -> tuple[float, float]:
    """The intercept and slope of Platt (1999). The slope stays positive, to keep the ranking."""
    cases = int(outcome.sum())
    targets = np.where(outcome == 1, (cases + 1) / (cases + 2), 1 / (len(outcome) - cases + 2))
    fitted = fit_logistic(margins[:, None], targets, ridge=1e-6)
    if fitted.slopes[0] >= _FLATTEST_SLOPE:
        return fitted.intercept, float(fitted.slopes[0])
    level = fit_logistic(np.empty((len(margins), 0)), targets, offset=_FLATTEST_SLOPE * margins)
    return level.intercept, _FLATTEST_SLOPE
