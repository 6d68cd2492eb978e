"""Random bits for dropout and initial weights, from an integer hash of a counter.

On a CPU, JAX's own generator is a loop that takes a fifth of a small network's step and half of
its compile time. This one fuses into whatever uses it. It is not for cryptography.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.random import define_prng_impl


def _mix(bits: jax.Array) -> jax.Array:
    """The finaliser of MurmurHash3."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def _hash(key: jax.Array, counters: jax.Array) -> jax.Array:
    return _mix(_mix(counters + key[0]) ^ key[1])


def _random_bits(key: jax.Array, width: int, shape: tuple[int, ...]) -> jax.Array:
    counters = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    bits = _hash(key, counters)
    if width == 64:
        return bits.astype(jnp.uint64) << 32 | _hash(~key, counters)
    return bits.astype(f"uint{width}")


def _fold_in(key: jax.Array, data: Any) -> jax.Array:
    return _mix(_hash(key, data) + key + np.array([0x9E3779B9, 0x7F4A7C15], np.uint32))


_HASHED = define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: _mix(jnp.uint32(seed) ^ np.array([0x243F6A88, 0x13198A2E], np.uint32)),
    split=lambda key, shape: _random_bits(key[::-1], 32, (*shape, 2)),
    random_bits=_random_bits,
    fold_in=_fold_in,
    name="diabfw_hashed",
    tag="hashed",
)


def new_key(seed: jax.Array | int) -> jax.Array:
    return jax.random.key(seed, impl=_HASHED)
