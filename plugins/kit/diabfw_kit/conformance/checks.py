"""Each check, and the kinds that it applies to."""

import functools
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

import diabfw
from diabfw import Floats, Ints, Sample
from diabfw_kit.conformance.trials import ROWS, NotApplicableError, Trial, patients, require

_SCORING = ("classifier", "ensemble", "calibrator")
_FITTED = ("preprocessor", "extractor", *_SCORING)
_GIVEN_FEATURES = ("preprocessor", "extractor", "classifier", "resampler")
_GIVEN_WEIGHTS = (*_FITTED, "resampler", "tuner", "decider", "metric")
_SEEDS = 3
_COUNTS = [2, 6] * 15
_GIVEN_ARRAYS = (*_FITTED, "resampler", "splitter", "tuner", "decider", "metric", "audit")


def _equal(first: Any, second: Any, tolerance: float = 0) -> bool:
    if not isinstance(first, np.ndarray):
        return bool(first == second)
    return first.shape == second.shape and np.allclose(
        first, second, tolerance, tolerance, equal_nan=True
    )


def _same_seed(trial: Trial) -> None:
    first, second = trial.output(), trial.output(threads=2)
    same = len(first) == len(second) and all(map(_equal, first, second, strict=False))
    require(
        same,
        "two runs differ; take every random draw from context.seed, whatever context.threads is",
    )


def _rows_are_independent(trial: Trial) -> None:
    fitted, new = trial.fit(patients(0)), patients(1)
    together = trial.apply(fitted, new)
    for rows in (np.random.default_rng(0).permutation(ROWS), np.arange(5, 20)):
        apart = trial.apply(fitted, new.take(rows))
        require(
            _equal(together[rows], apart, 1e-5),
            "a row's output changes with the other rows, or their order",
        )


def _inputs_are_unchanged(trial: Trial) -> None:
    trial.given.clear()
    trial.output()
    require(all(_equal(*pair) for pair in trial.given), "it wrote to an array that it was given")


def _one_row(trial: Trial) -> None:
    fitted, new = trial.fit(patients(0)), patients(1)
    require(
        _equal(trial.apply(fitted, new)[:1], trial.apply(fitted, new.take(np.arange(1))), 1e-5),
        "one row alone gets another output",
    )


def _copes_with(shape: str, trial: Trial) -> None:
    takes = trial.component.accepts if trial.kind in _GIVEN_FEATURES else diabfw.ANY_INPUT
    if shape in diabfw.ANY_INPUT and shape not in takes:
        raise NotApplicableError("it does not accept them, so the runner gives it none")
    outputs = [each for each in trial.output(shape) if isinstance(each, np.ndarray)]
    keeps_gaps = shape == "missing" and "missing" in getattr(trial.component, "passes_on", ())
    require(not any(np.isinf(each).any() for each in outputs), "its output is infinite")
    require(keeps_gaps or not any(np.isnan(each).any() for each in outputs), "its output has NaN")


def _risks_are_risks(trial: Trial) -> None:
    (risks,) = trial.output()
    require(risks.shape == (ROWS,), f"it gives the shape {risks.shape} for {ROWS} rows")
    require(
        ((risks >= 0) & (risks <= 1)).all(),
        f"it gives values from {risks.min():g} to {risks.max():g}",
    )


def _saving_changes_nothing(trial: Trial) -> None:
    fitted, new = trial.fit(patients(0)), patients(1)
    require(
        _equal(trial.apply(fitted, new), trial.apply(trial.restored(fitted), new)),
        "it gives other outputs once restored",
    )


def _to_weigh(trial: Trial) -> Sample:
    if not trial.component.takes("weights"):
        raise NotApplicableError("it does not accept weights, so the runner gives it none")
    return patients(0)


def _counted(rows: Sample, by_weight: Ints, by_repeating: Ints) -> Sample:
    return attrs.evolve(rows, weight=1.0 * by_weight).take(np.repeat(np.arange(ROWS), by_repeating))


def _twice_the_weight(trial: Trial) -> None:
    """Some cases are weighted and some non-cases repeated, and then the other way about.

    Both tables have as many rows, so that a network takes as many steps on each.
    """
    rows, (cases, others) = _to_weigh(trial), np.ones((2, ROWS), dtype=int)
    order = np.argsort(rows.features["bmi"])
    cases[order[rows.outcome[order] == 1][-len(_COUNTS) :]] = _COUNTS
    others[order[rows.outcome[order] == 0][: len(_COUNTS)]] = _COUNTS
    tables = [_counted(rows, cases, others), _counted(rows, others, cases)]
    tables += [attrs.evolve(each, weight=None) for each in tables]
    outputs = [np.array([trial.learned(each, seed) for seed in range(_SEEDS)]) for each in tables]

    def gap(first: Floats, second: Floats) -> float:
        is_alike = first.shape == second.shape
        return float(np.abs((first - second).mean(axis=0)).mean()) if is_alike else np.inf

    # One that counts rows, as for a smallest leaf, need only come much nearer than without weights.
    chance = sum(float(each.std(axis=0).mean()) for each in outputs[:2])
    require(
        gap(*outputs[:2]) < max(1e-6, chance, gap(*outputs[2:]) / 2),
        f"a weight and repeated rows give outputs {gap(*outputs[:2]):.2g} apart; use the weights",
    )


def _scale_of_weights(trial: Trial) -> None:
    rows, weight = _to_weigh(trial), np.random.default_rng(0).lognormal(size=ROWS)
    small, large = (trial.learned(attrs.evolve(rows, weight=weight * by), 0) for by in (1e-3, 5e4))
    require(_equal(small, large, 1e-6), "its output changes when every weight is multiplied")


CHECKS: dict[str, tuple[tuple[str, ...], Callable[[Trial], None]]] = {
    "the same seed gives the same result": (tuple(diabfw.KINDS), _same_seed),
    "a row's output does not depend on the other rows": (_FITTED, _rows_are_independent),
    "inputs are not changed": (_GIVEN_ARRAYS, _inputs_are_unchanged),
    "one row": (_FITTED, _one_row),
    **{
        label: ((*_GIVEN_FEATURES, "audit", "analysis"), functools.partial(_copes_with, shape))
        for label, shape in {
            "one column": "one column",
            "a constant column": "constant",
            "missing values": "missing",
            "categories": "categories",
        }.items()
    },
    "a weight of 2 equals the row given twice": (_GIVEN_WEIGHTS, _twice_the_weight),
    "the weights' scale changes nothing": (_GIVEN_WEIGHTS, _scale_of_weights),
    "risks lie in [0, 1]": (_SCORING, _risks_are_risks),
    "saving and loading change nothing": (_FITTED, _saving_changes_nothing),
}
