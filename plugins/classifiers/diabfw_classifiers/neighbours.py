"""Nearest neighbours."""

import functools
from collections.abc import Iterator
from typing import Any, ClassVar, Literal

import attrs

from diabfw import Classifier, Context, Features, Floats, Ints, Sample, Scorer, option
from diabfw_kit.wording import settings_of


@attrs.frozen(eq=False)
class Neighbourhood(Scorer):
    rows: Floats
    outcome: Ints
    neighbours: int
    weights: str

    holds_rows: ClassVar[bool] = True

    @functools.cached_property
    def _index(self) -> Any:
        from sklearn.neighbors import KNeighborsClassifier

        return KNeighborsClassifier(self.neighbours, weights=self.weights).fit(
            self.rows, self.outcome
        )

    def score(self, features: Features) -> Floats:
        shares: Floats = self._index.predict_proba(features.values)[:, 1]
        return shares


@attrs.frozen
class NearestNeighbours(Classifier):
    """The share of cases among the nearest training rows, by Euclidean distance."""

    n_neighbors: int = option("How many neighbours.", 5, at_least=1)
    weights: Literal["uniform", "distance"] = option("Whether nearer ones count more.", "uniform")

    imports: ClassVar[tuple[str, ...]] = ("sklearn.neighbors", "scipy")

    def objections(self, outcome: Ints) -> Iterator[str]:
        if self.n_neighbors > len(outcome):
            yield f"n_neighbors is {self.n_neighbors}, but a fold trains on {len(outcome)} rows"

    def fit(self, train: Sample, context: Context) -> Neighbourhood:
        return Neighbourhood(train.features.values, train.outcome, self.n_neighbors, self.weights)

    def describe(self) -> str:
        return f"A nearest-neighbour classifier was fitted {settings_of(self)}."
