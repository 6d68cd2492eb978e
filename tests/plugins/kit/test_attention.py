import flax.linen as nn
import jax
import numpy as np

from diabfw_extractors.attention import Attention


class Stock(nn.Module):
    @nn.compact
    def __call__(self, rows, training):
        scale, shift = (self.param(n, nn.initializers.zeros, (5, 12)) for n in ("scale", "shift"))
        tokens = rows[..., None] * scale + shift
        for _ in range(2):
            tokens += nn.MultiHeadDotProductAttention(3)(nn.LayerNorm()(tokens))
            widened = nn.relu(nn.Dense(24)(nn.LayerNorm()(tokens)))
            tokens += nn.Dense(12)(widened)
        return nn.LayerNorm()(tokens.mean(axis=1))


def test_it_has_the_outputs_and_gradients_of_flaxs_own_layers():
    random, ours = np.random.default_rng(0), Attention(12, 3, 2, 0.1)
    rows = random.normal(size=(7, 5)).astype("f4")
    shapes = jax.eval_shape(lambda: ours.init(jax.random.key(0), rows, False))
    weights = jax.tree.map(lambda each: random.normal(0, 0.4, each.shape).astype("f4"), shapes)

    def worked_out(module):
        def loss(given):
            return (module.apply(given, rows, False) ** 3).mean()

        with jax.default_matmul_precision("highest"):
            return jax.tree.leaves(jax.jit(jax.value_and_grad(loss))(weights))

    for found, expected in zip(worked_out(ours), worked_out(Stock()), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)
