"""Layers with the mathematics and initial weights of Keras's, arranged for speed on a CPU.

Sequences are (position, row, channel), so that each position is one contiguous matrix.
"""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

glorot = nn.initializers.glorot_uniform()


def as_sequence(rows: jax.Array) -> jax.Array:
    """Each feature becomes a position with one channel."""
    return rows.T[..., None]


def flatten(sequence: jax.Array) -> jax.Array:
    """A sequence as one row for each patient."""
    return sequence.transpose(1, 0, 2).reshape(sequence.shape[1], -1)


class ConvPool(nn.Module):
    """A convolution of width 3, a ReLU and max-pooling by 2, all padded so that any length works.

    `lax.conv` inside a loop is ten times slower than these shifted slices and one product.
    """

    filters: int

    @nn.compact
    def __call__(self, sequence: jax.Array) -> jax.Array:
        length, rows, channels = sequence.shape
        kernel = self.param("kernel", glorot, (3, channels, self.filters))
        bias = self.param("bias", nn.initializers.zeros, (self.filters,))
        padded = jnp.pad(sequence, ((1, 1), (0, 0), (0, 0)))
        windows = jnp.concatenate([padded[shift : shift + length] for shift in range(3)], axis=-1)
        convolved = windows.reshape(length * rows, -1) @ kernel.reshape(-1, self.filters) + bias
        # Zeros are neutral here, because the ReLU follows.
        even = jnp.pad(convolved, ((0, length % 2 * rows), (0, 0)))
        pooled: jax.Array = _pool_relu(even.reshape(-1, 2, rows, self.filters))
        return pooled


@jax.custom_vjp
def _pool_relu(pairs: jax.Array) -> jax.Array:
    return jnp.maximum(jnp.maximum(pairs[:, 0], pairs[:, 1]), 0)


def _pool_relu_backward(pairs: jax.Array, gradient: jax.Array) -> tuple[jax.Array]:
    first, second = pairs[:, 0], pairs[:, 1]
    wins = (first >= second) & (first > 0), (second > first) & (second > 0)
    return (jnp.stack([jnp.where(won, gradient, 0) for won in wins], axis=1),)


_pool_relu.defvjp(lambda pairs: (_pool_relu(pairs), pairs), _pool_relu_backward)


class LSTM(nn.Module):
    """The last hidden state. Gates are in Keras's order: input, forget, cell, output."""

    units: int
    sigmoid: bool = False
    """Whether the cell and the output are squashed by a sigmoid, in place of tanh."""

    @nn.compact
    def __call__(self, sequence: jax.Array) -> jax.Array:
        length, _, channels = sequence.shape
        units = self.units
        if length == 1:
            # With no earlier state, the forget gate and the recurrent weights have no effect and no
            # gradient. The scale keeps the other weights' spread as it is with all four gates.
            scale = (channels + 3 * units) / (channels + 4 * units)
            spread = nn.initializers.variance_scaling(scale, "fan_avg", "uniform")
            gates = nn.Dense(3 * units, kernel_init=spread, name="gates")(sequence[0])
            entry, cell, output = jnp.split(_activate(gates, 1, units, self.sigmoid), 3, axis=-1)
            return output * _squash(entry * cell, self.sigmoid)
        kernel = self.param("kernel", glorot, (channels, 4 * units))
        recurrent = self.param("recurrent", nn.initializers.orthogonal(), (units, 4 * units))
        bias = self.param("bias", lambda _: jnp.repeat(jnp.array([0.0, 1, 0, 0]), units))
        hidden: jax.Array = _lstm(self.sigmoid, sequence, kernel, recurrent, bias)
        return hidden


def _squash(values: jax.Array, sigmoid: bool) -> jax.Array:
    return (1 + jnp.tanh(values / 2)) / 2 if sigmoid else jnp.tanh(values)


def _slope(squashed: jax.Array, sigmoid: bool) -> jax.Array:
    return squashed * (1 - squashed) if sigmoid else 1 - squashed**2


def _activate(gates: jax.Array, cell_gate: int, units: int, sigmoid: bool) -> jax.Array:
    """One tanh serves every gate, since sigmoid(x) = (1 + tanh(x / 2)) / 2."""
    is_cell = np.arange(gates.shape[-1]) // units == cell_gate
    scale = np.where(is_cell & (not sigmoid), 1, 0.5).astype(np.float32)
    return jnp.tanh(gates * scale) * scale + (1 - scale)


def _lstm_forward(
    sigmoid: bool, sequence: jax.Array, kernel: jax.Array, recurrent: jax.Array, bias: jax.Array
) -> tuple[jax.Array, Any]:
    units = len(recurrent)

    def step(state: Any, inputs: jax.Array) -> Any:
        hidden, memory = state
        projected = inputs * kernel if len(kernel) == 1 else inputs @ kernel
        gates = _activate(projected + bias + hidden @ recurrent, 2, units, sigmoid)
        entry, forget, cell, output = jnp.split(gates, 4, axis=-1)
        new_memory = forget * memory + entry * cell
        squashed = _squash(new_memory, sigmoid)
        return (output * squashed, new_memory), (gates, memory, squashed, hidden)

    zeros = jnp.zeros((sequence.shape[1], units))
    (hidden, _), trace = jax.lax.scan(step, (zeros, zeros), sequence)
    return hidden, (sequence, kernel, recurrent, trace)


def _lstm_backward(sigmoid: bool, saved: Any, gradient: jax.Array) -> tuple[jax.Array, ...]:
    """The loop carries only the state's gradient; the weights' is one product after it."""
    sequence, kernel, recurrent, (*trace, hiddens) = saved
    transposed = recurrent.T

    def step(carried: Any, saved_step: Any) -> Any:
        of_hidden, of_memory = carried
        gates, memory, squashed = saved_step
        entry, forget, cell, output = jnp.split(gates, 4, axis=-1)
        of_memory += of_hidden * output * _slope(squashed, sigmoid)
        parts = (
            of_memory * cell * entry * (1 - entry),
            of_memory * memory * forget * (1 - forget),
            of_memory * entry * _slope(cell, sigmoid),
            of_hidden * squashed * output * (1 - output),
        )
        of_gates = jnp.concatenate(parts, axis=-1)
        return (of_gates @ transposed, of_memory * forget), of_gates

    _, of_gates = jax.lax.scan(step, (gradient, jnp.zeros_like(gradient)), trace, reverse=True)
    of_gates = of_gates.reshape(-1, of_gates.shape[-1])
    inputs = jnp.concatenate([sequence, hiddens, jnp.ones_like(sequence[..., :1])], axis=-1)
    of_weights = inputs.reshape(len(of_gates), -1).T @ of_gates
    of_sequence = (of_gates @ kernel.T).reshape(sequence.shape)
    return of_sequence, of_weights[: len(kernel)], of_weights[len(kernel) : -1], of_weights[-1]


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _lstm(
    sigmoid: bool, sequence: jax.Array, kernel: jax.Array, recurrent: jax.Array, bias: jax.Array
) -> jax.Array:
    return _lstm_forward(sigmoid, sequence, kernel, recurrent, bias)[0]


_lstm.defvjp(_lstm_forward, _lstm_backward)
