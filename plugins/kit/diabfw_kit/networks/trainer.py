"""The one training loop of every network.

The compiled loop takes a fixed block of batches, padded with rows of no weight. So its shapes do
not depend on the number of rows, and every fold, in every thread, runs the same compiled code.
"""

import contextlib
import functools
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax.traverse_util import flatten_dict

from diabfw import Context, Floats, Ints, Sample
from diabfw_kit.networks.compiled import keeping_compiled_code_in
from diabfw_kit.networks.forward import WithOutput, forward, jit
from diabfw_kit.networks.optimizers import OPTIMIZERS
from diabfw_kit.networks.prng import new_key
from diabfw_kit.weighted import of_rows

if TYPE_CHECKING:
    from diabfw_kit.networks import Network

_MOST_STEPS_IN_A_BLOCK = 256
_MOST_VALUES_IN_A_BLOCK = 2**20

# Two networks this large evict each other from the cache, so they take turns on all the cores.
_WEIGHTS_THAT_FILL_THE_CACHE = 1_500_000
_large_network = threading.Lock()


@functools.partial(jit, static_argnums=(0, 1, 2))
def _start(module: nn.Module, optimizer: str, features: int, seed: int) -> Any:
    variables = WithOutput(module).init(new_key(seed), jnp.zeros((1, features)), False)
    return variables["params"], OPTIMIZERS[optimizer].init(variables["params"])


@functools.partial(jit, static_argnums=(0, 1), donate_argnums=2)
def _train_block(
    module: nn.Module, optimizer: str, state: Any, block: Any, steps: int, learning_rate: float
) -> tuple[Any, jax.Array]:
    """Take `steps` steps. Returns the new state, and each step's logits."""

    def loss(params: Any, rows: Any, outcome: Any, weights: Any, seed: Any) -> Any:
        rngs = {"dropout": new_key(seed)}
        _, logits = WithOutput(module).apply({"params": params}, rows, True, rngs=rngs)
        return jnp.sum(weights * optax.sigmoid_binary_cross_entropy(logits, outcome)), logits

    def step(number: jax.Array, carried: Any) -> Any:
        (params, moments), seen = carried
        gradients, logits = jax.grad(loss, has_aux=True)(params, *(part[number] for part in block))
        directions, moments = OPTIMIZERS[optimizer].update(gradients, moments)
        # Unless every update waits for every gradient, XLA copies the weights that it still reads.
        rate = learning_rate + 0 * sum(each.ravel()[0] for each in jax.tree.leaves(gradients))
        params = jax.tree.map(lambda old, way: old - rate * way, params, directions)
        return (params, moments), seen.at[number].set(logits)

    result: tuple[Any, jax.Array] = jax.lax.fori_loop(
        0, steps, step, (state, jnp.zeros_like(block[1]))
    )
    return result


def train_network(
    network: Network, train: Sample, context: Context
) -> tuple[dict[str, Floats], dict[str, list[float]]]:
    """The trained weights, and each epoch's loss and accuracy."""
    with keeping_compiled_code_in(context.cache):
        weights, history = _train(network, train, context)
        if context.cache:  # So that the code that scores is kept too.
            forward(network.build(), weights, train.features.values[:1])
    return weights, history


def _train(
    network: Network, train: Sample, context: Context
) -> tuple[dict[str, Floats], dict[str, list[float]]]:
    trainer = _Trainer(network, train, context)
    history: dict[str, list[float]] = defaultdict(list)

    def record(prefix: str, logits: Floats, outcome: Ints, weight: Floats | None) -> None:
        if not np.isfinite(logits).all():
            raise FloatingPointError(
                "training diverged; standardize its inputs or lower learning_rate"
            )
        losses = np.logaddexp(0, np.where(outcome, -logits, logits), dtype=float)
        history[f"{prefix}loss"].append(float(np.average(losses, weights=weight)))
        history[f"{prefix}accuracy"].append(
            float(np.average((logits > 0) == outcome, weights=weight))
        )

    best: dict[str, Floats] | None = None
    while (done := len(history["loss"])) < network.epochs:
        for logits, rows in trainer.run(1 if train.validation else network.epochs - done):
            record("", logits, train.outcome[rows], of_rows(train.weight, rows))
        if train.validation:
            logits = forward(trainer.module, trainer.weights(), train.validation.features.values)[1]
            record("validation_", logits, train.validation.outcome, train.validation.weight)
        if train.validation and network.patience:
            since_best = done - int(np.argmin(history["validation_loss"]))
            if since_best == 0:
                best = trainer.weights(np.array)
            elif since_best >= network.patience:
                break
    return best or trainer.weights(np.array), dict(history)


class _Trainer:
    def __init__(self, network: Network, train: Sample, context: Context) -> None:
        self.module = network.build()
        self._network = network
        self._context = context
        self._values = train.features.values.astype(np.float32)
        self._outcome = train.outcome
        self._weight = train.weight_or_ones / train.weight_or_ones.mean()
        self._random = np.random.default_rng(context.seed)
        features = self._values.shape[1]
        self._state = _start(self.module, network.optimizer, features, context.seed)
        is_large = sum(each.size for each in self.weights().values()) > _WEIGHTS_THAT_FILL_THE_CACHE
        self._turn = _large_network if is_large else contextlib.nullcontext()
        fitting = _MOST_VALUES_IN_A_BLOCK // (network.batch_size * features)
        self._capacity = int(np.clip(fitting, 1, _MOST_STEPS_IN_A_BLOCK))

    def weights(self, convert: Callable[[Any], Any] = lambda array: array) -> dict[str, Any]:
        flat = flatten_dict(self._state[0], sep="/")
        return {name: convert(array) for name, array in flat.items()}

    def run(self, most_epochs: int) -> list[tuple[Floats, Ints]]:
        """Train for as many epochs as fill a block, and at least one. Returns each one's logits
        and rows."""
        rows, size = len(self._values), self._network.batch_size
        batches = -(-rows // size)
        epochs = int(np.clip(self._capacity // batches, 1, most_epochs))
        order = np.full((epochs, batches * size), -1)
        for epoch in order:
            epoch[:rows] = self._random.permutation(rows)
        steps = order.reshape(-1, size)
        starts = range(0, len(steps), self._capacity)
        logits = np.concatenate([self._step(steps[at : at + self._capacity]) for at in starts])
        return list(zip(logits.reshape(epochs, -1)[:, :rows], order[:, :rows], strict=True))

    def _step(self, batches: Ints) -> Floats:
        self._context.checkpoint()
        steps = len(batches)
        seeds = np.resize(self._random.integers(2**31, size=steps, dtype=np.int32), self._capacity)
        batches = np.resize(batches, (self._capacity, batches.shape[1]))
        real = batches >= 0
        weights = (real * self._weight[batches] / real.sum(axis=1, keepdims=True)).astype(
            np.float32
        )
        block = self._values[batches], self._outcome[batches].astype(np.float32), weights, seeds
        network = self._network
        with self._turn:
            self._state, logits = _train_block(
                self.module, network.optimizer, self._state, block, steps, network.learning_rate
            )
            return np.asarray(logits)[:steps]
