"""The variables to impute, however their columns were encoded or scaled."""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from diabfw import Bools, Features, Floats
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.rows import row_hashes
from diabfw_kit.weighted import present, quantiles, variances

MOST_LEVELS = 10
"""Rarer levels foretell nothing, and are drawn by their frequency alone."""
_FARTHEST = 6.0


@attrs.frozen(eq=False)
class Variable:
    """A number, or a choice among `levels`. Its code is its standard score, or the level's rank."""

    positions: tuple[int, ...]
    levels: Floats
    """A row of the columns' values for each, the commonest first. A number has none."""
    shares: Floats
    centre: float = 0.0
    scale: float = 1.0
    lowest: float = 0.0
    highest: float = 0.0
    """With `lowest`, the codes between which all but a few of its values lie."""

    @property
    def width(self) -> int:
        """Of its terms."""
        return min(len(self.levels), MOST_LEVELS) - 1 if len(self.levels) else 1

    def codes(self, values: Floats) -> Floats:
        """NaN for a gap, and -1 for a level that it does not know."""
        own = np.asarray(values[:, self.positions], dtype=float)
        if not len(self.levels):
            return np.asarray((own[:, 0] - self.centre) / self.scale)
        known, given = np.split(row_hashes(np.vstack([self.levels, own])), [len(self.levels)])
        order = np.argsort(known)
        found = order[np.searchsorted(known, given, sorter=order) % len(known)]
        is_gap = np.isnan(own[:, 0]) | (len(self.positions) > 1)
        return np.where(known[found] == given, found, np.where(is_gap, np.nan, -1))

    def terms(self, codes: Floats) -> Floats:
        """What other variables' equations see of it. A gap gets the average."""
        if not len(self.levels):
            return np.nan_to_num(codes).clip(-_FARTHEST, _FARTHEST)[:, None]
        indicators = codes[:, None] == np.arange(1, self.width + 1)
        return np.where(np.isnan(codes)[:, None], self.shares[1 : self.width + 1], indicators)

    def cells(self, codes: Floats) -> Floats:
        if len(self.levels):
            return np.asarray(self.levels[codes.astype(int)])
        return (codes * self.scale + self.centre)[:, None]


def _columns_by_variable(features: Features) -> Iterator[tuple[int, ...]]:
    together: dict[object, list[int]] = {}
    for position, column in enumerate(features.columns):
        key = (column.block, column.source) if column.indicators else position
        together.setdefault(key, []).append(position)
    for positions in together.values():
        # Where a step has dropped some indicators, setting none of the rest is an answer.
        is_whole = len(positions) == features.columns[positions[0]].indicators
        yield from [tuple(positions)] if is_whole else ((each,) for each in positions)


def _number(position: int, values: Floats, weight: Floats) -> Variable:
    known, weights = present(values, weight)
    centre = float(np.average(known, weights=weights))
    scale = float(np.sqrt(variances(known, weights))) or 1.0
    tail = min(0.25, max(0.005, SMALLEST_CELL / len(known)))
    bounds = (quantiles(known, [tail, 1 - tail], None) - centre) / scale
    return Variable((position,), np.empty((0, 1)), np.empty(0), centre, scale, *bounds.tolist())


def _choice(positions: tuple[int, ...], values: Floats, weight: Floats) -> Variable:
    known = ~np.isnan(values[:, 0])
    if positions[1:] and (is_set := (values > values.min(axis=0)).any(axis=1)).any():
        known = is_set
    _, first, level = np.unique(row_hashes(values[known]), return_index=True, return_inverse=True)
    shares = np.bincount(level, weight[known]) / weight[known].sum()
    order = np.argsort(-shares, kind="stable")
    return Variable(positions, values[known][first[order]], shares[order])


def variables_of(features: Features, weight: Floats) -> tuple[Variable, ...]:
    """One that has no value in any row is always 0."""
    found = []
    for positions in _columns_by_variable(features):
        values = np.asarray(features.values[:, positions], dtype=float)
        if np.isnan(values).all():
            found.append(Variable(positions, np.zeros((1, len(positions))), np.ones(1)))
        elif features.columns[positions[0]].kind == "number":
            found.append(_number(positions[0], values[:, 0], weight))
        else:
            found.append(_choice(positions, values, weight))
    return tuple(found)


class Sheet:
    """Some rows' codes and terms, while their gaps are filled again and again."""

    def __init__(self, variables: Sequence[Variable], values: Floats, extra: Floats) -> None:
        """`extra` are further terms, which come first."""
        self.variables, self._values = variables, values
        self.codes = np.array([variable.codes(values) for variable in variables])
        self.gaps: Bools = np.isnan(self.codes)
        ends = np.cumsum([extra.shape[1], *(variable.width for variable in variables)]).tolist()
        self.places = list(map(slice, ends, ends[1:], strict=False))
        terms = map(Variable.terms, variables, self.codes, strict=False)
        self.terms = np.asfortranarray(np.hstack([extra, *terms]))

    def incomplete(self) -> list[int]:
        return [int(each) for each in np.flatnonzero(self.gaps.any(axis=1))]

    def fill(self, number: int, rows: Bools, codes: Floats) -> None:
        self.codes[number, rows] = codes
        self.terms[rows, self.places[number]] = self.variables[number].terms(codes)

    def values(self) -> Floats:
        values = np.array(self._values, dtype=float)
        for number in self.incomplete():
            variable, rows = self.variables[number], np.flatnonzero(self.gaps[number])
            values[rows[:, None], variable.positions] = variable.cells(self.codes[number, rows])
        return values
