"""Runs tasks on threads, keeping each thread clear of work that another has in hand.

Threads share the data and JAX's compiled code, and the libraries release the GIL while they fit.
"""

import os
import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

import attrs
from threadpoolctl import threadpool_limits


@attrs.frozen(eq=False)
class Task:
    work: Callable[[], Any]
    needs: frozenset[Hashable]
    """The memoised fits that it will make or wait for."""


def available_cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_tasks(
    tasks: Sequence[Task], jobs: int, stopping: threading.Event, progress: Callable[[int], object]
) -> None:
    """Earlier tasks start first. The first failure is raised at once."""
    pending = list(tasks)
    running: dict[Future[Any], Task] = {}
    made: set[Hashable] = set()
    # OpenMP's limit is for each thread, and BLAS's for the process. More would oversubscribe the
    # cores, and let sums depend on the number of workers.
    pool = ThreadPoolExecutor(jobs, "diabfw", lambda: threadpool_limits(1, "openmp"))
    try:
        with threadpool_limits(1, "blas"):
            while pending or running:
                while pending and len(running) < jobs:
                    in_hand = {need for task in running.values() for need in task.needs} - made
                    free = (n for n, task in enumerate(pending) if in_hand.isdisjoint(task.needs))
                    task = pending.pop(next(free, 0))
                    running[pool.submit(task.work)] = task
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    future.result()
                    made |= running.pop(future).needs
                    progress(len(tasks) - len(pending) - len(running))
    except BaseException:
        stopping.set()
        raise
    finally:
        pool.shutdown(wait=not stopping.is_set(), cancel_futures=True)
