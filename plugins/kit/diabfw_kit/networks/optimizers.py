"""Optimisers, without their learning rate, so that searching over that compiles nothing."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

# Keras's defaults, which the papers used.
_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-7


def _adam_update(gradients: Any, state: Any, _params: Any = None) -> tuple[Any, Any]:
    """`optax.scale_by_adam`, arranged so that a large network's memory is walked only once.

    The direction comes from the old moments, scaled so that it shares no term with the new ones.
    XLA then makes one loop of the weight and both moments, and not two.
    """
    count = state.count + 1
    root = jnp.sqrt((1 - _SQUARE_DECAY**count) / (1 - _SQUARE_DECAY))
    scale, epsilon = root * (1 - _DECAY) / (1 - _DECAY**count), _EPSILON * root

    def direction(mean: Any, square: Any, gradient: Any) -> Any:
        size = jnp.sqrt(_SQUARE_DECAY / (1 - _SQUARE_DECAY) * square + gradient**2)
        return scale * (_DECAY / (1 - _DECAY) * mean + gradient) / (size + epsilon)

    means = optax.tree.update_moment(gradients, state.mu, _DECAY, 1)
    squares = jax.tree.map(
        lambda old, g: _SQUARE_DECAY * old + (1 - _SQUARE_DECAY) * g * g, state.nu, gradients
    )
    return jax.tree.map(direction, state.mu, state.nu, gradients), state._replace(
        count=count, mu=means, nu=squares
    )


OPTIMIZERS = {
    "adam": optax.GradientTransformation(optax.scale_by_adam().init, _adam_update),
    "sgd": optax.identity(),
}
