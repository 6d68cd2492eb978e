"""Steps that let a linear model follow curves."""

import functools
from statistics import NormalDist
from typing import ClassVar

import attrs
import numpy as np

from diabfw import (
    ANY_ROWS,
    Column,
    Context,
    Features,
    Floats,
    Preprocessor,
    Sample,
    Transformer,
    option,
)
from diabfw_kit.weighted import column_quantiles, of_rows, variances

_SHARES = (np.arange(100) + 0.5) / 100
_SCORES = np.array([NormalDist().inv_cdf(n / 200) for n in range(1, 200)])
_MOST_ROWS = 50_000
_FARTHEST = 4.0
# With these two, a yes/no column and a number's two straight terms each vary by about 1.
_YES = 2.0
_HALF = 0.7
_BEND = 0.8


@attrs.frozen(eq=False)
class Scores:
    """One number's way to normal scores, and to standard ones."""

    position: int
    values: Floats
    scores: Floats
    mean: float
    sd: float


def _normal_scores(train: Sample) -> tuple[Scores, ...]:
    some = slice(None, None, 1 + len(train) // _MOST_ROWS)
    numbers = [n for n, column in enumerate(train.features.columns) if column.kind == "number"]
    sample = np.asfortranarray(train.features.values[some][:, numbers], dtype=float)
    weight = of_rows(train.weight, some)
    means, sds = np.average(sample, 0, weight), np.sqrt(variances(sample, weight))
    found = []
    for position, points, mean, sd in zip(
        numbers, column_quantiles(sample, _SHARES, weight), means, sds, strict=True
    ):
        # Tied quantiles share the score of their middle.
        first = np.flatnonzero(np.diff(points, prepend=-np.inf))
        scores = _SCORES[first + np.append(first[1:], len(points)) - 1]
        found.append(Scores(position, points[first], scores, float(mean), float(sd) or 1.0))
    return tuple(found)


@attrs.frozen(eq=False)
class Curved(Transformer):
    numbers: tuple[Scores, ...]
    knots: tuple[float, ...] | None
    """None where each number is only replaced by its normal score."""

    def transform(self, features: Features) -> Features:
        """It works on columns as rows, and on all of them at once, since tables may be wide."""
        at, width = [each.position for each in self.numbers], len(features.columns)
        extra = 0 if self.knots is None else 1 + len(self.knots)
        values = np.empty((width + extra * len(at), len(features)), np.float32)
        given = np.ascontiguousarray(features.values.T)
        np.multiply(given, _YES, out=values[:width], casting="same_kind")
        for each in self.numbers:
            values[each.position] = np.interp(given[each.position], each.values, each.scores)
        if self.knots is None:
            return Features(values.T, features.columns)
        normal, terms = values[at], values[width:].reshape(len(at), extra, len(features))
        values[at] = _HALF * normal
        moments = np.reshape([(each.mean, each.sd) for each in self.numbers], (-1, 2))
        standard = (given[at] - moments[:, :1]) / moments[:, 1:]
        terms[:, 0] = _HALF * standard.clip(-_FARTHEST, _FARTHEST)
        for number, knot in enumerate(self.knots, 1):
            terms[:, number] = _BEND * np.maximum(normal - knot, 0)
        added = _terms(tuple(features.columns[position] for position in at), len(self.knots))
        return Features(values.T, features.columns + added)


@functools.lru_cache(8)
def _terms(numbers: tuple[Column, ...], knots: int) -> tuple[Column, ...]:
    labels = ["standard", *(f"bend {n + 1}" for n in range(knots))]
    return tuple(
        Column(f"{column.name} ({label})", source=column.source, block=column.block)
        for column in numbers
        for label in labels
    )


@attrs.frozen
class NormalScores(Preprocessor):
    """Replaces each number by the normal score of its rank, so that skew and outliers do no
    harm."""

    accepts: ClassVar = ANY_ROWS

    def fit(self, train: Sample, context: Context) -> Curved:
        return Curved(_normal_scores(train), None)

    def describe(self) -> str:
        return "Numbers were replaced by the normal scores of their ranks."


@attrs.frozen
class Splines(Preprocessor):
    """Expands each number into its standard score and a linear spline of its normal score.

    Logistic regression on these, with a ridge penalty, is an additive model. Do not scale first.
    """

    knots: int = option("Bends in each spline.", 3, at_least=0, at_most=20)

    accepts: ClassVar = ANY_ROWS

    def fit(self, train: Sample, context: Context) -> Curved:
        shares = np.arange(1, self.knots + 1) / (self.knots + 1)
        return Curved(_normal_scores(train), tuple(map(NormalDist().inv_cdf, shares.tolist())))

    def describe(self) -> str:
        return (
            "Each number was expanded into its standard score and a linear spline of its normal "
            f"score, with {self.knots} knots."
        )


@attrs.frozen(eq=False)
class Waves(Transformer):
    frequencies: Floats
    amplitude: float

    def transform(self, features: Features) -> Features:
        phases = (features.values @ self.frequencies).astype(np.float32)
        waves = Features.numbered(
            self.amplitude * np.hstack([np.cos(phases), np.sin(phases)]), "wave"
        )
        return Features(
            np.hstack([features.values, waves.values]), features.columns + waves.columns
        )


@attrs.frozen
class Fourier(Preprocessor):
    """Adds random Fourier features (Rahimi and Recht 2007), for smooth interactions at linear
    cost."""

    frequencies: int = option("Each gives a sine and a cosine.", 64, at_least=1, at_most=2000)

    accepts: ClassVar = ANY_ROWS

    def fit(self, train: Sample, context: Context) -> Waves:
        spread = float(np.sqrt(variances(train.features.values, train.weight).sum())) or 1.0
        shape = len(train.features.columns), self.frequencies
        return Waves(
            np.random.default_rng(context.seed).normal(size=shape) / spread,
            3.5 / self.frequencies**0.5,
        )

    def describe(self) -> str:
        return f"Random Fourier features were added, at {self.frequencies} frequencies."
