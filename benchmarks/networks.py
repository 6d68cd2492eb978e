"""An epoch of each network beside PyTorch and Keras on JAX, and beside the processor's limit.

Usage: networks.py [ours]. Compilation is left out for all three.
"""

import itertools
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from harness import header, peer, row
from peers.network_shapes import NETWORKS, table

import diabfw

CORES = diabfw.available_cores()


def best_of(count, work):
    """The least time for which all cores did `work` once each, divided among them."""
    times = []
    with ThreadPoolExecutor(CORES) as pool:
        for _ in range(count):
            start = time.perf_counter()
            list(pool.map(lambda _: work(), range(CORES)))
            times.append(time.perf_counter() - start)
    return min(times) / CORES


def ours(rows, features, batch, epochs, layers):
    """Seconds for an epoch, a fold in each thread as the runner has them; and the weights."""
    values, outcome = table(rows, features)
    train = diabfw.Sample(
        diabfw.Features.numbered(values, "x"), outcome.astype(int), np.arange(rows)
    )
    options = {key: value for key, value in layers.items() if key != "use"}

    def fit(count):
        network = diabfw.component(
            "classifier", layers["use"], **options, epochs=count, batch_size=batch
        )
        return network.fit(train, diabfw.Context())

    weights = fit(1).weights
    # A fit also draws its first weights, which the peers do outside their timing.
    return (best_of(2, lambda: fit(2 * epochs + 1)) - best_of(2, lambda: fit(1))) / (
        2 * epochs
    ), weights


def multiply_adds(features, layers, weights):
    """For one row, forwards. Training does each three times."""
    total, length = 0, features
    if layers["use"] == "transformer":
        return features * (
            sum(w.size for w in weights.values() if w.ndim > 1)
        )  # Its tokens have as many weights as attention has products.
    for inputs, outputs in itertools.pairwise([1, *layers.get("filters", [])]):
        total, length = total + length * 3 * inputs * outputs, -(-length // 2)
    others = {name: w.size for name, w in weights.items() if w.ndim == 2}
    return total + sum(size * (length if "LSTM" in name else 1) for name, size in others.items())


def peak_rate():
    """Multiply-adds a second in large matrix products, on all cores."""
    import jax

    square, product = np.ones((1024, 1024), "f4"), jax.jit(lambda a: a @ a)
    square = jax.device_put(square)
    return (
        10 * 1024**3 / best_of(5, lambda: [product(square).block_until_ready() for _ in range(10)])
    )


def update_time(weights):
    """One pass that reads and writes every weight and both of its moments."""
    state = [np.ones(3 * sum(w.size for w in weights.values()), "f4") for _ in range(CORES)]
    turns = itertools.cycle(state)

    def work():
        own = next(turns)
        for _ in range(20):
            np.negative(own, out=own)

    return best_of(3, work) / 20


def main():
    modes = [] if sys.argv[1:] else ["pinned", "together"]
    peers = [
        [peer("peers", f"{name}_networks.py", mode).json for mode in modes]
        for name in ("torch", "keras")
    ]
    header(
        "Network",
        "diabfw, ms",
        "PyTorch",
        "Keras on JAX",
        "Times the better",
        "Limit, ms",
        "Share of the limit",
    )
    rate = None
    for name, shape in NETWORKS.items():
        seconds, weights = ours(*shape)
        rate = rate or peak_rate()
        rows, features, batch, _, layers = shape
        limit = 3 * rows * multiply_adds(features, layers, weights) / rate + -(
            -rows // batch
        ) * update_time(weights)
        theirs = [min((found[name] for found in each), default=np.nan) for each in peers]
        row(
            name,
            1e3 * seconds,
            *(1e3 * each for each in theirs),
            min(theirs) / seconds,
            1e3 * limit,
            f"{limit / seconds:.0%}",
        )
    print(f"\nLarge matrix products reach {2 * rate / 1e9:.0f} GFLOP/s.")


if __name__ == "__main__":
    main()
