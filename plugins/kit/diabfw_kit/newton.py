"""Newton's method, for the likelihoods of logistic and Cox regression."""

from collections.abc import Callable

import numpy as np

from diabfw import Floats

_MOST_STEPS = 60
_ROWS_AT_ONCE = 8192


def conditioning(values: Floats, ridge: float) -> tuple[Floats, Floats]:
    """A centre and a scale for each column, which keep the Hessian well conditioned."""
    centre, scale = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
    return centre, np.maximum(scale, np.sqrt(ridge / len(values)) or 1e-12 * (1 + np.abs(centre)))


def minimise[T](
    loss: Callable[[Floats], tuple[float, T]],
    derivatives: Callable[[T], tuple[Floats, Floats]],
    penalty: Floats,
) -> tuple[Floats, Floats, bool]:
    """The best coefficients under a ridge penalty for each, the Hessian, and whether it settled.

    `loss` also gives whatever `derivatives` needs for the gradient and the Hessian there.
    """

    def penalised(coefficients: Floats) -> tuple[float, T]:
        value, worked_out = loss(coefficients)
        return float(value + penalty @ coefficients**2 / 2), worked_out

    coefficients = np.zeros(len(penalty))
    current, worked_out = penalised(coefficients)
    for _ in range(_MOST_STEPS):
        gradient, hessian = derivatives(worked_out)
        hessian = hessian + np.diag(penalty + 1e-10)
        step = np.linalg.solve(hessian, gradient + penalty * coefficients)
        if np.abs(step).max(initial=0) < 1e-5:
            return coefficients - step, hessian, True
        step *= min(1, 20 / np.abs(step).max())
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
