"""Runs every fold of some studies, locally or on a cluster, and collects what they made."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from diabfw.contracts.data import Predictions
from diabfw.contracts.errors import InputError
from diabfw.contracts.stages import Context
from diabfw.contracts.views import RunView
from diabfw.engine.cache import Cache
from diabfw.engine.fitted import Predictor
from diabfw.engine.folds import Fold, Plan, splits_of
from diabfw.engine.measuring import Layout
from diabfw.engine.scheduling import available_cores, run_tasks
from diabfw.engine.study import Study
from diabfw.recipe.graph import import_libraries

MOST_JOBS = 1024


def cross_validate(
    plans: Sequence[Plan],
    *,
    jobs: int | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[RunView]:
    """Several studies share the workers, which a single holdout could not keep busy."""
    jobs = available_cores() if jobs is None else jobs
    if not 1 <= jobs <= MOST_JOBS:
        raise InputError(f"jobs must be from 1 to {MOST_JOBS}, not {jobs}")
    store = Cache.open() if cache else None
    fits = sum(
        len(plan.study.splits) * len(plan.study.recipe.results) + plan.analyse for plan in plans
    )
    context = Context(
        threads=max(1, jobs // fits), cores=jobs, cache=store.folder if store else None
    )
    folds = [[Fold(plan, split, context, store) for split in splits_of(plan)] for plan in plans]
    tasks = [task for each in folds for fold in each for task in fold.tasks()]
    progress(0, len(tasks))
    import_libraries(use for plan in plans for use in plan.uses())
    if scheduler is not None:
        from diabfw.cluster import run_on_cluster

        (only,) = folds
        run_on_cluster(
            scheduler, only, cache=cache, progress=lambda done: progress(done, len(tasks))
        )
        return [_collect(only)]
    try:
        run_tasks(tasks, jobs, context.stopping, lambda done: progress(done, len(tasks)))
    finally:
        if store:
            store.prune()
    return [_collect(each) for each in folds]


def fit(study: Study, *, jobs: int | None = None) -> Predictor:
    """The primary result fitted on all rows, with no evaluation and no cache."""
    recipe = attrs.evolve(study.recipe, analyses={})
    plan, context = Plan(attrs.evolve(study, recipe=recipe), analyse=True), Context()
    import_libraries(recipe.only([recipe.primary]).uses())
    final = Fold(plan, splits_of(plan)[0], context, None)
    run_tasks(final.tasks(), jobs or available_cores(), context.stopping, lambda done: None)
    assert final.model is not None
    return final.model


def _collect(every: list[Fold]) -> RunView:
    study, folds = every[0].study, [fold for fold in every if len(fold.split.test)]
    sizes = [len(split.test) for split in study.splits]
    positions = np.concatenate([split.test for split in study.splits])
    layout = Layout(
        np.repeat([split.repeat for split in study.splits], sizes),
        np.repeat([split.fold for split in study.splits], sizes),
        np.unique(study.cohort.groups, return_inverse=True)[1][positions],
    )
    names, final = study.recipe.results, every[0] if every[0] not in folds else None
    analysed = {
        name: (
            [f.analysed[name] for f in folds if name in f.analysed],
            final and final.analysed.get(name),
        )
        for name in (study.recipe.analyses if final else ())
    }
    return RunView(
        study,
        positions,
        layout,
        {name: _end_to_end([fold.predictions[name] for fold in folds]) for name in names},
        {name: [fold.details[name] for fold in folds] for name in names},
        final.model if final else None,
        analysed,
        {name: why for fold in every for name, why in fold.failures.items()},
    )


def _end_to_end(parts: list[Predictions]) -> Predictions:
    fields = zip(*(attrs.astuple(part, recurse=False) for part in parts), strict=True)
    return Predictions(*map(np.concatenate, fields))
