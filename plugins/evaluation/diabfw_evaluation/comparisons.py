"""Compares the primary model with every other, and the pairs that a recipe names."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import ClassVar

import attrs
import numpy as np

from diabfw import ANY_ROWS, Analysis, Comparison, Metric, RunView, UndefinedMetricError
from diabfw_evaluation.decisions import Accuracy
from diabfw_evaluation.differences import Comparer
from diabfw_evaluation.ranking import Auc
from diabfw_kit.frames import Tables, has_enough_cases, tables
from diabfw_kit.variance import Spread
from diabfw_kit.weighted import with_known_outcomes

Rows = Iterator[dict[str, object]]

_METHOD = (
    "Differences between models were measured on the same rows, with intervals from the rows' "
    "differences in influence. A model was called better where the interval of the difference in "
    "AUC left out zero, with no adjustment for the number of comparisons."
)


def _by_auc(found: Sequence[Comparison]) -> Rows:
    for each in found:
        for auc in (one for one in each.differences if one.metric == "auc"):
            figures = {
                "auc_difference": auc.value,
                "low": auc.low,
                "high": auc.high,
                "auc_p": auc.p,
            }
            yield {"model": each.other, **figures, "verdict": each.verdict}


def _in_full(found: Sequence[Comparison]) -> Rows:
    for each in found:
        for one in each.differences:
            figures = attrs.asdict(one)
            yield {
                "model": each.model,
                "other": each.other,
                "difference": figures.pop("value"),
                **figures,
            }


def _plain_t_tests(run: RunView) -> Rows:
    """The paired t-test over splits, which papers publish."""
    made, layout = with_known_outcomes(run.predictions, run.layout)
    primary, *others = made

    def p(metric: Metric, other: str) -> float | None:
        gaps = []
        for rows in layout.runs(by_fold=True):
            with contextlib.suppress(UndefinedMetricError):
                gaps.append(
                    metric.value(made[primary].take(rows)) - metric.value(made[other].take(rows))
                )
        if len(gaps) < 2:
            return None
        return Spread(float(np.var(gaps, ddof=1)) / len(gaps), len(gaps) - 1).p(
            float(np.mean(gaps))
        )

    for other in others if "paper" in run.recipe and run.splits[1:] else ():
        yield {"model": other, "auc": p(Auc(), other), "accuracy": p(Accuracy(), other)}


@attrs.frozen
class Comparisons(Analysis):
    """The primary model less each other one and each baseline, with one verdict for each."""

    accepts: ClassVar = ANY_ROWS

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        comparer, (primary, *others) = Comparer(run), [*run.predictions, *run.comparators]
        found = [comparer.compare(primary, other) for other in others if has_enough_cases(run)]
        for each in found:
            run.note(each)
        return tables(
            comparisons=_by_auc(found),
            differences=_in_full(found),
            plain_t_tests=_plain_t_tests(run),
        )

    def describe(self) -> str:
        return _METHOD


@attrs.frozen
class Contrasts(Analysis):
    """The same differences for each pair in `compare`."""

    accepts: ClassVar = ANY_ROWS

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        comparer = Comparer(run)
        found = [
            comparer.compare(*pair, asked=True) for pair in run.compare if has_enough_cases(run)
        ]
        for each in found:
            run.note(each)
        return tables(contrasts=_in_full(found))

    def describe(self) -> str:
        return _METHOD
