"""Scores rows with a network. Training builds on this; a saved model needs nothing more."""

import functools
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from flax.traverse_util import unflatten_dict

from diabfw import Floats

_ROWS_SCORED_AT_ONCE = 128

# Worth about 5% on a CPU with AVX-512; other backends ignore it.
_COMPILER_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
}
jit = functools.partial(jax.jit, compiler_options=_COMPILER_OPTIONS)


class WithOutput(nn.Module):
    body: nn.Module

    @nn.compact
    def __call__(self, rows: jax.Array, training: bool) -> tuple[jax.Array, jax.Array]:
        hidden = self.body(rows, training)
        output = nn.Dense(1, kernel_init=nn.initializers.glorot_uniform(), name="output")
        logits = output(hidden)[:, 0]
        if getattr(self.body, "linear_output", False):  # Keras clips it so, for a log loss.
            logits = jax.scipy.special.logit(logits.clip(1e-7, 1 - 1e-7))
        return hidden, logits


def can_build(module: nn.Module) -> bool:
    """By its shapes alone, for a table of 16 columns."""
    try:
        jax.eval_shape(lambda: WithOutput(module).init(jax.random.key(0), np.zeros((1, 16)), False))
    except Exception:
        return False
    return True


@functools.partial(jit, static_argnums=0)
def _forward(module: nn.Module, params: Any, rows: jax.Array) -> Any:
    return WithOutput(module).apply({"params": params}, rows, False)


def forward(module: nn.Module, weights: dict[str, Any], values: Floats) -> tuple[Floats, Floats]:
    """The last hidden layer and the logit of each row."""
    params = jax.device_put(unflatten_dict(weights, sep="/"))
    chunks = max(1, -(-len(values) // _ROWS_SCORED_AT_ONCE))
    padded = np.zeros((chunks * _ROWS_SCORED_AT_ONCE, values.shape[1]), np.float32)
    padded[: len(values)] = values
    outputs = [_forward(module, params, rows) for rows in np.split(padded, chunks)]
    hidden, logits = (np.concatenate(parts)[: len(values)] for parts in zip(*outputs, strict=True))
    return hidden, logits
