"""ROC, precision-recall, calibration and decision curves, and confusion matrices."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import attrs
import numpy as np

from diabfw import (
    ANY_ROWS,
    Analysis,
    Estimate,
    Fault,
    Floats,
    InputError,
    Layout,
    Predictions,
    RunView,
    option,
)
from diabfw_analyses.acting import at_thresholds, benefit_at, net_benefit, of_acting_on_all
from diabfw_analyses.calibration import in_groups, smooth_curve
from diabfw_kit.benefit import as_acted_on, round_thresholds
from diabfw_kit.frames import PREVALENCE, Tables, has_enough_cases, tables
from diabfw_kit.ranks import tally
from diabfw_kit.weighted import of_rows, with_known_outcomes

_GRID = np.linspace(0, 1, 101)


def mean_curves(predictions: Predictions, layout: Layout) -> tuple[Floats, Floats] | None:
    """Sensitivity at each false-positive rate, and precision at each recall, averaged over
    folds."""
    sensitivities, precisions = [], []
    for fold in map(predictions.take, layout.folds_to_average(predictions.outcome)):
        if np.ptp(fold.outcome):
            found, flagged = (counts[::-1].cumsum() for counts in tally(fold)[:2])
            recall = found / found[-1]
            sensitivities.append(
                np.interp(_GRID, np.r_[0, flagged / flagged[-1]], np.r_[0, recall])
            )
            precisions.append(
                (found / (found + flagged))[np.searchsorted(recall, (_GRID - 1e-12).clip(1e-12))]
            )
    return (np.mean(sensitivities, axis=0), np.mean(precisions, axis=0)) if sensitivities else None


def _confusion(run: RunView) -> Iterator[dict[str, object]]:
    weight, repeats = (
        of_rows(run.cohort.outcome_weight, run.positions),
        run.layout.runs(by_fold=False),
    )
    weight = None if weight is None else weight / weight.mean()
    for name, each in run.predictions.items():
        counts = np.bincount(2 * each.outcome + each.decision, weight, 4) / len(repeats)
        yield {"model": name, **dict(zip(("tn", "fp", "fn", "tp"), counts, strict=True))}


@attrs.frozen
class Curves(Analysis):
    """The curves of every model, and its confusion matrix."""

    bins: int = option("The most groups in a calibration curve.", 10, at_least=2, at_most=100)
    thresholds: tuple[float, ...] = option(
        "The risks for the table of thresholds; by default, round ones near the share of cases.", ()
    )

    accepts: ClassVar = ANY_ROWS

    def __attrs_post_init__(self) -> None:
        if len(self.thresholds) > 50 or not all(0 < each < 1 for each in self.thresholds):
            raise InputError(
                Fault("thresholds", "give up to 50 risks between 0 and 1, as in [0.05, 0.1]")
            )

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        everything, layout = with_known_outcomes({**run.predictions, **run.comparators}, run.layout)
        everything.pop(PREVALENCE, None)
        if not has_enough_cases(run):
            return tables(confusion=_confusion(run))
        primary = next(iter(everything.values()))
        share = float(np.average(primary.outcome, weights=primary.weight))
        thresholds = np.linspace(0, min(0.8, max(0.1, 4 * share)), 41)[1:]
        acted_on = {name: as_acted_on(run, name, each) for name, each in everything.items()}
        benefits = {name: net_benefit(each, thresholds) for name, each in acted_on.items()}
        benefits["treat all"] = of_acting_on_all(share, thresholds)
        first, acting = next(iter(acted_on.items()))
        curves = {
            name: found for name, each in everything.items() if (found := mean_curves(each, layout))
        }
        return tables(
            net_benefit=at_thresholds(
                acting, layout, sorted(self.thresholds) or round_thresholds(share)
            ),
            smooth_calibration=smooth_curve(primary, layout),
            roc=(
                {"model": name, "false_positive_rate": x, "sensitivity": y}
                for name, (sensitivity, _) in curves.items()
                for x, y in [(0.0, 0.0), *zip(_GRID, sensitivity, strict=True)]
            ),
            precision_recall=(
                {"model": name, "recall": x, "precision": y}
                for name, (_, precision) in curves.items()
                for x, y in zip(_GRID, precision, strict=True)
            ),
            calibration=(
                {"model": name, **row}
                for name, each in everything.items()
                for row in in_groups(each, layout, self.bins)
            ),
            decision_curve=(
                {
                    "model": name,
                    "threshold": x,
                    "net_benefit": y,
                    "low": ends.low,
                    "high": ends.high,
                }
                for name, benefit in benefits.items()
                for x, y in zip(thresholds, benefit, strict=True)
                for ends in [
                    benefit_at(x, acting, layout) if name == first else Estimate(y, None, None)
                ]
            ),
            confusion=_confusion(run),
        )
