"""The papers' networks and their tables' shapes, and how an epoch of one is timed."""

import json
import multiprocessing
import os
import sys
import time

import numpy as np

# Rows, features, batch size, epochs to time, and the layers.
NETWORKS = {
    "cnn, Pima": (691, 8, 32, 60, {"use": "cnn", "filters": [64, 128]}),
    "lstm, Pima": (691, 8, 32, 20, {"use": "lstm"}),
    "lstm, joined table": (360, 23, 32, 20, {"use": "lstm"}),
    "cnn_lstm, Pima": (691, 8, 32, 22, {"use": "cnn_lstm", "filters": [64, 128, 128]}),
    "cnn, Tianchi": (4231, 41, 32, 3, {"use": "cnn", "filters": [32, 64], "dense": [512, 256]}),
    "transformer, Tianchi": (4231, 41, 32, 3, {"use": "transformer"}),
    "dense 64-32": (364, 16, 16, 100, {"use": "dense", "layers": [64, 32], "dropout": [0.5, 0.0]}),
    "dense 1024": (
        691,
        8,
        20,
        14,
        {"use": "dense", "layers": [1024, 512, 128, 32], "dropout": [0.3, 0.4, 0.2, 0.2]},
    ),
    "dense 2024": (
        691,
        8,
        10,
        3,
        {"use": "dense", "layers": [2024, 1012, 512, 256], "dropout": [0.3, 0.4, 0.2, 0.2]},
    ),
}


def table(rows, features):
    random = np.random.default_rng(0)
    return random.normal(size=(rows, features)).astype("f4"), random.integers(2, size=rows).astype(
        "f4"
    )


def _measure(prepare, cores, barrier, found):
    os.sched_setaffinity(0, cores)
    for name, (rows, features, batch, epochs, layers) in NETWORKS.items():
        train = prepare(layers, *table(rows, features), batch, len(cores))
        train(1)
        best = np.inf
        for _ in range(2):
            barrier.wait()
            start = time.perf_counter()
            train(epochs)
            barrier.wait()
            best = min(best, time.perf_counter() - start)
        found[name] = best / epochs / barrier.parties


def time_peer(prepare):
    """Print seconds for an epoch of one fold, with all cores on it or a pinned process on each."""
    cores, context = sorted(os.sched_getaffinity(0)), multiprocessing.get_context("spawn")
    shares = [{core} for core in cores] if sys.argv[1] == "pinned" else [set(cores)]
    with context.Manager() as manager:
        barrier, found = context.Barrier(len(shares)), manager.dict()
        processes = [
            context.Process(target=_measure, args=(prepare, s, barrier, found)) for s in shares
        ]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
        print(json.dumps(dict(found)))
