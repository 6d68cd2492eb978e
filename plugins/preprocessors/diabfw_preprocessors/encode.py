"""Categories as columns of 0 and 1."""

from typing import ClassVar

import attrs
import numpy as np

from diabfw import (
    ANY_INPUT,
    ANY_ROWS,
    Column,
    Context,
    Features,
    Preprocessor,
    Sample,
    Transformer,
    option,
)
from diabfw_kit.equations.writing import Written, is_one_of, or_else
from diabfw_kit.gaps import telling_gaps_in, with_drawn_answers
from diabfw_kit.weighted import present


@attrs.frozen
class Output:
    """One column of the result: a copy of an input, or whether it holds one of `codes`."""

    column: Column
    position: int
    codes: tuple[int, ...] | None = None
    keeps_gaps: bool = False


@attrs.frozen(eq=False)
class Encoding(Transformer):
    outputs: tuple[Output, ...]
    fills: tuple[tuple[int, float], ...] = ()
    """The position and the usual answer of each input whose blanks mark the outcome."""

    def transform(self, features: Features) -> Features:
        fills = dict(self.fills)
        if not fills and all(output.codes is None for output in self.outputs):
            return features
        values = np.empty((len(features), len(self.outputs)), order="F")
        for encoded, output in zip(values.T, self.outputs, strict=True):
            given = features.values[:, output.position]
            if output.position in fills:
                given = np.nan_to_num(given, nan=fills[output.position])
            encoded[:] = given if output.codes is None else np.isin(given, output.codes)
            if output.keeps_gaps:
                encoded[np.isnan(given)] = np.nan
        return Features(values, tuple(output.column for output in self.outputs))

    def transform_training(self, features: Features) -> Features:
        return self.transform(with_drawn_answers(features, dict(self.fills)))

    def written(self, given: Written) -> Written:
        fills, found = dict(self.fills), []
        for output in self.outputs:
            (column, text), fill = given[output.position], fills.get(output.position)
            if output.codes is not None:
                text = f"({is_one_of(text, [column.levels[code] for code in output.codes])})"
                fill = (None if output.keeps_gaps else 0) if fill is None else fill in output.codes
            found.append((output.column, text if fill is None else or_else(text, fill)))
        return found


@attrs.frozen
class Encode(Preprocessor):
    """An indicator for each level that the training rows have; just one where they have two.

    With several indicators, a missing or unseen level sets none of them. In any column, blanks that
    mark the outcome get a random real answer in training, and the usual one afterwards.
    """

    max_levels: int = option("Rarer levels than this many share one indicator.", 30, at_least=2)

    accepts: ClassVar = ANY_INPUT | ANY_ROWS
    passes_on: ClassVar = ANY_INPUT - {"categories"}

    def fit(self, train: Sample, context: Context) -> Encoding:
        outputs = []
        for position, column in enumerate(train.features.columns):
            if column.kind != "category":
                outputs.append(Output(column, position))
                continue
            given = train.features.values[:, position]
            known, weight = present(given, train.weight)
            counts = np.bincount(known.astype(int), weight, 1)
            seen = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
            kept = sorted(seen[: self.max_levels])
            levels: dict[str, tuple[int, ...]] = {column.levels[code]: (code,) for code in kept}
            if rare := seen[self.max_levels :]:
                levels["(other)"] = tuple(sorted(rare))
            alone = len(levels) <= 2
            for level, codes in list(levels.items())[-1 if alone else 0 :] or [("(none)", ())]:
                made = Column(
                    f"{column.name}={level}",
                    "binary",
                    source=column.source,
                    block=column.block,
                    indicators=len(levels) * (not alone),
                )
                outputs.append(Output(made, position, codes, keeps_gaps=alone))
        return Encoding(tuple(outputs), tuple(telling_gaps_in(train).items()))

    def describe(self) -> str:
        return (
            f"Any categories were coded as indicators, with all but the {self.max_levels} "
            "commonest levels pooled. Where one had several indicators, a gap set none of them."
        )
