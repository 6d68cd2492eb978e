"""One fold's work: fit each result, score the test rows, and run the analyses."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from diabfw.contracts.arrays import Bools, Floats, Ints
from diabfw.contracts.backends import Store
from diabfw.contracts.context import Context
from diabfw.contracts.counts import ClassCounts
from diabfw.contracts.data import Predictions, Sample, Split
from diabfw.contracts.errors import Fault, InputError, StageError
from diabfw.contracts.figures import Fit
from diabfw.contracts.observers import Analysis
from diabfw.contracts.options import Values
from diabfw.contracts.record import Part
from diabfw.contracts.resampling import Resampling
from diabfw.contracts.views import FoldView
from diabfw.engine.fitted import OWN_THRESHOLD, Batch, rule_of
from diabfw.engine.guards import blaming, checked_scores
from diabfw.engine.once import Once
from diabfw.engine.predictor import FittedPredictor
from diabfw.engine.scheduling import Task
from diabfw.engine.seeds import derive_seed
from diabfw.engine.study import Study
from diabfw.engine.training import TrainingSet
from diabfw.engine.weighing import with_censoring_weights
from diabfw.engine.workshop import Workshop
from diabfw.recipe.graph import FeatureSet, ModelNode, Node, Result, Use, nodes_of, uses_of
from diabfw.recipe.parsing import parse_chain


@attrs.frozen
class Plan:
    """What to do with a study besides scoring its folds."""

    study: Study
    analyse: bool = False
    frozen: FittedPredictor | None = None
    """A saved model to score with, in place of the primary result. Any other is cross-fitted."""

    def uses(self) -> list[Use]:
        recipe = self.study.recipe
        return [*recipe.uses(), *(recipe.analyses.values() if self.analyse else ())]


@attrs.define
class Made:
    """What one fold's tasks have made, by result or by analysis."""

    predictions: dict[str, Predictions] = attrs.Factory(dict)
    fits: dict[str, Fit] = attrs.Factory(dict)
    ran: dict[str, Part] = attrs.Factory(dict)
    resampled: dict[ClassCounts, None] = attrs.Factory(dict)
    comparators: dict[str, Mapping[str, Predictions]] = attrs.Factory(dict)
    analysed: dict[str, Any] = attrs.Factory(dict)
    judged: dict[str, object] = attrs.Factory(dict)
    failures: dict[str, str] = attrs.Factory(dict)
    model: FittedPredictor | None = None

    def add(self, other: Made) -> None:
        for field, theirs in attrs.asdict(other, recurse=False).items():
            if isinstance(theirs, dict):
                getattr(self, field).update(theirs)
        self.model = self.model or other.model


