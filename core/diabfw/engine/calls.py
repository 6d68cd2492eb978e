"""Runs one step on some training rows."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from diabfw.contracts.arrays import Bools, Ints
from diabfw.contracts.context import Context
from diabfw.contracts.counts import ClassCounts, Counts
from diabfw.contracts.data import SYNTHETIC, Features, Sample, only_variables
from diabfw.contracts.errors import InputError
from diabfw.contracts.stages import Transformer
from diabfw.engine.fitted import FittedFeatures, FittedStep, join
from diabfw.engine.guards import blaming, checked_features, checked_fit
from diabfw.engine.once import Once
from diabfw.engine.weighing import counted, trainable
from diabfw.recipe.graph import Use

Rows = Callable[[], Sample]


def resample(use: Use, train: Sample, context: Context) -> tuple[Sample, Ints]:
    """The resampled rows, and where each came from."""
    with blaming(use):
        given = trainable(use, train)
        made = use.component.resample(given, context)
        checked_features(made.features, len(made.outcome))
        if len(np.unique(made.outcome)) < 2:
            raise InputError(f"leaves {len(made.outcome)} training rows, without both classes")
        origins = np.flatnonzero(counted(use, train))[made.origins]
        return made.as_sample(given), np.where(made.origins == SYNTHETIC, SYNTHETIC, origins)


def fit_component(use: Use, train: Sample, context: Context) -> Any:
    context.checkpoint()
    with blaming(use):
        return checked_fit(use, use.component.fit(trainable(use, train), context))


def narrowed(rows: Rows, variables: tuple[str, ...]) -> Sample:
    return attrs.evolve(rows(), features=only_variables(rows().features, variables))


def joined(inputs: list[tuple[FittedFeatures, Rows]]) -> Sample:
    samples = [rows() for _, rows in inputs]
    features = join([fitted.name for fitted, _ in inputs], [each.features for each in samples])
    return attrs.evolve(samples[0], features=features)


class Resampled:
    """A resampler's work, which is not done until something needs it."""

    def __init__(self, use: Use, rows: Rows, context: Context) -> None:
        self._use, self._before = use, rows
        self._made = Once(lambda: resample(use, rows(), context))

    def rows(self) -> Sample:
        return self._made()[0]

    def is_new(self) -> Bools:
        """Whether each row is made up, or is a second copy."""
        origins = self.origins()
        is_new = np.ones(len(origins), dtype=bool)
        is_new[np.unique(origins, return_index=True)[1]] = False
        return np.asarray(is_new | (origins == SYNTHETIC))

    def origins(self) -> Ints:
        return self._made()[1]

    def counts(self) -> ClassCounts:
        given, made = (
            self._before().outcome[counted(self._use, self._before())],
            self.rows().outcome,
        )
        after = Counts(len(made), int(made.sum()), int(self.is_new().sum()))
        return ClassCounts(self._use.path, Counts(len(given), int(given.sum())), after)


def transformed(step: FittedStep, rows: Rows) -> Sample:
    sample = rows()
    return attrs.evolve(sample, features=step.transform_training(sample))


def refit(use: Use, context: Context, features: Features, outcome: Ints) -> Transformer:
    fitted: Transformer = fit_component(
        use, Sample(features, outcome, np.arange(len(outcome))), context
    )
    return fitted
