"""A table with nothing to find, to show what a protocol finds in it anyway."""

from typing import ClassVar

import attrs
import numpy as np

from diabfw import Cohort, DataRequest, Dataset, Features, option
from diabfw_datasets.public import Card


@attrs.frozen
class Noise(Dataset):
    """Random numbers, and an outcome that has nothing to do with them."""

    rows: int = option("How many.", 2000, at_least=10, at_most=1_000_000)
    columns: int = option("How many predictors.", 8, at_least=1, at_most=200)
    cases: float = option("Their share of the rows.", 0.1, above=0, below=1)

    card: ClassVar = Card(
        source="Drawn afresh for each seed",
        licence="None is needed",
        citation="None",
        faults=("Any AUC but 0.5 is chance or a leak.",),
    )

    def load(self, request: DataRequest) -> Cohort:
        random = np.random.default_rng(request.seed)
        values = random.normal(size=(self.rows, self.columns))
        outcome = random.permutation(self.rows) < round(self.cases * self.rows)
        return Cohort(predictors=Features.numbered(values, "x"), outcome=outcome.astype(int))

    def describe(self) -> str:
        return f"The table was {self.rows:,} rows of random numbers."
