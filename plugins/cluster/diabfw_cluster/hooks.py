"""Takes a run's folds where it is given `--scheduler`."""

from collections.abc import Callable

import diabfw


@diabfw.hookimpl
def diabfw_run_folds(
    work: diabfw.Work, scheduler: str | None, progress: Callable[[int], object]
) -> list[object] | None:
    if scheduler is None:
        return None
    from diabfw_cluster.dask import run_on_cluster

    return run_on_cluster(scheduler, work, progress)
