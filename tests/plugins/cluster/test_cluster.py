import contextlib
import os
import socket
import subprocess
import sys
from pathlib import Path

import distributed
import numpy as np
import pytest
from helpers import PREPARE, cli, cohort, recipe, run, saved

import diabfw

DASK = str(Path(sys.executable).with_name("dask"))


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@contextlib.contextmanager
def process(*arguments, **environment):
    command = [
        DASK,
        *arguments,
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
        "--host=127.0.0.1",
    ]
    with subprocess.Popen(
        command, stderr=subprocess.DEVNULL, env=os.environ | environment
    ) as started:
        try:
            yield started
        finally:
            started.kill()


@pytest.fixture
def cluster():
    """A real scheduler on loopback, and a way to add worker processes to it."""
    address = free_address()
    with contextlib.ExitStack() as stack:
        stack.enter_context(process("scheduler", f"--port={address.rpartition(':')[2]}"))
        client = stack.enter_context(distributed.Client(address, timeout=60, set_as_default=False))

        def workers(count, **environment):
            command = "worker", address, "--nthreads=1", "--no-nanny"
            started = [stack.enter_context(process(*command, **environment)) for _ in range(count)]
            client.wait_for_workers(count, 60)
            return started

        yield address, workers


def test_results_equal_the_local_ones_even_when_a_worker_is_killed(cluster):
    address, workers = cluster
    victim, _ = workers(2)
    document = recipe(
        features={
            "raw": {"steps": PREPARE},
            "net": {"from": "raw", "steps": [{"use": "dense", "epochs": 3}]},
        },
        models={
            "rf": {
                "use": "random_forest",
                "n_estimators": 20,
                "features": ["raw", "net"],
                "tune": {"max_depth": [2, 4]},
            }
        },
        ensembles={"stack": {"use": "stack", "members": ["raw/rf", "net/rf"]}},
        evaluation={"use": "kfold", "folds": 3, "repeats": 2},
        inner={"folds": 2},
        outputs=["model"],
        primary="stack",
    )

    class Killer:
        @diabfw.hookimpl
        def diabfw_progress(self, done, total):
            if 0 < done < total:
                victim.kill()

    remote = run(document, cohort(), scheduler=address, metrics_only=False, listeners=[Killer()])
    assert victim.wait(10) != 0
    local = run(document, cohort(), metrics_only=False)
    assert remote.results == local.results
    for name in ("predictions.csv", "analysis/shap.csv", "analysis/comparisons.csv"):
        assert (remote.folder / name).read_bytes() == (local.folder / name).read_bytes()
    np.testing.assert_array_equal(
        *(diabfw.load(each.folder).predict(cohort(9)).risk for each in (remote, local))
    )


def test_a_worker_that_joined_later_finishes_the_run_alone(cluster):
    address, workers = cluster
    (first,) = workers(1)
    document = recipe(evaluation={"use": "kfold", "folds": 10, "repeats": 30})

    class Relief:
        @diabfw.hookimpl
        def diabfw_progress(self, done, total):
            if done and first.poll() is None:
                first.kill()
                first.wait()
                workers(1)

    remote = run(document, cohort(), scheduler=address, listeners=[Relief()])
    assert remote.results == run(document, cohort()).results


def test_a_single_split_is_shared_among_workers_and_a_failure_is_named(cluster):
    address, workers = cluster
    workers(2)
    document = recipe(
        models={
            use: {"use": use, "features": ["raw"]} for use in ("logistic", "naive_bayes", "spy")
        },
        evaluation={"use": "holdout"},
    )
    cli("run", saved(document, cohort()), f"--scheduler={address}", "--metrics-only", "--out=out")
    assert diabfw.open_run("out").results["models"] == run("recipe.toml").results["models"]
    with pytest.raises(diabfw.StageError, match=r"raw/m in fold \d.*out of luck"):
        run(recipe({"use": "faulty", "how": "raise"}), cohort(), scheduler=address)


def test_a_worker_that_lacks_a_plugin_or_has_another_version_is_named(cluster, tmp_path):
    address, workers = cluster
    (site := tmp_path / "site").mkdir()
    (site / "sklearn.py").write_text("__version__ = '0.1'")
    workers(1, PYTHONPATH=str(site))
    with pytest.raises(
        diabfw.InputError,
        match=r"(?s)worker at tcp.*lacks diabfw-spies.*has sklearn 0.1, not.*no data was sent",
    ):
        run(recipe("knn", [{"use": "spy_step"}]), cohort(), scheduler=address)


def test_a_scheduler_that_does_not_answer_or_has_no_worker_is_named(cluster, monkeypatch):
    monkeypatch.setattr("diabfw_cluster.dask.SECONDS_TO_ANSWER", 2)
    for address, words in ((free_address(), "does not answer"), (cluster[0], "has no worker")):
        with pytest.raises(diabfw.InputError, match=f"{address} {words}"):
            run(recipe(), cohort(), scheduler=address)
