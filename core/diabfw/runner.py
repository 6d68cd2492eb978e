"""Fits every result in every fold, and scores that fold's test rows."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from diabfw.cache import Cache
from diabfw.data import Ints, Predictions, Split
from diabfw.errors import Fault, InputError, StageError
from diabfw.fitted import Batch
from diabfw.graph import Result
from diabfw.guards import blaming
from diabfw.once import Once
from diabfw.scheduling import Task, available_cores, run_tasks
from diabfw.stages import Context
from diabfw.study import Study
from diabfw.training import TrainingSet, Workshop

MOST_JOBS = 1024


@attrs.frozen(eq=False)
class OutOfFold:
    """Every fold's test rows, end to end, and each result's predictions for them."""

    positions: Ints
    repeat: Ints
    fold: Ints
    predictions: dict[str, Predictions]
    details: dict[str, list[dict[str, Any]]]


class _Fold:
    def __init__(self, study: Study, split: Split, workshop: Workshop) -> None:
        self.split = split
        self._study = study
        self._workshop = workshop
        self._open: Callable[[], tuple[TrainingSet, Batch]] = Once(self._divide)
        self.unscored = len(study.recipe.results)

    def _divide(self) -> tuple[TrainingSet, Batch]:
        split, sample = self.split, self._study.sample
        test = sample.take(split.test)
        leaked = test.outcome if self._study.recipe.leaks.refit_on_test else None
        rows = functools.partial(sample.take, split.train)
        place = f"repeat {split.repeat}/fold {split.fold}"
        return TrainingSet(self._workshop, rows, place), Batch(test.features, leaked)

    def score(self, node: Result) -> tuple[Predictions, dict[str, Any]]:
        training, test = self._open()
        with _naming(f"{node.name} in fold {self.split.fold}"):
            predictor = training.predictor(node)
            scores = predictor.result.score(test)
            outcome = self._study.cohort.outcome[self.split.test]
            made = Predictions(
                outcome, scores, scores > predictor.threshold, predictor.risk(scores)
            )
        return made, {"repeat": self.split.repeat, "fold": self.split.fold} | predictor.details()

    def scored_one(self) -> None:
        self.unscored -= 1
        if not self.unscored:
            self._open()[0].close()
            del self._open


@contextlib.contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except StageError as error:
        raise StageError(f"{place}: {error}") from error.__cause__
    except InputError as error:
        raise InputError(*(Fault(place, str(fault)) for fault in error.faults)) from None


def cross_validate(
    study: Study,
    *,
    jobs: int | None = None,
    cache: bool = True,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> OutOfFold:
    jobs = available_cores() if jobs is None else jobs
    if not 1 <= jobs <= MOST_JOBS:
        raise InputError(f"jobs must be from 1 to {MOST_JOBS}, not {jobs}")
    results, store = study.recipe.results, Cache.open() if cache else None
    total = len(study.splits) * len(results)
    progress(0, total)
    for use in study.recipe.uses():
        with blaming(use):
            for module in use.component.imports:
                importlib.import_module(module)

    context = Context(threads=max(1, jobs // total), cache=store and store.folder)
    folds = [_Fold(study, split, Workshop(study.recipe, context, store)) for split in study.splits]
    tasks = {
        Task(functools.partial(fold.score, node), frozenset((fold, n) for n in node.lineage)): (
            fold,
            name,
        )
        for fold in folds
        for name, node in results.items()
    }
    scored = {}
    try:
        with contextlib.closing(run_tasks(list(tasks), jobs, context.stopping)) as finished:
            for task, value in finished:
                scored[tasks[task]] = value
                tasks[task][0].scored_one()
                progress(len(scored), total)
    finally:
        if store:
            store.prune()

    sizes = [len(split.test) for split in study.splits]
    return OutOfFold(
        np.concatenate([split.test for split in study.splits]),
        np.repeat([split.repeat for split in study.splits], sizes),
        np.repeat([split.fold for split in study.splits], sizes),
        {name: _end_to_end([scored[fold, name][0] for fold in folds]) for name in results},
        {name: [scored[fold, name][1] for fold in folds] for name in results},
    )


def _end_to_end(parts: list[Predictions]) -> Predictions:
    fields = zip(*(attrs.astuple(part, recurse=False) for part in parts), strict=True)
    return Predictions(*map(np.concatenate, fields))
