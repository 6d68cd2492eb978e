"""Runs folds on Dask distributed. Each worker runs them as the local pool would."""

import concurrent.futures
import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from importlib import metadata
from typing import Any

from threadpoolctl import threadpool_limits

import diabfw.registry as registry
from diabfw.contracts.errors import InputError, StageError
from diabfw.contracts.stages import Context
from diabfw.engine.cache import Cache
from diabfw.engine.folds import Fold, Plan, splits_of
from diabfw.engine.saving import predictor_state, restore_predictor
from diabfw.engine.scheduling import run_tasks
from diabfw.recipe.graph import import_libraries

SECONDS_TO_ANSWER = 10
_SECONDS_WITHOUT_WORKERS = 60

# Their versions change fitted models.
_LIBRARIES = (
    "numpy",
    "scipy",
    "scikit-learn",
    "imbalanced-learn",
    "xgboost",
    "xgboost-cpu",
    "lightgbm",
    "catboost",
    "jax",
    "flax",
    "optax",
)


def _versions(packages: Sequence[str]) -> dict[str, str]:
    found = {}
    for package in packages:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def _differences(wanted: dict[str, str], plugins: Sequence[tuple[str, str]]) -> list[str]:
    """What this process lacks of the client's packages and plugins."""
    here = _versions(list(wanted))
    found = [
        f"has {name} {here[name]}, not {version}" if name in here else f"lacks {name} {version}"
        for name, version in wanted.items()
        if here.get(name) != version
    ]
    installed = {(entry.kind, entry.name) for entry in registry.entries()}
    return found + [
        f"lacks the {kind} {name!r}" for kind, name in plugins if (kind, name) not in installed
    ]


def _on_worker(
    plan: Plan, number: int, part: int, parts: int, cache: bool, needs: Any
) -> dict[str, Any]:
    """One part of one fold's tasks. The result holds nothing but arrays and plain values."""
    if differences := _differences(*needs):  # It may have joined since the first check.
        raise InputError(f"a worker {', and '.join(differences)}")
    import_libraries(plan.uses())
    # For good, since the worker's other threads would otherwise restore each other's limits.
    threadpool_limits(1, "blas")
    store = Cache.open() if cache else None
    context = Context(cache=store.folder if store else None)
    fold = Fold(plan, splits_of(plan)[number], context, store)
    run_tasks(fold.tasks()[part::parts], 1, threading.Event(), lambda done: None)
    if store:
        store.prune()
    model = predictor_state(fold.model) if fold.model else None
    return {key: getattr(fold, key) for key in _GATHERED} | {"model": model}


_GATHERED = ("predictions", "details", "analysed", "failures")


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--scheduler needs Dask; in a checkout, run pip install ".[cluster]"'
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=SECONDS_TO_ANSWER, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"the scheduler at {address} does not answer ({error}); check that it is running"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, SECONDS_TO_ANSWER)
        except TimeoutError:
            raise InputError(
                f"the scheduler at {address} has no worker; start one with `dask worker {address}`"
            ) from None
        yield client


def _check_workers(client: Any, needs: Any) -> None:
    answers = client.run(metadata.version, "diabfw", on_error="return")
    lacking = {
        worker: ["lacks diabfw"]
        for worker, answer in answers.items()
        if not isinstance(answer, str)
    }
    lacking |= {
        w: [f"has diabfw {a}, not {needs[0]['diabfw']}"]
        for w, a in answers.items()
        if w not in lacking and a != needs[0]["diabfw"]
    }
    if faults := [
        f"the worker at {w} {', and '.join(d)}"
        for w, d in (lacking or client.run(_differences, *needs)).items()
        if d
    ]:
        raise InputError(
            *faults,
            "install the same packages on every worker; no data was sent",
            source="The cluster",
        )


def run_on_cluster(
    address: str, folds: Sequence[Fold], *, cache: bool, progress: Callable[[int], object]
) -> None:
    """Fill in each of one plan's folds with what the workers made of it."""
    plan = folds[0].plan
    uses = plan.uses()
    packages = dict.fromkeys(["diabfw", *(use.entry.package for use in uses), *_LIBRARIES])
    needs = (
        _versions(list(packages)),
        list(dict.fromkeys((use.entry.kind, use.entry.name) for use in uses)),
    )
    with _connected(address) as client:
        _check_workers(client, needs)
        (shipped,) = client.scatter([plan], broadcast=True, hash=False)
        # A fold's models share fits, so it is divided only where workers would otherwise be idle.
        parts = max(1, sum(client.nthreads().values()) // len(folds))
        executor = client.get_executor(pure=False)
        running = {
            executor.submit(_on_worker, shipped, number, part, parts, cache, needs): (fold, size)
            for number, fold in enumerate(folds)
            for part in range(parts)
            if (size := len(fold.tasks()[part::parts]))
        }
        done, last_seen = 0, time.monotonic()
        while running:
            finished, _ = concurrent.futures.wait(running, 2, concurrent.futures.FIRST_COMPLETED)
            for future in finished:
                fold, size = running.pop(future)
                _gather(fold, future, address)
                progress(done := done + size)
            if finished or _has_workers(client, address):
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > _SECONDS_WITHOUT_WORKERS:
                raise StageError(f"the scheduler at {address} has had no worker for a minute")


def _has_workers(client: Any, address: str) -> bool:
    try:
        return bool(client.nthreads())
    except Exception as error:
        raise StageError(f"lost the scheduler at {address}: {error}") from error


def _gather(fold: Fold, future: "concurrent.futures.Future[Any]", address: str) -> None:
    try:
        made = future.result()
    except (InputError, StageError):
        raise
    except Exception as error:
        raise StageError(
            f"the cluster at {address} could not finish a fold ({type(error).__name__}: {error})"
        ) from error
    for key in _GATHERED:
        getattr(fold, key).update(made[key])
    if made["model"]:
        fold.model = restore_predictor(made["model"])
