"""Puts the folds' work end to end."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from diabfw.contracts.data import Finding, Layout, Predictions
from diabfw.contracts.predictor import Predictor
from diabfw.contracts.record import Fit, Part
from diabfw.contracts.views import RunView
from diabfw.engine.folds import Made, Plan
from diabfw.engine.predictor import odds_factor


@attrs.frozen(eq=False)
class Evaluation:
    plan: Plan
    view: RunView
    fits: dict[str, tuple[Fit, ...]]
    ran: list[Part]
    analysed: dict[str, tuple[list[Any], Any]]
    """What each analysis that has not failed made of the folds and of the model."""
    notes: list[Finding]


def collect(plan: Plan, every: Sequence[Made]) -> Evaluation:
    """`every` starts with the final fit, where the plan has one."""
    study, recipe, folds = plan.study, plan.study.recipe, every[plan.analyse :]
    final, whole = every[0] if plan.analyse else Made(), Made()
    for made in every:
        whole.add(made)
    sizes = [len(split.test) for split in study.splits]
    positions = np.concatenate([split.test for split in study.splits])
    layout = Layout(
        np.repeat([split.repeat for split in study.splits], sizes),
        np.repeat([split.fold for split in study.splits], sizes),
        np.unique(study.cohort.groups, return_inverse=True)[1][positions],
    )
    sound = [name for name in recipe.analyses if plan.analyse and name not in whole.failures]
    predictions = {n: _end_to_end([f.predictions[n] for f in folds]) for n in recipe.results}
    notes = [Finding("analysis-failed", why) for _, why in sorted(whole.failures.items())]
    ran = [*study.ran, *whole.ran.values()]

    def recalibrated() -> Predictor:
        assert final.model is not None
        held_out, weight = predictions[recipe.primary], study.cohort.weight
        weight = None if weight is None else weight[positions]
        model = final.model.recalibrated(recipe.calibrator, held_out, weight)
        ran.extend([model.calibration[0].part()] if model.calibration else [])
        factor = odds_factor(study.cohort.prevalence, held_out.outcome, weight)
        return attrs.evolve(model, odds_factor=factor)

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
        recalibrated=recalibrated,
        recipe=recipe.only([recipe.primary]).document(whole=False),
        note=notes.append,
    )
    fits = {name: tuple(fold.fits[name] for fold in folds) for name in recipe.results}
    analysed = {
        name: ([f.analysed[name] for f in folds if name in f.analysed], final.analysed.get(name))
        for name in sound
    }
    return Evaluation(plan, view, fits, ran, analysed, notes)


def _end_to_end(parts: list[Predictions]) -> Predictions:
    fields = zip(*(attrs.astuple(part, recurse=False) for part in parts), strict=True)
    return Predictions(*map(np.concatenate, fields))