class Fold:
    """One split's tasks. Its rows and fits exist only from its first task to its last.

    The split of the final fit trains on every row and tests none.
    """

    _noun = "fold"

    def __init__(self, plan: Plan, split: Split, context: Context, cache: Store | None) -> None:
        self.plan, self.study, self.split, self.made = plan, plan.study, split, Made()
        self._workshop = Workshop(
            plan.study.recipe, context, cache, plan.study.cohort.prevalence, self.made.ran
        )
        self._place = f"repeat {split.repeat}/fold {split.fold}" if len(split.test) else "final"
        self._open = Once(self._divide)
        self._unfinished: list[None] = []

    def tasks(self) -> list[Task]:
        recipe, is_final = self.study.recipe, not len(self.split.test)
        primary = recipe.results[recipe.primary]
        if is_final:
            lineage = [primary] if self.plan.frozen else primary.lineage
            members = [node for node in lineage if not isinstance(node, FeatureSet)]
            work = [(functools.partial(self._fit_final, node), node.lineage) for node in members]
        else:
            work = [(functools.partial(self._score, n), n.lineage) for n in recipe.results.values()]
        for name, use in recipe.analyses.items() if self.plan.analyse else ():
            is_first = self.split.repeat == self.study.splits[0].repeat
            of_fold = ["of_fold"] * (is_first or use.component.every_repeat)
            work += [
                (functools.partial(self._analyse, name, use, method), lineage)
                for method in (["of_model"] if is_final else ["comparators", *of_fold])
                if getattr(type(use.component), method) is not getattr(Analysis, method)
                for lineage in [() if method == "comparators" else primary.lineage]
            ]
        return self._as_tasks(work)

    def _as_tasks(self, work: Sequence[tuple[Callable[[], None], Sequence[Node]]]) -> list[Task]:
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
            self._open = Once(self._divide)

    def _divide(self) -> tuple[TrainingSet, Batch]:
        cohort, test = self.study.cohort, self.split.test
        leaked = cohort.outcome[test] if self.study.recipe.leaks.refit_on_test else None

        def rows() -> Sample:
            return with_censoring_weights(
                cohort.sample_of(test if self.plan.frozen else self.split.train)
            )

        return TrainingSet(self._workshop, rows, self._place), Batch(
            cohort.predictors.take(test), leaked
        )

    def _predictor(self, node: Result) -> FittedPredictor:
        if self.plan.frozen:
            return self.plan.frozen
        is_saved = node.name == self.study.recipe.primary and not len(self.split.test)
        return self._open()[0].final(node) if is_saved else self._open()[0].predictor(node)

    def _score(self, node: Result) -> None:
        with _naming(f"{node.name} in {self._noun} {self.split.fold}"):
            training, batch = self._open()
            if self.plan.frozen and node.name != self.study.recipe.primary:
                made = training.cross_fitted(node)
                predictor = training.predictor(node, own=False)
                scores, decisions, risks = made.score, made.decision, made.risk
            else:
                predictor = self._predictor(node)
                frozen = self.plan.frozen
                scores = frozen.score(batch.features) if frozen else predictor.result.score(batch)
                decisions, risks = predictor.decide(scores), predictor.risk(scores)
            self.made.fits[node.name] = self._fit_of(node, predictor)
            if len(self.split.train):
                self.made.resampled.update(dict.fromkeys(training.class_counts(node)))
        if predictor.calibration:
            self._workshop.record(predictor.calibration[0])
        self.made.predictions[node.name] = self._predictions(scores, decisions, risks)

    def _fit_of(self, node: Result, predictor: FittedPredictor) -> Fit:
        fit = predictor.record(self.split)
        if not isinstance(node, ModelNode):
            return fit
        classifier = node.use.component
        if (
            classifier.source_of_risks == "learned"
            and rule_of(predictor.result)
            and not self.plan.frozen
        ):
            fit = attrs.evolve(
                fit, in_points=""
            )  # They are not the points of the card that is printed.
        return attrs.evolve(fit, own_cutoff=classifier.has_cutoff and not node.decider)

    def _predictions(self, scores: Floats, decisions: Bools, risks: Floats) -> Predictions:
        cohort, test = self.study.cohort, self.split.test
        weights = cohort.scoring_weights()[test]
        return Predictions(cohort.outcome[test], scores, decisions, risks, weights)

    def fitted(self, name: str) -> FittedPredictor:
        with _naming(f"{name} on all rows"):
            return self._predictor(self.study.recipe.results[name])

    def _fit_final(self, node: Result) -> None:
        predictor = self.fitted(node.name)
        if node.name == self.study.recipe.primary:
            self.made.model = predictor

    def _analyse(self, name: str, use: Use, method: str) -> None:
        recipe = self.study.recipe
        seed = derive_seed(recipe.settings.seed, self._place, use.path)
        context = attrs.evolve(self._workshop.context, seed=seed)
        try:
            with blaming(use):
                if method == "of_model":
                    model = self._predictor(recipe.results[recipe.primary])
                    self.made.analysed[name] = use.component.of_model(
                        model, self.study.cohort, context
                    )
                elif method == "of_fold":
                    self.made.analysed[name] = use.component.of_fold(self._view(use, context))
                else:
                    self.made.comparators[name] = self._comparators(use, context)
        except (StageError, InputError) as error:  # One table must not cost a run its results.
            self.made.failures[name] = str(error)

    def _comparators(self, use: Use, context: Context) -> dict[str, Predictions]:
        return {
            name: self._predictions(risks, risks > OWN_THRESHOLD, risks)
            for name, given in use.component.comparators(self._view(use, context)).items()
            for risks in [checked_scores(given, len(self.split.test))]
        }

    def _fit_chain(self, asker: Use, chain: Sequence[str | Values]) -> FittedPredictor:
        if self.plan.frozen:
            raise InputError("a validation has no training rows")
        return self._open()[0].predictor(parse_chain(chain, asker.path), own=False)

    def _view(self, use: Use, context: Context) -> FoldView:
        results, splits = self.study.recipe.results, self.study.splits
        results = dict(list(results.items())[:1]) if self.plan.frozen else results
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
                if isinstance(node, FeatureSet | ModelNode)
                and any(getattr(use.component, "has_curves", False) for use in uses_of(node))
            },
            functools.partial(self._fit_chain, use),
        )


@attrs.frozen(eq=False)
class Drawn(Split):
    """A resample, whose rows are drawn only when it is fitted. Fold 0 is every row, once."""


class Resample(Fold):
    """Each result is fitted on the resample, and scores every row."""

    _noun = "resample"

    def tasks(self) -> list[Task]:
        self._place = f"resample {self.split.fold}" if self.split.fold else "final"
        nodes = self.study.recipe.results.values()
        return self._as_tasks([(functools.partial(self._score, n), n.lineage) for n in nodes])

    def _drawn(self) -> Ints:
        recipe, cohort = self.study.recipe, self.study.cohort
        scheme: Any = recipe.evaluation.component
        with blaming(recipe.evaluation):
            seed = derive_seed(recipe.settings.seed, self._place)
            return np.asarray(scheme.draw(cohort, seed) if self.split.fold else self.split.test)

    def _divide(self) -> tuple[TrainingSet, Batch]:
        def rows() -> Sample:
            return with_censoring_weights(self.study.cohort.sample_of(self._drawn()))

        return TrainingSet(self._workshop, rows, self._place), Batch(self.study.cohort.predictors)

    def _score(self, node: Result) -> None:
        super()._score(node)
        scheme: Any = (recipe := self.study.recipe).evaluation.component
        metrics = {name: use.component for name, use in recipe.metrics.items()}
        with blaming(recipe.evaluation):
            made = self.made.predictions.pop(node.name)
            self.made.judged[node.name] = scheme.judge(made, self._drawn(), metrics)


def fold_of(plan: Plan, split: Split, context: Context, cache: Store | None) -> Fold:
    return (Resample if isinstance(split, Drawn) else Fold)(plan, split, context, cache)


@contextlib.contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except StageError as error:
        raise StageError(f"{place}: {error}") from error.__cause__
    except InputError as error:
        raise InputError(*(Fault(place, str(fault)) for fault in error.faults)) from None


def splits_of(plan: Plan) -> list[Split]:
    """The final fit is the longest, so it starts first."""
    everything = np.arange(len(plan.study.cohort))
    final = Split(everything, everything[:0], plan.study.splits[0].repeat)
    scheme = plan.study.recipe.evaluation.component
    count = scheme.count + 1 if isinstance(scheme, Resampling) and not plan.frozen else 0
    resamples = [Drawn(everything[:0], everything, fold=number) for number in range(count)]
    return [*([final] if plan.analyse else []), *plan.study.splits, *resamples]
