"""Compares the primary model with every other, and with the baselines."""

from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import Analysis, Floats, Layout, Predictions, RunView
from diabfw_evaluation.ranking import Auc
from diabfw_kit.frames import Tables, tables
from diabfw_kit.normal import Z_95

_ADJUSTED = ("auc_p", "accuracy_p", "corrected_t_p")
_LEVEL = 0.05


@attrs.frozen(eq=False)
class _Linearised:
    """A metric in each fold, and each row's contribution to the error of its repeat's mean."""

    by_fold: Floats
    contributions: Floats


def _auc(predictions: Predictions, layout: Layout) -> _Linearised:
    values, contributions = [], np.zeros(len(layout.fold))
    for repeat in layout.runs(by_fold=False):
        folds = [
            rows for rows in layout.runs(by_fold=True) if repeat.start <= rows.start < repeat.stop
        ]
        folds = [rows for rows in folds if np.ptp(predictions.outcome[rows])]
        for rows in folds:
            values.append(Auc().value(predictions.take(rows)))
            contributions[rows] = Auc().influence(predictions.take(rows)) / len(folds)
    return _Linearised(np.array(values), contributions)


def _accuracy(predictions: Predictions, layout: Layout) -> _Linearised:
    right = (predictions.decision == predictions.outcome).astype(float)
    parts = [
        (right[rows] - right[rows].mean()) / len(right[rows]) for rows in layout.runs(by_fold=False)
    ]
    return _Linearised(
        np.array([right[rows].mean() for rows in layout.runs(by_fold=True)]), np.concatenate(parts)
    )


def _bootstrap_errors(differences: list[Floats], layout: Layout, seed: int) -> Floats:
    from diabfw_evaluation.paired import BOOTSTRAP_DRAWS, bootstrap_errors

    random, repeats, errors = np.random.default_rng(seed), layout.runs(by_fold=False), []
    for rows in repeats:
        clusters = np.unique(layout.groups[rows], return_inverse=True)[1]
        sums = np.column_stack([np.bincount(clusters, each[rows]) for each in differences])
        errors.append(
            bootstrap_errors(sums.astype(float), -(-BOOTSTRAP_DRAWS // len(repeats)), random)
        )
    return np.vstack(errors)


@attrs.frozen
class Comparisons(Analysis):
    """DeLong's, McNemar's and the corrected t-test; a cluster bootstrap where rows share groups."""

    imports: ClassVar[tuple[str, ...]] = ("diabfw_evaluation.paired", "scipy", "pandas")

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        from diabfw_evaluation import paired

        layout, splits = run.layout, run.splits
        everything = {**run.predictions, **run.comparators}
        (_, primary), *others = everything.items()
        aucs, accuracies = (
            [measure(p, layout) for p in everything.values()] for measure in (_auc, _accuracy)
        )
        if not others or not len(aucs[0].by_fold):
            return {}
        repeats = layout.runs(by_fold=False)
        clustered = any(np.bincount(layout.groups[rows]).max() > 1 for rows in repeats)
        gaps: list[Floats] = [
            ours[0].contributions - theirs.contributions
            for ours in (aucs, accuracies)
            for theirs in ours[1:]
        ]
        errors = _bootstrap_errors(gaps, layout, run.seed) if clustered else None
        ratio = float(np.mean([len(s.test) / max(len(s.train), 1) for s in splits]))

        rows: list[dict[str, Any]] = []
        for number, (name, theirs) in enumerate(others):
            by_fold = aucs[0].by_fold - aucs[number + 1].by_fold
            by_fold_accuracy = accuracies[0].by_fold - accuracies[number + 1].by_fold
            right = [each.decision == each.outcome for each in (primary, theirs)]
            difference, accuracy = float(by_fold.mean()), float(right[0].mean() - right[1].mean())
            if errors is None:
                variance = float(np.sum(gaps[number] ** 2)) / len(repeats)
                margin, auc_p = Z_95 * variance**0.5, paired.normal_p(difference, variance)
                accuracy_p = paired.mcnemar_p(right[0][repeats[0]], right[1][repeats[0]])
            else:
                sizes = np.abs(errors[:, [number, len(others) + number]])
                margin = float(np.quantile(sizes[:, 0], 0.95))
                auc_p, accuracy_p = (
                    1 + np.sum(sizes >= np.abs([difference, accuracy]) - 1e-12, axis=0)
                ) / (len(sizes) + 1)
            decides = name in run.predictions  # A baseline has no threshold of its own.
            rows.append(
                {
                    "model": name,
                    "auc_difference": difference,
                    "low": difference - margin,
                    "high": difference + margin,
                    "auc_test": "cluster bootstrap" if clustered else "DeLong",
                    "auc_p": auc_p,
                    "corrected_t_p": paired.t_test_p(by_fold, ratio),
                    "accuracy_difference": accuracy if decides else None,
                    "accuracy_test": "cluster bootstrap" if clustered else "McNemar",
                    "accuracy_p": accuracy_p if decides else None,
                    "plain_t_auc_p": paired.t_test_p(by_fold),
                    "plain_t_accuracy_p": paired.t_test_p(by_fold_accuracy) if decides else None,
                }
            )
        for key in _ADJUSTED:
            # A baseline is a question that every study asks in advance, not one of many tries.
            tried = len(run.predictions) - 1
            p_values = [row[key] for row in rows]
            for row, adjusted in zip(
                rows, paired.holm(p_values[:tried]) + p_values[tried:], strict=True
            ):
                row[f"{key}_adjusted"] = adjusted
        return tables(comparisons=[row | {"verdict": _verdict(row)} for row in rows])


def _verdict(row: dict[str, Any]) -> str:
    """DeLong's test holds the fitted models fixed and the t-test does not, so both must agree."""
    p_values = [p for p in (row["auc_p_adjusted"], row["corrected_t_p_adjusted"]) if p is not None]
    if max(p_values) >= _LEVEL:
        return "cannot be told apart" if min(p_values) >= _LEVEL else "the tests disagree"
    return "primary is better" if row["auc_difference"] > 0 else "primary is worse"
