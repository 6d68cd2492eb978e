"""Newton's method, for the likelihoods of logistic and Cox regression."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from diabfw import Floats

_MOST_STEPS = 60
_ROWS_AT_ONCE = 8192
_MOST_FOR_A_WHOLE_HESSIAN = 400
_FAINTEST_FOR_GRADIENTS = 1e-4


def conditioning(values: Floats, ridge: float) -> tuple[Floats, Floats]:
    """A centre and a scale for each column, which keep the Hessian well conditioned."""
    centre, scale = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
    return centre, np.maximum(scale, np.sqrt(ridge / len(values)) or 1e-12 * (1 + np.abs(centre)))


class Curvature(NamedTuple):
    """Two ways to a likelihood's Hessian."""

    whole: Callable[[], Floats]
    times: Callable[[Floats], Floats]
    """Its product with a vector, whose cost grows only as fast as the columns."""


def _solved(
    curvature: Curvature, ridge: Floats, gradient: Floats
) -> tuple[Floats, Callable[[], Floats]]:
    hessian = functools.cache(lambda: curvature.whole() + np.diag(ridge))
    # Without a penalty, conjugate gradients may never settle.
    if len(ridge) <= _MOST_FOR_A_WHOLE_HESSIAN or np.median(ridge) < _FAINTEST_FOR_GRADIENTS:
        return np.linalg.solve(hessian(), gradient), hessian
    from scipy.sparse.linalg import LinearOperator, cg

    product = LinearOperator(
        (len(ridge),) * 2, lambda vector: curvature.times(vector) + ridge * vector, dtype=float
    )
    return cg(product, gradient, rtol=0.03)[0], hessian


def minimise[T](
    loss: Callable[[Floats], tuple[float, T]],
    derivatives: Callable[[T], tuple[Floats, Curvature]],
    penalty: Floats,
) -> tuple[Floats, Callable[[], Floats], bool]:
    """The best coefficients under a ridge penalty for each, the Hessian, and whether it settled.

    `loss` also gives whatever `derivatives` needs for the gradient and the curvature there.
    """

    def penalised(coefficients: Floats) -> tuple[float, T]:
        value, worked_out = loss(coefficients)
        return float(value + penalty @ coefficients**2 / 2), worked_out

    coefficients = np.zeros(len(penalty))
    current, worked_out = penalised(coefficients)
    for _ in range(_MOST_STEPS):
        gradient, curvature = derivatives(worked_out)
        step, hessian = _solved(curvature, penalty + 1e-10, gradient + penalty * coefficients)
        if np.abs(step).max(initial=0) < 1e-5:
            return coefficients - step, hessian, True
        step *= min(1, 20 / float(np.abs(step).max()))
        while (
            not (trial := penalised(coefficients - step))[0] <= current
            and np.abs(step).max() > 1e-9
        ):
            step /= 2
        coefficients -= step
        current, worked_out = trial
    return coefficients, hessian, False


def gram(design: Floats, weights: Floats) -> Floats:
    """The weighted products of the columns."""
    total = np.zeros((design.shape[1],) * 2)
    for start in range(0, len(design), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        scaled = design[rows] * np.sqrt(weights[rows])[:, None]
        total += scaled.T @ scaled
    return total
