"""Runs folds on Dask distributed. Each worker runs them as the local pool would."""

import concurrent.futures
import contextlib
import importlib
import logging
import os
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import metadata
from typing import Any

from threadpoolctl import threadpool_limits

import diabfw
from diabfw import Entry, InputError, Share, StageError, Work

SECONDS_TO_ANSWER = 10
_SECONDS_WITHOUT_WORKERS = 60


def _version(module: str) -> str | None:
    with contextlib.suppress(ImportError):
        return str(importlib.import_module(module).__version__)
    return None


def _differences(entries: Sequence[Entry], libraries: Mapping[str, str]) -> list[str]:
    """What this process lacks of the client's plugins and libraries."""
    installed = diabfw.entries()
    wanted = {entry.package: entry.version for entry in entries} | dict(libraries)
    here = {name: _version(name) for name in libraries} | {e.package: e.version for e in installed}
    found = [
        f"has {name} {here[name]}, not {version}" if here.get(name) else f"lacks {name} {version}"
        for name, version in wanted.items()
        if here.get(name) != version
    ]
    names = {(entry.kind, entry.name) for entry in installed}
    absent = [entry for entry in entries if (entry.kind, entry.name) not in names]
    return found + [f"lacks the {entry.kind} {entry.name!r}" for entry in absent]


def _on_worker(work: Work, share: Share) -> object:
    # It may have joined since the first check.
    if differences := _differences(work.entries, work.libraries):
        raise InputError(f"a worker {', and '.join(differences)}")
    os.environ.update({name: value for name, value in work.environment.items() if value})
    # For good, since the worker's other threads would otherwise restore each other's limits.
    threadpool_limits(1, "blas")
    return work.do([share], 1, lambda done: None)[0]


@contextlib.contextmanager
def _quiet(logger: logging.Logger) -> Iterator[None]:
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--scheduler needs Dask; in a checkout, run pip install ".[cluster]"'
        ) from None
    with _quiet(logging.getLogger("distributed")), _client(distributed, address) as client:
        try:
            client.wait_for_workers(1, SECONDS_TO_ANSWER)
        except TimeoutError:
            raise InputError(
                f"the scheduler at {address} has no worker; start one with `dask worker {address}`"
            ) from None
        yield client


def _client(distributed: Any, address: str) -> Any:
    try:
        return distributed.Client(address, timeout=SECONDS_TO_ANSWER, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"the scheduler at {address} does not answer ({error}); check that it is running"
        ) from None


def _check_workers(client: Any, work: Work) -> None:
    ours = metadata.version("diabfw")
    lacking = {
        worker: [f"has diabfw {theirs}, not {ours}" if isinstance(theirs, str) else "lacks diabfw"]
        for worker, theirs in client.run(metadata.version, "diabfw", on_error="return").items()
        if theirs != ours
    }
    lacking = lacking or client.run(_differences, work.entries, work.libraries)
    if faults := [f"the worker at {w} {', and '.join(d)}" for w, d in lacking.items() if d]:
        fix = "install the same packages on every worker; no data was sent"
        raise InputError(*faults, fix, source="The cluster")


def _shipped(client: Any, work: Work) -> Any:
    """As a task, which the scheduler can run again. Scattered data dies with its workers."""
    import cloudpickle

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(cloudpickle.loads, cloudpickle.dumps(work), pure=False)


def run_on_cluster(address: str, work: Work, progress: Callable[[int], object]) -> list[object]:
    with _connected(address) as client:
        _check_workers(client, work)
        shipped = _shipped(client, work)
        # A fold's models share fits, so it is divided only where workers would otherwise be idle.
        parts = max(1, sum(client.nthreads().values()) // len(work.tasks))
        executor = client.get_executor(pure=False)
        running = {
            executor.submit(_on_worker, shipped, Share(fold, part, parts)): size
            for fold, tasks in enumerate(work.tasks)
            for part in range(parts)
            if (size := len(range(part, tasks, parts)))
        }
        results, done, last_seen = [], 0, time.monotonic()
        while running:
            finished, _ = concurrent.futures.wait(running, 2, concurrent.futures.FIRST_COMPLETED)
            for future in finished:
                results.append(_result(future, address))
                progress(done := done + running.pop(future))
            if finished or _has_workers(client, address):
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > _SECONDS_WITHOUT_WORKERS:
                raise StageError(f"the scheduler at {address} has had no worker for a minute")
    return results


def _has_workers(client: Any, address: str) -> bool:
    try:
        return bool(client.nthreads())
    except Exception as error:
        raise StageError(f"lost the scheduler at {address}: {error}") from error


def _result(future: concurrent.futures.Future[object], address: str) -> object:
    try:
        return future.result()
    except InputError, StageError:
        raise
    except Exception as error:
        raise StageError(
            f"the cluster at {address} could not finish a fold ({type(error).__name__}: {error})"
        ) from error
