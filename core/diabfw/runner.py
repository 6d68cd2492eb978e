"""Fits every result in every fold, scores that fold's test rows, and runs the analyses."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from diabfw.cache import Cache
from diabfw.data import Predictions, Split
from diabfw.errors import Fault, InputError, StageError
from diabfw.fitted import Batch, Predictor
from diabfw.graph import FeatureSet, Model, Node, Result, Use, nodes_of, uses_of
from diabfw.guards import blaming
from diabfw.measuring import Layout
from diabfw.once import Memo, Once
from diabfw.scheduling import Task, available_cores, run_tasks
from diabfw.seeds import derive_seed
from diabfw.stages import Context
from diabfw.study import Study
from diabfw.training import TrainingSet, Workshop
from diabfw.views import FoldView, RunView

MOST_JOBS = 1024


@attrs.frozen
class Plan:
    """What to do with a study besides scoring its folds."""

    study: Study
    analyse: bool = False
    frozen: Predictor | None = None
    """A saved model to score with, in place of any fit."""
    results: Mapping[str, Any] = attrs.Factory(dict)
    """Further keys for results.json."""
    tables: Mapping[str, Any] = attrs.Factory(dict)
    """Further tables for the report."""
    before_writers: Callable[[Any, RunView], None] | None = None
    """Called as a writer is, before the recipe's own."""


class Fold:
    """One split's tasks. Its rows and fits exist only from its first task to its last.

    The split of the final fit trains on every row and tests none.
    """

    def __init__(self, plan: Plan, split: Split, context: Context, cache: Cache | None) -> None:
        self.plan, self.study, self.split = plan, plan.study, split
        self.predictions: dict[str, Predictions] = {}
        self.details: dict[str, dict[str, Any]] = {}
        self.analysed: dict[str, Any] = {}
        self.failures: dict[str, str] = {}
        self.model: Predictor | None = None
        self._workshop = Workshop(plan.study.recipe, context, cache, plan.study.cohort.prevalence)
        self._place = f"repeat {split.repeat}/fold {split.fold}" if len(split.test) else "final"
        self._open, self._predictors = Once(self._divide), Memo()
        self._unfinished: list[None] = []

    def tasks(self) -> list[Task]:
        recipe, is_final = self.study.recipe, not len(self.split.test)
        primary = recipe.results[recipe.primary]
        if is_final:
            members = [node for node in primary.lineage if not isinstance(node, FeatureSet)]
            work = [(functools.partial(self._fit_final, node), node.lineage) for node in members]
        else:
            work = [(functools.partial(self._score, n), n.lineage) for n in recipe.results.values()]
        if self.plan.analyse:
            work += [
                (functools.partial(self._analyse, name, use), primary.lineage)
                for name, use in recipe.analyses.items()
                if use.component.reads("of_model" if is_final else "of_fold")
                and (use.component.every_repeat or self.split.repeat == self.study.splits[0].repeat)
            ]
        self._unfinished = [None] * len(work)
        return [
            Task(functools.partial(self._run, each), frozenset((self, node) for node in lineage))
            for each, lineage in work
        ]

    def _run(self, work: Callable[[], None]) -> None:
        work()
        self._unfinished.pop()
        if not self._unfinished:
            self._open()[0].close()
            self._open, self._predictors = Once(self._divide), Memo()

    def _divide(self) -> tuple[TrainingSet, Batch]:
        sample = self.study.sample
        test = sample.take(self.split.test)
        leaked = test.outcome if self.study.recipe.leaks.refit_on_test else None
        rows = functools.partial(sample.take, self.split.train)
        return TrainingSet(self._workshop, rows, self._place), Batch(test.features, leaked)

    def _predictor(self, node: Result) -> Predictor:
        return self.plan.frozen or self._predictors(node, lambda: self._open()[0].predictor(node))

    def _score(self, node: Result) -> None:
        split, cohort = self.split, self.study.cohort
        with _naming(f"{node.name} in fold {split.fold}"):
            predictor = self._predictor(node)
            scores = predictor.result.score(self._open()[1])
            risks = predictor.risk(scores)
        self.details[node.name] = {"repeat": split.repeat, "fold": split.fold} | predictor.details()
        self.predictions[node.name] = Predictions(
            cohort.outcome[split.test],
            scores,
            scores > predictor.threshold,
            risks,
            cohort.weights()[split.test],
        )

    def _fit_final(self, node: Result) -> None:
        with _naming(f"{node.name} on all rows"):
            predictor = self._predictor(node)
        if node.name == self.study.recipe.primary:
            self.model = predictor

    def _analyse(self, name: str, use: Use) -> None:
        recipe = self.study.recipe
        seed = derive_seed(recipe.settings.seed, self._place, use.path)
        context = attrs.evolve(self._workshop.context, seed=seed)
        try:
            with blaming(use):
                if len(self.split.test):
                    self.analysed[name] = use.component.of_fold(self._view(context))
                else:
                    model = self._predictor(recipe.results[recipe.primary])
                    self.analysed[name] = use.component.of_model(model, self.study.cohort, context)
        except (StageError, InputError) as error:  # One table must not cost a run its results.
            self.failures[name] = str(error)

    def _view(self, context: Context) -> FoldView:
        results, splits = self.study.recipe.results, self.study.splits
        tested = sum(len(split.test) for split in splits if split.repeat == self.split.repeat)
        curved: Iterable[Node] = () if self.plan.frozen else nodes_of(results.values())
        return FoldView(
            self.study.cohort,
            self.split,
            context,
            len(self.split.test) / tested,
            self.split is splits[0],
            {name: functools.partial(self._predictor, node) for name, node in results.items()},
            {
                node.name: functools.partial(self._open()[0].curves, node)
                for node in curved
                if isinstance(node, FeatureSet | Model)
                and any(getattr(use.component, "has_curves", False) for use in uses_of(node))
            },
        )


@contextlib.contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except StageError as error:
        raise StageError(f"{place}: {error}") from error.__cause__
    except InputError as error:
        raise InputError(*(Fault(place, str(fault)) for fault in error.faults)) from None


def import_libraries(uses: Iterable[Use]) -> None:
    for use in uses:
        with blaming(use):
            for module in use.component.imports:
                importlib.import_module(module)


def cross_validate(
    plans: Sequence[Plan],
    *,
    jobs: int | None = None,
    cache: bool = True,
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
    context = Context(threads=max(1, jobs // fits), cache=store.folder if store else None)
    folds = [[Fold(plan, split, context, store) for split in _splits(plan)] for plan in plans]
    tasks = [task for each in folds for fold in each for task in fold.tasks()]
    progress(0, len(tasks))
    for plan in plans:
        recipe = plan.study.recipe
        import_libraries([*recipe.uses(), *(recipe.analyses.values() if plan.analyse else ())])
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
    final = Fold(plan, _splits(plan)[0], context, None)
    run_tasks(final.tasks(), jobs or available_cores(), context.stopping, lambda done: None)
    assert final.model is not None
    return final.model


def _splits(plan: Plan) -> list[Split]:
    """The final fit is the longest, so it starts first."""
    everything = np.arange(len(plan.study.cohort))
    final = Split(everything, everything[:0], plan.study.splits[0].repeat)
    return [*([final] if plan.analyse else []), *plan.study.splits]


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
