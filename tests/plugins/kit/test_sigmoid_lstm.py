import jax
import jax.numpy as jnp
import numpy as np
import pytest

from diabfw_kit.layers import LSTM


def by_its_definition(params, sequence):
    hidden = memory = jnp.zeros((sequence.shape[1], len(params["recurrent"])))
    for inputs in sequence:
        gates = inputs @ params["kernel"] + hidden @ params["recurrent"] + params["bias"]
        entry, forget, cell, output = jnp.split(jax.nn.sigmoid(gates), 4, axis=-1)
        memory = forget * memory + entry * cell
        hidden = output * jax.nn.sigmoid(memory)
    return hidden


@pytest.mark.parametrize("channels", [1, 3])
def test_a_sigmoid_lstm_has_the_values_and_gradients_of_its_definition(channels):
    sequence, layer = jax.random.normal(jax.random.key(0), (4, 5, channels)), LSTM(6, sigmoid=True)
    params = layer.init(jax.random.key(1), sequence)["params"]
    ours, theirs = (
        jax.value_and_grad(lambda *given, f=f: jnp.sum(f(*given) ** 2), (0, 1))(params, sequence)
        for f in (lambda p, s: layer.apply({"params": p}, s), by_its_definition)
    )
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), ours, theirs)
