"""The runner's one operation: fit this node, with its whole ancestry, on these rows."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from diabfw.contracts.arrays import Floats, Ints
from diabfw.contracts.context import Context
from diabfw.contracts.counts import ClassCounts
from diabfw.contracts.data import Ballots, Features, Layout, Predictions
from diabfw.contracts.errors import InputError
from diabfw.contracts.stages import Members
from diabfw.contracts.state import from_state, to_state
from diabfw.contracts.structuring import plain
from diabfw.contracts.weights import product, relative_weights
from diabfw.engine.cache import digest, fetch
from diabfw.engine.calls import Resampled, Rows, fit_component, joined, narrowed, refit, transformed
from diabfw.engine.fitted import (
    OWN_THRESHOLD,
    Batch,
    FittedFeatures,
    FittedModel,
    FittedResult,
    FittedStep,
    FittedVote,
    ballots,
    rule_of,
)
from diabfw.engine.guards import blaming, checked_fit
from diabfw.engine.once import Memo, Once
from diabfw.engine.partition import deal, inner_folds
from diabfw.engine.predictor import FittedPredictor, odds_factor
from diabfw.engine.seeds import derive_seed
from diabfw.engine.workshop import Workshop
from diabfw.recipe.graph import FeatureSet, ModelNode, Result, Use, Vote

Key = tuple[str, list[Use]]
"""What identifies a fit in the cache: its options, and the components whose code it runs."""

# More held-out cases than this hardly improve a weight, a threshold or a recalibration.
_ENOUGH_HELD_OUT = 500


@attrs.frozen(eq=False)
class InnerFold:
    training: TrainingSet
    held_out: Callable[[], Batch]
    positions: Ints
    """Of the held-out rows whose outcomes count."""
    test: Ints
    """Of all of them."""


class TrainingSet:
    """Some training rows, and everything that has been fitted on them.

    It is never given a test row. Outer folds, inner folds and the final fit are each one of
    these, and nothing is fitted twice on one.
    """

    def __init__(self, workshop: Workshop, rows: Rows, place: str, validation: Rows | None = None):
        self._workshop = workshop
        self._recipe = workshop.recipe
        self._place = place
        self._rows = Once(rows)
        self._validation = Once(validation) if validation else None
        self._memo = Memo()
        self._thresholded: set[Result] = set()
        self._counts: dict[Use, Callable[[], ClassCounts]] = {}

    def predictor(self, node: Result, *, own: bool = True) -> FittedPredictor:
        """The recipe's `[decision]` and `[calibration]` are for its `own` results alone."""
        return self._memo((node, "predictor", own), lambda: self._predictor(node, own))

    def _predictor(self, node: Result, own: bool) -> FittedPredictor:
        recipe, rows, fitted = self._recipe, self._rows(), self.fit(node)
        risks = (
            fitted.use.component.source_of_risks if isinstance(fitted, FittedModel) else "learned"
        )
        factor = odds_factor(
            None if risks == "typed" else self._workshop.prevalence, rows.outcome, rows.weight
        )
        decider = self._decider(node, own)
        threshold = self._threshold(node, decider) if decider else None
        typed = decider.component.risk if decider else None
        if threshold is None:
            threshold = rule.threshold if (rule := rule_of(fitted)) else OWN_THRESHOLD
            typed = OWN_THRESHOLD if threshold is None and typed is None else typed
        made = FittedPredictor(fitted, threshold or 0.0, None, factor, cache=self._workshop.cache)
        asked = own and recipe.settings.calibration is not None
        is_resampled = isinstance(node, ModelNode) and node.features.resamplers()
        if risks == "typed" or (risks == "updated" and not is_resampled):
            made = attrs.evolve(made, evidence="")
        elif asked or not (recipe.as_published or self._gives_risk(node)):
            made = made.recalibrated(
                recipe.calibrator, self._held_out(node), self._held_out_weight()
            )
        elif typed is not None:  # A later recalibration would change the decisions.
            made = self._checked(node, made)
        return made.deciding_at(typed)

    def _decider(self, node: Result, own: bool) -> Use | None:
        if isinstance(node, ModelNode) and (node.decider or node.use.component.has_cutoff):
            return node.decider
        return self._recipe.decider if own else None

    def final(self, node: Result) -> FittedPredictor:
        """Where a search or a threshold has scored held-out rows, they check its risks too.

        The outer folds cannot check a tuned model, since they may have chosen other settings.
        """
        made = self.predictor(node)
        is_tuned = any(isinstance(each, ModelNode) and each.tuner for each in node.lineage)
        return self._checked(node, made) if is_tuned or node in self._thresholded else made

    def cross_fitted(self, node: Result) -> Predictions:
        """Every row, by its own rule in the inner fold that holds it out."""
        rows = self._rows()
        scores, decisions, risks = np.empty((3, len(rows)))
        for fold in self._inner_folds():
            made, at = fold.training.predictor(node, own=False), fold.test
            scores[at] = made.result.score(_batch(rows.features, at))
            decisions[at], risks[at] = made.decide(scores[at]), made.risk(scores[at])
        return Predictions(rows.outcome, scores, decisions == 1, risks)

    def _checked(self, node: Result, made: FittedPredictor) -> FittedPredictor:
        if made.is_checked or self._recipe.as_published:
            return made
        sizes = [len(fold.positions) for fold in self._held_out_folds()]
        groups = np.unique(self._rows().groups[self._held_out_rows()], return_inverse=True)[1]
        layout = Layout(np.zeros_like(groups), np.repeat(np.arange(len(sizes)), sizes), groups)
        held_out, weight = self._held_out(node), self._held_out_weight()
        return made.checked(self._recipe.calibrator, held_out, layout, weight)

    def fit(self, node: Result) -> FittedResult:
        if isinstance(node, Vote):
            return self._vote(node)
        return self._memo(node, lambda: self._fit_model(*self._tuned(node)))

    def held_out_scores(self, node: Result) -> Floats:
        """Scores of training rows by fits that did not see them, nor anything made from them."""
        if isinstance(node, Vote):
            return self._vote(node).combine([self.held_out_scores(each) for each in node.inputs])
        model = self._tuned(node)[0]
        return np.concatenate([self._inner_scores(model, f) for f in self._held_out_folds()])

    def close(self) -> None:
        """Free the fits now, rather than whenever the garbage collector finds their cycles."""
        self._memo, self._counts = Memo(), {}

    def class_counts(self, node: Result) -> list[ClassCounts]:
        """Of each resampler before a result that has been fitted."""
        return [
            self._home(self._tuned(model)[0])._counts[use]()
            for model in node.lineage
            if isinstance(model, ModelNode)
            for use in model.features.all_steps()
            if use.entry.kind == "resampler"
        ]

    def _threshold(self, node: Result, use: Use) -> float | None:
        def held_out() -> Predictions:
            self._thresholded.add(node)
            return self._held_out(node)

        self._workshop.record(use)
        with blaming(use):
            chosen = use.component.choose(held_out)
            if chosen is not None and not -1e-6 <= chosen <= 1:
                raise ValueError(f"it chose {chosen}, which is not a score")
            return None if chosen is None else float(chosen)

    def _held_out(self, node: Result) -> Predictions:
        return self._as_predictions(self.held_out_scores(node), self._held_out_rows())

    def _as_predictions(self, scores: Floats, positions: Ints) -> Predictions:
        weight = self._weight_of(positions)
        weight = np.ones(len(positions)) if weight is None else weight
        return Predictions(
            self._rows().outcome[positions], scores, scores > OWN_THRESHOLD, scores, weight
        )

    def _gives_risk(self, node: Result) -> bool:
        if isinstance(node, ModelNode):
            return self._tuned(node)[0].gives_risk
        return node.use.component.gives_risk and all(map(self._gives_risk, node.inputs))

    def _context(self, name: str) -> Context:
        seed = derive_seed(self._recipe.settings.seed, self._place, name)
        return attrs.evolve(self._workshop.context, seed=seed)

    def _cached[T](
        self,
        key: Key | None,
        make: Callable[[], T],
        save: Callable[[T], Any],
        restore: Callable[[Any], T],
    ) -> T:
        cache = self._workshop.cache
        if cache is None or key is None or any(use.entry.given for use in key[1]):
            return make()
        identity, uses = key
        code = [type(use.component) for use in uses]
        rows = self._memo("identity", self._identity)
        return fetch(cache, [rows, identity], code, make, save, restore)

    def _identity(self) -> str:
        samples = [self._rows(), *([self._validation()] if self._validation else [])]
        contents = [
            (s.features.values, s.features.columns, s.outcome, s.groups, s.weight) for s in samples
        ]
        contents += [attrs.astuple(s.follow_up) for s in samples if s.follow_up]
        settings = self._recipe.settings
        return digest(
            [settings.seed, settings.inner, self._place, *(p for c in contents for p in c)]
        )

    def _learn(
        self, use: Use, name: str, key: Key | None, rows: Rows, before: FittedFeatures
    ) -> Any:
        def fit() -> Any:
            train = rows()
            traced = self._workshop.tracing and use.component.has_curves
            if (traced or use.component.stops_early) and self._validation:
                aside = self._validation()
                features = before.transform(self._memo("validation", lambda: Batch(aside.features)))
                train = attrs.evolve(train, validation=attrs.evolve(aside, features=features))
            return fit_component(use, train, self._context(name))

        return self._cached(key, fit, lambda fitted: fitted.state(), use.component.restore)

    def _features(self, node: FeatureSet) -> tuple[FittedFeatures, Rows]:
        """The fitted set, and its training rows, which are not computed until a fit needs them."""
        return self._memo(node, lambda: self._fit_features(node))

    def _fit_features(self, node: FeatureSet) -> tuple[FittedFeatures, Rows]:
        self._workshop.record(node)
        inputs = [self._features(each) for each in node.inputs]
        fitted = FittedFeatures(node.name, tuple(each for each, _ in inputs), (), node.variables)
        start = functools.partial(narrowed, self._rows, node.variables)
        rows: Rows = Once(functools.partial(joined, inputs) if inputs else start)
        for position, use in enumerate(node.steps):
            name = f"{node.name}[{position}]"
            key = node.identity(position + 1), node.all_steps(position + 1)
            if use.entry.kind == "resampler":
                made = Resampled(use, rows, self._context(name))
                restore = functools.partial(from_state, kind=ClassCounts)
                self._counts[use] = Once(
                    functools.partial(self._cached, key, made.counts, to_state, restore)
                )
                rows = made.rows
                continue
            transformer = self._learn(use, name, key, rows, fitted)
            leaks = use.entry.name in self._recipe.leaks.refit_on_test
            again = functools.partial(refit, use, self._context(name)) if leaks else None
            step = FittedStep(use, transformer, again)
            fitted = attrs.evolve(fitted, steps=(*fitted.steps, step))
            rows = Once(functools.partial(transformed, step, rows))
        return fitted, rows

    def _fit_model(
        self, model: ModelNode, tuned: Mapping[str, Any], keep: bool = True
    ) -> FittedModel:
        home = self._home(model)
        draws = [home, *map(home._for_draw, range(1, model.times_to_fit))]
        first, *further = (each._fit_here(model, tuned, keep) for each in draws)
        return attrs.evolve(first, further=tuple(further))

    def _home(self, model: ModelNode) -> TrainingSet:
        """The whole chain forgoes any validation rows, so that no step has learned from them."""
        return self._memo("fitting", self._set_validation_aside) if model.stops_early else self

    def _for_draw(self, draw: int) -> TrainingSet:
        """The same rows, with other seeds."""
        workshop = attrs.evolve(
            self._workshop, context=attrs.evolve(self._workshop.context, draw=draw)
        )
        place = f"{self._place}/draw {draw}"
        return self._memo(place, lambda: TrainingSet(workshop, self._rows, place, self._validation))

    def _fit_here(
        self, model: ModelNode, tuned: Mapping[str, Any], keep: bool = True
    ) -> FittedModel:
        features, rows = self._features(model.features)
        key = (model.identity(), model.all_uses()) if keep else None
        learn = functools.partial(self._learn, model.use, model.name, key, rows, features)
        scorer = self._memo(model.identity(), learn) if keep else learn()
        return FittedModel(model.name, model.use, features, scorer, plain(dict(tuned)))

    def curves(self, node: ModelNode | FeatureSet, most_rows: int) -> Mapping[str, Sequence[float]]:
        """The learning curves of a model, or of the last step of a set that has any.

        One that stops early has them already. Any other is fitted once more, with validation rows.
        """
        if isinstance(node, ModelNode):
            node = self._tuned(node)[0]
        uses = node.all_uses() if isinstance(node, ModelNode) else node.all_steps()
        if [use for use in uses if use.component.has_curves][-1].component.stops_early:
            home = self._memo("fitting", self._set_validation_aside)
        else:
            home = self._memo("tracing", lambda: self._tracing_set(most_rows))
        if isinstance(node, ModelNode):
            return home._fit_here(node, {}).scorer.curves()
        steps = home._features(node)[0].steps
        return [step for step in steps if step.use.component.has_curves][-1].transformer.curves()

    def _tracing_set(self, most_rows: int) -> TrainingSet:
        rows = self._rows()
        if len(rows) > most_rows:
            shares = [most_rows, len(rows) - most_rows]
            rows = rows.take(
                deal(rows.outcome, rows.groups, shares, self._context("tracing").seed) == 0
            )
        workshop = attrs.evolve(self._workshop, tracing=True)
        return TrainingSet(workshop, lambda: rows, f"{self._place}/tracing")._set_validation_aside()

    def _set_validation_aside(self) -> TrainingSet:
        rows, share = self._rows(), self._recipe.settings.inner.validation
        seed = self._context("validation").seed
        aside = deal(rows.outcome, rows.groups, [1 - share, share], seed) == 1
        if not aside.any() or len(np.unique(rows.outcome[~aside])) < 2:
            raise InputError(f"{len(rows)} training rows are too few to set any aside for stopping")
        kept, place = functools.partial(rows.take, ~aside), f"{self._place}/fitting"
        return TrainingSet(self._workshop, kept, place, functools.partial(rows.take, aside))

    def _inner_folds(self) -> list[InnerFold]:
        def divide() -> list[InnerFold]:
            rows = self._rows()
            splits = inner_folds(
                rows, self._recipe.settings.inner.folds, self._context("inner").seed
            )
            weight = product(rows.weight, rows.follow_up)
            return [
                InnerFold(
                    TrainingSet(
                        self._workshop,
                        functools.partial(rows.take, split.train),
                        f"{self._place}/inner {split.fold}",
                    ),
                    Once(functools.partial(_batch, rows.features, known)),
                    known,
                    split.test,
                )
                for split in splits
                for known in [split.test if weight is None else split.test[weight[split.test] > 0]]
            ]

        return self._memo("inner", divide)

    def _held_out_folds(self) -> list[InnerFold]:
        folds, outcome = self._inner_folds(), self._rows().outcome
        counts = np.cumsum([np.bincount(outcome[f.positions], minlength=2) for f in folds], axis=0)
        return folds[: np.searchsorted(counts.min(axis=1), _ENOUGH_HELD_OUT) + 1]

    def _held_out_rows(self) -> Ints:
        return np.concatenate([fold.positions for fold in self._held_out_folds()])

    def _held_out_weight(self) -> Floats | None:
        return self._weight_of(self._held_out_rows())

    def _weight_of(self, positions: Ints) -> Floats | None:
        weight = product(self._rows().weight, self._rows().follow_up)
        return None if weight is None else relative_weights(weight[positions])

    def _inner_scores(self, model: ModelNode, fold: InnerFold) -> Floats:
        """Only the scores of an inner fit are kept: a search makes hundreds of such fits."""

        def score() -> Floats:
            return fold.training._fit_model(model, {}, keep=False).score_afresh(fold.held_out())

        identity = f"{fold.training._place} {model.identity()}"
        key = identity, model.all_uses()
        return self._memo(
            identity,
            lambda: self._cached(key, score, lambda s: {"scores": s}, lambda s: s["scores"]),
        )

    def _tuned(self, node: ModelNode) -> tuple[ModelNode, Mapping[str, Any]]:
        def predict(options: Mapping[str, Any]) -> list[Predictions]:
            return [
                self._as_predictions(
                    self._inner_scores(node.candidate(options), fold), fold.positions
                )
                for fold in self._inner_folds()
            ]

        def search() -> tuple[ModelNode, Mapping[str, Any]]:
            self._workshop.record(node)
            if node.tuner is None:
                return node, {}
            context = self._context(f"{node.name} search")
            with blaming(node.tuner):
                best = node.tuner.component.search(node.space, predict, context)
                return node.candidate(best), best

        return self._memo((node, "tuned"), search)

    def _vote(self, node: Vote) -> FittedVote:
        return self._memo(node, lambda: self._fit_vote(node))

    def _fit_vote(self, node: Vote) -> FittedVote:
        self._workshop.record(node)
        members = tuple(self.fit(member) for member in node.inputs)
        thresholds = tuple(self.predictor(member).threshold for member in node.inputs)

        def held_out() -> tuple[Ballots, Ints]:
            scores = [self.held_out_scores(member) for member in node.inputs]
            weighted = attrs.evolve(ballots(scores, thresholds), weight=self._held_out_weight())
            return weighted, self._rows().outcome[self._held_out_rows()]

        described = Members(tuple(member.name for member in members), held_out)
        with blaming(node.use):
            combiner = checked_fit(
                node.use, node.use.component.fit(described, self._context(node.name))
            )
        return FittedVote(node.name, node.use, members, thresholds, combiner)


def _batch(features: Features, positions: Ints) -> Batch:
    return Batch(features.take(positions))
