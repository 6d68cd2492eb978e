"""Puts the folds' work end to end."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import diabfw.registry as registry
from diabfw.contracts.arrays import Bools, taken
from diabfw.contracts.backends import Gate
from diabfw.contracts.context import Context
from diabfw.contracts.counts import ClassCounts
from diabfw.contracts.data import Finding, Layout, Predictions, Split
from diabfw.contracts.figures import Fit
from diabfw.contracts.predictor import Predictor
from diabfw.contracts.record import Part
from diabfw.contracts.views import Note, RunView
from diabfw.engine.folds import Fold, Made, Plan, splits_of
from diabfw.engine.once import Once
from diabfw.engine.predictor import FittedPredictor, odds_factor
from diabfw.recipe.graph import ModelNode


@attrs.frozen(eq=False)
class Evaluation:
    plan: Plan
    view: RunView
    fits: dict[str, tuple[Fit, ...]]
    ran: list[Part]
    analysed: dict[str, tuple[list[Any], Any]]
    """What each analysis that has not failed made of the folds and of the model."""
    notes: list[Note]
    final: Fit | None
    resampled: list[tuple[ClassCounts, ...]]
    """For each split."""


def collect(plan: Plan, every: Sequence[Made]) -> Evaluation:
    """`every` starts with the final fit, where the plan has one."""
    study, recipe, rest = plan.study, plan.study.recipe, every[plan.analyse :]
    folds, resamples = rest[: len(study.splits)], rest[len(study.splits) :]
    final, whole = every[0] if plan.analyse else Made(), Made()
    for made in every:
        whole.add(made)
    sizes = [len(split.test) for split in study.splits]
    positions = np.concatenate([split.test for split in study.splits])
    layout = Layout(
        np.repeat([split.repeat for split in study.splits], sizes),
        np.repeat([split.fold for split in study.splits], sizes),
        np.unique(study.cohort.groups, return_inverse=True)[1][positions],
        study.cohort.design and study.cohort.design[positions],
        all(split.site for split in study.splits),
    )
    predictions = {n: _end_to_end([f.predictions[n] for f in folds]) for n in recipe.results}
    held_out = predictions[recipe.primary]
    weight = taken(study.cohort.outcome_weight, positions)
    if final.model and not (final.model.is_checked or plan.frozen or recipe.as_published):
        unweighted = Predictions(
            held_out.outcome, held_out.score, held_out.decision, held_out.score
        )
        as_sampled = unweighted if weight is None else attrs.evolve(unweighted, weight=weight)
        final.model = final.model.checked(recipe.calibrator, as_sampled, layout, weight)
        if final.model.calibration:
            final.add(again := _analysed_again(plan, final.model))
            whole.add(again)
    sound = [name for name in recipe.analyses if plan.analyse and name not in whole.failures]
    notes: list[Note] = [
        Finding("analysis-failed", why) for _, why in sorted(whole.failures.items())
    ]
    ran = [*study.ran, *whole.ran.values()]
    ran += [final.model.calibration[0].part()] if final.model and final.model.calibration else []

    def recalibrated(rows: Bools | slice = slice(None)) -> Predictor:
        assert final.model is not None
        factor = odds_factor(study.cohort.prevalence, held_out.outcome, weight)
        model = attrs.evolve(final.model, odds_factor=factor, evidence=None)
        model = model.recalibrated(recipe.calibrator, held_out.take(rows), taken(weight, rows))
        ran.extend([model.calibration[0].part()] if model.calibration else [])
        return model

    everything = np.arange(len(study.cohort))
    whole_table = Once(
        lambda: Fold(
            attrs.evolve(plan, frozen=None), Split(everything, everything[:0]), Context(), None
        )
    )
    view = RunView(
        cohort=study.cohort,
        as_read=study.as_read,
        splits=study.splits,
        seed=recipe.settings.seed,
        positions=positions,
        layout=layout,
        predictions=predictions,
        comparators={
            name: _end_to_end([fold.comparators[analysis][name] for fold in folds])
            for analysis in sound
            for name in whole.comparators.get(analysis, ())
        },
        model=final.model,
        classifiers={
            n: r.use.component for n, r in recipe.results.items() if isinstance(r, ModelNode)
        },
        fitted=lambda name: (name == recipe.primary and final.model) or whole_table().fitted(name),
        compare=tuple(
            (a, b) for a, b in recipe.settings.compare if {a, b} <= recipe.results.keys()
        ),
        resampled={name: [each.judged[name] for each in resamples] for name in recipe.results},
        recalibrated=recalibrated,
        recipe=recipe.only([recipe.primary]).document(whole=False),
        gate=registry.manager().hook.diabfw_gate(cohort=study.as_read) or Gate(),
        note=notes.append,
    )
    fits = {name: tuple(fold.fits[name] for fold in folds) for name in recipe.results}
    analysed = {
        name: ([f.analysed[name] for f in folds if name in f.analysed], final.analysed.get(name))
        for name in sound
    }
    saved = final.model.record(splits_of(plan)[0]) if final.model else None
    resampled = [tuple(sorted(fold.resampled, key=attrs.astuple)) for fold in folds]
    return Evaluation(plan, view, fits, ran, analysed, notes, saved, resampled)


def _analysed_again(plan: Plan, model: FittedPredictor) -> Made:
    """The report's examples come from the model that is saved."""
    fold = Fold(attrs.evolve(plan, frozen=model), splits_of(plan)[0], Context(), None)
    for task in fold.tasks():
        task.work()
    return fold.made


def _end_to_end(parts: list[Predictions]) -> Predictions:
    fields = zip(*(attrs.astuple(part, recurse=False) for part in parts), strict=True)
    return Predictions(*map(np.concatenate, fields))
