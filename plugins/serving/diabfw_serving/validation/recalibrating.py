"""Saves a model whose risks are fitted to the cohort that validated it."""

from typing import Any

import attrs
import numpy as np

import diabfw
from diabfw import Estimate, Finding, Metric, Recalibration, Run, RunView
from diabfw_kit.equations.whole import WrittenModel
from diabfw_kit.rows import count_distinct
from diabfw_kit.wording import percent
from diabfw_serving.describing import with_expected_risks
from diabfw_serving.model import SavedModel
from diabfw_serving.validation import history
from diabfw_serving.writer import MODEL, save_and_open

_MOST_FOLDS = 10


def _cross_validated(finished: Run, view: RunView) -> tuple[dict[str, Estimate], int]:
    """On the rows that it was fitted to, a correction looks perfect."""
    before, groups = next(iter(view.predictions.values())), view.cohort.together[view.positions]
    known = before.weight > 0
    count = min(
        _MOST_FOLDS, *(count_distinct(groups[known & (before.outcome == n)]) for n in (0, 1))
    )
    if count < 2:
        return {}, 0
    folds = diabfw.deal(before.outcome, groups, [1] * count, view.seed)
    risk, decision = np.empty_like(before.risk), np.empty_like(before.decision)
    for rows in (folds == fold for fold in np.unique(folds)):
        model = view.recalibrated(~rows)
        risk[rows], decision[rows] = (
            model.risk(before.score[rows]),
            model.decide(before.score[rows]),
        )
    after = attrs.evolve(before, risk=risk, decision=decision)
    names = finished.record.models[finished.record.primary].metrics
    return {
        name: diabfw.estimate(diabfw.component(Metric, name), after, view.layout) for name in names
    }, count


def save_recalibrated(
    model: SavedModel, earlier: list[dict[str, Any]], finished: Run, view: RunView
) -> None:
    predictor, data = view.recalibrated(), finished.record.data
    note = (
        f"Its risks were {'last ' * (len(model.about.cohorts) > 1)}recalibrated on another cohort, "
        f"of {data.rows:,} rows with {data.cases:,} cases ({data.positive})."
    )
    notes = (*(each for each in model.about.notes if "recalibrated" not in each), note)
    about = attrs.evolve(model.about, cohorts=(*model.about.cohorts, data), notes=notes)
    save_and_open(finished.folder / MODEL, with_expected_risks(about, predictor), predictor)
    history.remember(finished.folder, earlier)
    cutoff = predictor.in_points or f"a risk of {percent(predictor.cutoff)}"
    message = (
        f"{MODEL} in this folder is a new model, whose cut-off is {cutoff}, and whose risks "
        "are fitted to this cohort. The figures here are from before that, unless they say "
        "otherwise."
    )
    view.note(Finding("model-recalibrated", message))
    written = WrittenModel.of(predictor, view.cohort)
    lines = tuple(written.formula.lines()) if written and not written.private else ()
    metrics, folds = _cross_validated(finished, view)
    view.note(Recalibration(predictor.correction, cutoff, metrics, folds, lines))
