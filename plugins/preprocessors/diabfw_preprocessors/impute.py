"""Fills missing values."""

from typing import ClassVar, Literal

import attrs
import numpy as np

from diabfw import (
    ANY_INPUT,
    ANY_ROWS,
    Column,
    Context,
    Features,
    Floats,
    Preprocessor,
    Sample,
    State,
    Transformer,
    option,
    to_state,
)
from diabfw_kit.equations.writing import Written, or_else
from diabfw_kit.gaps import telling_gaps_in, with_drawn_answers
from diabfw_kit.imputation.new_rows import Equation, equations_of, filled
from diabfw_kit.imputation.training import completed
from diabfw_kit.imputation.variables import Variable, variables_of
from diabfw_kit.weighted import commonest, median, present

_DRAWS = _SWEEPS = 10


def _flag(column: Column) -> Column:
    return Column(f"{column.name} is missing", "binary")


def _with_flags(given: Features, values: Floats, flagged: tuple[int, ...]) -> Features:
    if not flagged:
        return Features(values, given.columns)
    flags = tuple(_flag(given.columns[each]) for each in flagged)
    return Features(np.hstack([values, np.isnan(given.values[:, flagged])]), given.columns + flags)


@attrs.frozen(eq=False)
class Fills(Transformer):
    values: Floats
    flagged: tuple[int, ...]
    telling: tuple[int, ...] = ()

    def transform(self, features: Features) -> Features:
        gaps = np.isnan(features.values)
        values = np.where(gaps, self.values, features.values) if gaps.any() else features.values
        return _with_flags(features, values, self.flagged)

    def transform_training(self, features: Features) -> Features:
        return self.transform(with_drawn_answers(features, self.telling))

    def written(self, given: Written) -> Written | None:
        if any(column.kind == "category" for column, _ in given):
            return None  # An expression cannot give a level.
        filled = [(c, or_else(text, to)) for (c, text), to in zip(given, self.values, strict=True)]
        return filled + [(_flag(given[at][0]), f"missing({given[at][1]})") for at in self.flagged]


@attrs.frozen(eq=False)
class Draw(Transformer):
    """One of several imputations."""

    variables: tuple[Variable, ...]
    equations: tuple[Equation, ...]
    fixed: Fills
    """For the columns that have a fill of their own, or whose blanks mark the outcome."""
    flags: tuple[int, ...]
    sweeps: int
    seed: int
    training: list[Floats] = attrs.Factory(list)
    """The completed training rows, until they are asked for. They are never saved."""

    def transform(self, features: Features) -> Features:
        values = filled(self.variables, self.equations, self.fixed.transform(features).values)
        return _with_flags(features, values, self.flags)

    def transform_sample(self, train: Sample) -> Features:
        return _with_flags(
            train.features,
            self.training.pop() if self.training else self.complete(train),
            self.flags,
        )

    def complete(self, train: Sample) -> Floats:
        rows = attrs.evolve(train, features=self.fixed.transform_training(train.features))
        return completed(self.variables, rows, self.sweeps, self.seed)

    def state(self) -> State:
        return to_state(attrs.evolve(self, training=[]))


@attrs.frozen
class Impute(Preprocessor):
    """Fills gaps from the training rows. Yes/no and category columns get their commonest value.

    A column with no value in the training rows is filled with 0. In training, blanks that mark the
    outcome get a random real answer.
    """

    strategy: Literal["median", "mean", "most_frequent", "zero", "multiple"] = option(
        "For numbers; `multiple` draws every kind of column from chained equations.", "median"
    )
    indicators: bool = option("Add a yes/no column for gaps that do not mark the outcome.", False)
    values: dict[str, float] = option("Fills of their own, for any columns of these names.", {})
    draws: int | None = option(
        "The imputations of `multiple`; by default 10.", None, at_least=2, at_most=200
    )
    sweeps: int | None = option(
        "Its rounds of the equations; by default 10.", None, at_least=1, at_most=1000
    )

    accepts: ClassVar = ANY_INPUT | ANY_ROWS
    passes_on: ClassVar = ANY_INPUT - {"missing"}

    def __attrs_post_init__(self) -> None:
        if (self.draws or self.sweeps) and self.strategy != "multiple":
            raise ValueError('draws and sweeps belong with strategy = "multiple"')

    @property
    def times_to_fit(self) -> int:
        return self.draws or _DRAWS if self.strategy == "multiple" else 1

    def fit(self, train: Sample, context: Context) -> Fills | Draw:
        plain = self._fills(train)
        if self.strategy != "multiple":
            return plain
        names, weight = enumerate(train.features.names), train.weight_or_ones
        is_fixed = [name in self.values or position in plain.telling for position, name in names]
        fixed = Fills(np.where(is_fixed, plain.values, np.nan), (), plain.telling)
        variables = variables_of(fixed.transform_training(train.features), weight)
        draw = Draw(variables, (), fixed, plain.flagged, self.sweeps or _SWEEPS, context.seed)
        complete = draw.complete(train)
        equations = equations_of(variables, complete, weight, context.draw, self.times_to_fit)
        return attrs.evolve(draw, equations=equations, training=[complete])

    def _fills(self, train: Sample) -> Fills:
        fills, flagged = np.zeros(len(train.features.columns)), []
        telling = telling_gaps_in(train)
        for position, column in enumerate(train.features.columns):
            known, weight = present(train.features.values[:, position], train.weight)
            if self.indicators and len(known) < len(train) and position not in telling:
                flagged.append(position)
            if column.name in self.values or not len(known):
                fills[position] = self.values.get(column.name, 0)
            elif column.kind != "number" or self.strategy == "most_frequent":
                fills[position] = commonest(known, weight)
            elif self.strategy == "mean":
                fills[position] = np.average(known, weights=weight)
            elif self.strategy != "zero":
                fills[position] = median(known, weight)
        return Fills(fills, tuple(flagged), tuple(telling))

    def describe(self) -> str:
        spelt = {"most_frequent": "commonest value", "zero": "number 0"}
        fill = spelt.get(self.strategy, self.strategy)
        fill += "".join(f" ({value:g} in {name})" for name, value in self.values.items())
        flags = (
            ", and gaps got an indicator unless they marked the outcome" if self.indicators else ""
        )
        if self.strategy == "multiple":
            own = "".join(
                f" Gaps in {name} were filled with {to:g}." for name, to in self.values.items()
            )
            return (
                f"Any gaps were imputed {self.times_to_fit} times by chained equations{flags}. "
                "Training "
                "rows were imputed with their outcomes and all other rows without, the model was "
                f"fitted to each imputation, and its scores were averaged.{own}"
            )
        return (
            f"Any missing numbers were filled with the {fill} and any other gaps that remained "
            f"with the commonest answer{flags}."
        )
