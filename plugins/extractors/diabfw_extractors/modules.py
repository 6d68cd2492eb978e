"""The networks' layers, up to the last hidden one."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from diabfw_kit.layers import LSTM, ConvPool, as_sequence, flatten, glorot


def _drop(values: jax.Array, rate: float, training: bool) -> jax.Array:
    return jnp.asarray(nn.Dropout(rate)(values, deterministic=not training))


class Dense(nn.Module):
    layers: tuple[int, ...]
    dropout: tuple[float, ...]
    linear_output: bool = False

    @nn.compact
    def __call__(self, rows: jax.Array, training: bool) -> jax.Array:
        for units, rate in zip(self.layers, self.dropout, strict=True):
            rows = nn.relu(nn.Dense(units, kernel_init=glorot)(rows))
            rows = _drop(rows, rate, training)
        return rows


class Cnn(nn.Module):
    filters: tuple[int, ...]
    dense: tuple[int, ...]
    dropout: float

    @nn.compact
    def __call__(self, rows: jax.Array, training: bool) -> jax.Array:
        sequence = as_sequence(rows)
        for count in self.filters:
            sequence = ConvPool(count)(sequence)
        if self.dense:
            return Dense(self.dense, (self.dropout,) * len(self.dense))(flatten(sequence), training)
        return _drop(flatten(sequence), self.dropout, training)


class Lstm(nn.Module):
    filters: tuple[int, ...]
    units: int
    dropout: float
    sigmoid: bool = False

    @nn.compact
    def __call__(self, rows: jax.Array, training: bool) -> jax.Array:
        sequence = as_sequence(rows)
        for count in self.filters:
            sequence = ConvPool(count)(sequence)
        return _drop(LSTM(self.units, self.sigmoid)(sequence), self.dropout, training)
