"""Fills missing values."""

from typing import ClassVar, Literal

import attrs
import numpy as np

from diabfw import (
    ANY_INPUT,
    Column,
    Context,
    Features,
    Floats,
    Preprocessor,
    Sample,
    Transformer,
    option,
)
from diabfw_kit.gaps import telling_gaps, with_drawn_answers


@attrs.frozen(eq=False)
class Fills(Transformer):
    values: Floats
    flagged: tuple[int, ...]
    telling: tuple[int, ...] = ()

    def transform(self, features: Features) -> Features:
        gaps = np.isnan(features.values)
        filled = np.where(gaps, self.values, features.values) if gaps.any() else features.values
        if not self.flagged:
            return Features(filled, features.columns)
        names = [f"{features.columns[position].name} is missing" for position in self.flagged]
        flags = tuple(Column(name, "binary") for name in names)
        return Features(np.hstack([filled, gaps[:, self.flagged]]), features.columns + flags)

    def transform_training(self, features: Features) -> Features:
        return self.transform(with_drawn_answers(features, self.telling))


@attrs.frozen
class Impute(Preprocessor):
    """Fills gaps from the training rows. Yes/no and category columns get their commonest value.

    A column with no value in the training rows is filled with 0. In training, blanks that mark the
    outcome get a random real answer.
    """

    strategy: Literal["median", "mean", "most_frequent", "zero"] = option("For numbers.", "median")
    indicators: bool = option("Add a yes/no column for gaps that do not mark the outcome.", False)
    values: dict[str, float] = option("Fills of their own, for any columns of these names.", {})

    accepts: ClassVar = ANY_INPUT
    passes_on: ClassVar = ANY_INPUT - {"missing"}

    def fit(self, train: Sample, context: Context) -> Fills:
        fills, flagged = np.zeros(len(train.features.columns)), []
        telling = telling_gaps(train.features, train.outcome)
        for position, column in enumerate(train.features.columns):
            given = np.ascontiguousarray(train.features.values[:, position])
            present = given[~np.isnan(given)]
            if self.indicators and len(present) < len(given) and position not in telling:
                flagged.append(position)
            if column.name in self.values or not len(present):
                fills[position] = self.values.get(column.name, 0)
            elif column.kind != "number" or self.strategy == "most_frequent":
                distinct, counts = np.unique(present, return_counts=True)
                fills[position] = distinct[counts.argmax()]
            elif self.strategy != "zero":
                fills[position] = present.mean() if self.strategy == "mean" else np.median(present)
        return Fills(fills, tuple(flagged), tuple(telling))

    def describe(self) -> str:
        spelt = {"most_frequent": "commonest value", "zero": "number 0"}
        fill = spelt.get(self.strategy, self.strategy)
        fill += "".join(f" ({value:g} in {name})" for name, value in self.values.items())
        flags = (
            ", and gaps got an indicator unless they marked the outcome" if self.indicators else ""
        )
        return (
            f"Any missing numbers were filled with the {fill} and other gaps with the commonest "
            f"answer{flags}."
        )
