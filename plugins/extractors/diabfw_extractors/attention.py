"""The Transformer, with the weights of Flax's own layers, arranged for speed on a CPU.

Tokens are (channel, position, row). A channel is then one long vector, where the usual layout has
as many short ones as there are tokens.
"""

import functools
import math

import flax.linen as nn
import jax
import jax.numpy as jnp

_Normalised = functools.partial(nn.LayerNorm, reduction_axes=0, feature_axes=0)


class _Projection(nn.Module):
    """`nn.DenseGeneral`, on the leading axes."""

    outputs: tuple[int, ...]

    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        inputs = tokens.shape[:-2]
        flat, spread = (math.prod(inputs), math.prod(self.outputs)), nn.initializers.lecun_normal()
        kernel = self.param("kernel", lambda key: spread(key, flat).reshape(inputs + self.outputs))
        bias = self.param("bias", nn.initializers.zeros, self.outputs)
        projected = kernel.reshape(flat).T @ tokens.reshape(flat[0], -1) + bias.reshape(-1, 1)
        return jnp.reshape(projected, self.outputs + tokens.shape[-2:])


class _SelfAttention(nn.Module):
    heads: int

    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        depth = len(tokens) // self.heads
        query, key, value = (
            jnp.moveaxis(_Projection((self.heads, depth), name=name)(tokens), -1, 0)
            for name in ("query", "key", "value")
        )
        scores = jnp.einsum("rhdk,rhdq->rhkq", key, query * depth**-0.5)
        weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(2, keepdims=True)))
        # Dividing the outputs, and not the weights, spares a pass over the largest array.
        mixed = jnp.einsum("rhdk,rhkq->rhdq", value, weights) / weights.sum(2, keepdims=True)
        return _Projection((len(tokens),), name="out")(jnp.moveaxis(mixed, 0, -1))


class Attention(nn.Module):
    width: int
    heads: int
    blocks: int
    dropout: float

    @nn.compact
    def __call__(self, rows: jax.Array, training: bool) -> jax.Array:
        shape, spread = (rows.shape[1], self.width), nn.initializers.normal(self.width**-0.5)
        scale, shift = (self.param(name, spread, shape).T[..., None] for name in ("scale", "shift"))
        tokens = rows.T * scale + shift
        drop = nn.Dropout(self.dropout, deterministic=not training)
        for block in range(self.blocks):
            attend = _SelfAttention(self.heads, name=f"MultiHeadDotProductAttention_{block}")
            widen = _Projection((2 * self.width,), name=f"Dense_{2 * block}")
            narrow = _Projection((self.width,), name=f"Dense_{2 * block + 1}")
            tokens += drop(attend(_Normalised()(tokens)))
            tokens += drop(narrow(nn.relu(widen(_Normalised()(tokens)))))
        return jnp.asarray(nn.LayerNorm()(jnp.mean(tokens, axis=1).T))
