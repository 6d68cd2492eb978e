import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import fit, samples
from sklearn.metrics import log_loss, roc_auc_score

import diabfw
from diabfw_kit.layers import LSTM, ConvPool
from diabfw_kit.networks.prng import new_key


def assert_same_values_and_gradients(ours, stock, params, sequence):
    def measured(function):
        weighted = jax.value_and_grad(
            lambda *inputs: jnp.sum(jnp.sin(3 * function(*inputs))), (0, 1)
        )
        return jax.jit(lambda *inputs: (function(*inputs), weighted(*inputs)))(params, sequence)

    with jax.default_matmul_precision("highest"):
        for got, expected in zip(
            *map(jax.tree.leaves, (measured(ours), measured(stock))), strict=True
        ):
            np.testing.assert_allclose(got, expected, rtol=2e-4, atol=2e-4)


def random_params(layer, sequence):
    random = np.random.default_rng(0)
    shapes = jax.eval_shape(layer.init, jax.random.key(0), sequence)
    return jax.tree.map(lambda leaf: random.normal(0, 0.4, leaf.shape).astype("f4"), shapes)


@pytest.mark.parametrize(("length", "channels"), [(1, 1), (2, 3), (7, 4)])
def test_the_convolution_equals_stock_flax(length, channels):
    sequence = np.random.default_rng(1).normal(size=(length, 5, channels)).astype("f4")

    def stock(params, sequence):
        convolved = nn.relu(nn.Conv(6, (3,), padding="SAME").apply(params, sequence.swapaxes(0, 1)))
        return nn.max_pool(convolved, (2,), (2,), "SAME").swapaxes(0, 1)

    layer = ConvPool(6)
    assert_same_values_and_gradients(layer.apply, stock, random_params(layer, sequence), sequence)


@pytest.mark.parametrize(("length", "channels"), [(1, 3), (2, 3), (9, 1)])
def test_the_lstm_equals_stock_flax(length, channels):
    sequence = np.random.default_rng(1).normal(size=(length, 5, channels)).astype("f4")

    def stock(params, sequence):
        own = params["params"]
        if (
            length == 1
        ):  # Whatever the forget gate and the recurrent weights hold, they do not count.
            own = {
                name: jnp.concatenate([w[..., :4], jnp.ones_like(w[..., :4]), w[..., 4:]], -1)
                for name, w in own["gates"].items()
            }
            own["recurrent"] = jnp.ones((4, 16))
        weights = {}
        for number, gate in enumerate("ifgo"):
            part = {name: array[..., 4 * number : 4 * number + 4] for name, array in own.items()}
            weights[f"i{gate}"] = {"kernel": part["kernel"]}
            weights[f"h{gate}"] = {"kernel": part["recurrent"], "bias": part["bias"]}
        return nn.RNN(nn.LSTMCell(4), time_major=True).apply(
            {"params": {"cell": weights}}, sequence
        )[-1]

    layer = LSTM(4)
    assert_same_values_and_gradients(layer.apply, stock, random_params(layer, sequence), sequence)


def test_the_trainer_takes_the_steps_of_a_plain_optax_loop():
    train, _ = samples(50, 3)
    options = {"layers": [4], "batch_size": 16}
    start = fit("classifier", "dense", train, epochs=1, learning_rate=1e-30, **options).weights
    trained = fit("classifier", "dense", train, epochs=3, learning_rate=0.01, **options).weights

    def loss(weights, rows):
        hidden = nn.relu(
            train.features.values[rows] @ weights["body/Dense_0/kernel"]
            + weights["body/Dense_0/bias"]
        )
        logits = (hidden @ weights["output/kernel"] + weights["output/bias"])[:, 0]
        return optax.sigmoid_binary_cross_entropy(logits, train.outcome[rows]).mean()

    adam, random, weights = optax.adam(0.01, eps=1e-7), np.random.default_rng(0), start
    state = adam.init(weights)
    with jax.default_matmul_precision("highest"):
        for order in [random.permutation(50) for _ in range(3)]:
            for rows in np.split(order, [16, 32, 48]):
                updates, state = adam.update(jax.grad(loss)(weights, rows), state)
                weights = optax.apply_updates(weights, updates)
    for name in weights:
        np.testing.assert_allclose(trained[name], weights[name], atol=2e-4)


SMALL = {
    "cnn": {"filters": [4, 8]},
    "lstm": {"units": 8},
    "cnn_lstm": {"filters": [4, 8, 8], "units": 8},
    "dense": {"layers": [8]},
    "transformer": {"width": 8},
}


@pytest.mark.parametrize("features", [1, 301])
@pytest.mark.parametrize("name", SMALL)
def test_networks_learn_from_one_feature_or_hundreds(name, features):
    train, test = samples(200, features, signal=3)
    if features > 1:  # One informative column in hundreds is more than 200 rows can find.
        train, test = (
            diabfw.Sample(
                diabfw.Features.numbered(s.features.values + s.features.values[:, -1:], "x"),
                s.outcome,
                s.groups,
            )
            for s in (train, test)
        )
    fitted = fit(
        "extractor",
        name,
        train,
        epochs=20 if features == 1 else 4,
        learning_rate=0.02,
        **SMALL[name],
    )
    assert roc_auc_score(test.outcome, fitted.score(test.features)) > 0.8
    assert len(fitted.transform(test.features)) == 200


def test_early_stopping_keeps_the_best_epoch():
    train, aside = samples(80, 10, signal=0.5)
    train = diabfw.Sample(train.features, train.outcome, train.groups, aside)
    fitted = fit("classifier", "dense", train, epochs=500, patience=4, learning_rate=0.01)
    losses = fitted.curves()["validation_loss"]
    assert len(losses) == np.argmin(losses) + 1 + 4
    assert log_loss(aside.outcome, fitted.score(aside.features)) == pytest.approx(
        min(losses), rel=1e-5
    )


def test_divergence_is_an_error():
    train, _ = samples(50, 3)
    with pytest.raises(FloatingPointError, match="diverged"):
        fit("classifier", "dense", train, optimizer="sgd", learning_rate=1e20, epochs=5)


def test_random_bits_are_uniform_and_unrelated_between_keys():
    from scipy import stats

    keys = [
        new_key(0),
        new_key(1),
        *jax.random.split(new_key(0)),
        *(jax.random.fold_in(new_key(0), n) for n in (0, 1)),
    ]
    draws = np.array([jax.random.uniform(key, (50_000,)) for key in keys])
    assert min(stats.kstest(row, "uniform").pvalue for row in draws) > 1e-3
    correlations = np.corrcoef(np.vstack([draws[:, 1:], draws[:, :-1]]))
    assert np.abs(correlations - np.eye(12)).max() < 0.02
