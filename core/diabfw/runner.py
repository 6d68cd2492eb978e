"""Fits every result in every fold, and scores that fold's test rows."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator, Sequence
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
    """Its rows and fits exist only from its first task to its last."""

    def __init__(self, study: Study, split: Split, workshop: Workshop) -> None:
        self.study = study
        self.split = split
        self.predictions: dict[str, Predictions] = {}
        self.details: dict[str, dict[str, Any]] = {}
        self._workshop = workshop
        self._open = Once(self._divide)

    def tasks(self) -> Iterator[Task]:
        for node in self.study.recipe.results.values():
            needs = frozenset((self, ancestor) for ancestor in node.lineage)
            yield Task(functools.partial(self._score, node), needs)

    def _divide(self) -> tuple[TrainingSet, Batch]:
        split, sample = self.split, self.study.sample
        test = sample.take(split.test)
        leaked = test.outcome if self.study.recipe.leaks.refit_on_test else None
        rows = functools.partial(sample.take, split.train)
        place = f"repeat {split.repeat}/fold {split.fold}"
        return TrainingSet(self._workshop, rows, place), Batch(test.features, leaked)

    def _score(self, node: Result) -> None:
        split, (training, test) = self.split, self._open()
        with _naming(f"{node.name} in fold {split.fold}"):
            predictor = training.predictor(node)
            scores = predictor.result.score(test)
            risks = predictor.risk(scores)
        outcome = self.study.cohort.outcome[split.test]
        self.details[node.name] = {"repeat": split.repeat, "fold": split.fold} | predictor.details()
        self.predictions[node.name] = Predictions(
            outcome, scores, scores > predictor.threshold, risks
        )
        if len(self.predictions) == len(self.study.recipe.results):
            training.close()
            self._open = Once(self._divide)


@contextlib.contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except StageError as error:
        raise StageError(f"{place}: {error}") from error.__cause__
    except InputError as error:
        raise InputError(*(Fault(place, str(fault)) for fault in error.faults)) from None


def cross_validate(
    studies: Sequence[Study],
    *,
    jobs: int | None = None,
    cache: bool = True,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[OutOfFold]:
    """Several studies share the workers, which a single holdout could not keep busy."""
    jobs = available_cores() if jobs is None else jobs
    if not 1 <= jobs <= MOST_JOBS:
        raise InputError(f"jobs must be from 1 to {MOST_JOBS}, not {jobs}")
    total = sum(len(study.splits) * len(study.recipe.results) for study in studies)
    progress(0, total)
    for use in (use for study in studies for use in study.recipe.uses()):
        with blaming(use):
            for module in use.component.imports:
                importlib.import_module(module)

    store = Cache.open() if cache else None
    context = Context(threads=max(1, jobs // total), cache=store.folder if store else None)
    folds = [
        [_Fold(study, split, Workshop(study.recipe, context, store)) for split in study.splits]
        for study in studies
    ]
    tasks = [task for each in folds for fold in each for task in fold.tasks()]
    try:
        run_tasks(tasks, jobs, context.stopping, lambda done: progress(done, total))
    finally:
        if store:
            store.prune()
    return [_collect(each) for each in folds]


def _collect(folds: list[_Fold]) -> OutOfFold:
    splits, names = [fold.split for fold in folds], list(folds[0].study.recipe.results)
    sizes = [len(split.test) for split in splits]
    return OutOfFold(
        np.concatenate([split.test for split in splits]),
        np.repeat([split.repeat for split in splits], sizes),
        np.repeat([split.fold for split in splits], sizes),
        {name: _end_to_end([fold.predictions[name] for fold in folds]) for name in names},
        {name: [fold.details[name] for fold in folds] for name in names},
    )


def _end_to_end(parts: list[Predictions]) -> Predictions:
    fields = zip(*(attrs.astuple(part, recurse=False) for part in parts), strict=True)
    return Predictions(*map(np.concatenate, fields))
