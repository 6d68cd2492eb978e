"""What may be said of one cohort."""

import functools
import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import attrs
import numpy as np

import diabfw
from diabfw import Cohort, Column, Finding, Floats, Ints, RunView
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.gate.cells import Cells, divided
from diabfw_kit.gate.counts import WITHHELD, without_counts
from diabfw_kit.gate.people import People
from diabfw_kit.gate.rules import QUOTED

if TYPE_CHECKING:
    import pandas as pd

MOST_ANSWERS = 50
_MOST_CODES = 9


def answers_of(column: Column, values: Floats) -> tuple[list[str], Ints] | None:
    """The labels of a category, a yes/no or a few codes, and each row's position among them."""
    gaps = np.isnan(values)
    if column.kind != "number":
        labels = list(column.levels or ("no", "yes"))
        return labels, np.where(gaps, len(labels), values).astype(np.int64)
    known = values[~gaps]
    if len(np.unique(known[:1000])) > _MOST_CODES or column.unit or (known % 1).any():
        return None
    if len(distinct := np.unique(known)) > _MOST_CODES:
        return None
    return list(map(column.show, distinct.tolist())), np.searchsorted(distinct, values)


class Gate(diabfw.Gate):
    def __init__(self, cohort: Cohort) -> None:
        self._cohort = cohort

    @functools.cached_property
    def people(self) -> People:
        return People(self._cohort.groups, self._cohort.outcome)

    @functools.cached_property
    def classes(self) -> Ints:
        """0 for a non-case and 1 for a case; 2 for the censored, if they are enough to show."""
        outcome, followed = self._cohort.outcome, self._cohort.follow_up
        if followed is None or not self.people.are_enough(~followed.is_known):
            return outcome
        return np.where(followed.is_known, outcome, 2)

    def cells(
        self, labels: Sequence[str], codes: Ints, most: int = MOST_ANSWERS, spare: int | None = None
    ) -> Cells:
        return divided(labels, codes, self.classes, self.people, most, spare)

    def cells_of(self, column: Column, values: Floats) -> Cells:
        """A variable's answers. A measurement has one cell for its values, and one for its gaps."""
        if answers := answers_of(column, values):
            return self.cells(*answers, spare=0 if column.kind == "binary" else None)
        return attrs.evolve(self.cells([""], 1 * np.isnan(values), spare=0), are_answers=False)

    def may_describe(self, column: Column, values: Floats) -> bool:
        """Not where only a few patients differ from the rest, since all of it is about them."""
        if column.kind == "number":
            return self.people.vary_in(values)
        known = values[~np.isnan(values)].astype(int)
        usual = np.bincount(known, minlength=1).argmax()
        return self.people.are_enough(~np.isnan(values) & (values != usual))

    @functools.cached_property
    def withheld(self) -> frozenset[str]:
        """The predictors that may not be described."""
        features = self._cohort.predictors
        return frozenset(
            column.name
            for column, values in zip(features.columns, features.values.T, strict=True)
            if not self.may_describe(column, np.ascontiguousarray(values))
        )

    @functools.cached_property
    def _levels(self) -> list[tuple[set[str], set[str]]]:
        """Each category's levels, and the rare among them that no other has for a common one."""
        cohort, found = self._cohort, []
        common = set(cohort.predictors.names)
        for features in filter(None, [cohort.predictors, cohort.aside, cohort.ingredients]):
            for column, values in zip(features.columns, features.values.T, strict=True):
                if column.levels:
                    codes = np.nan_to_num(values, nan=len(column.levels)).astype(np.int64)
                    counts = self.people.counts(codes, len(column.levels) + 1)
                    named = zip(column.levels, counts, strict=False)
                    common.update(level for level, count in named if count >= SMALLEST_CELL)
                    found.append(set(column.levels))
        return [(levels, levels - common) for levels in found if levels - common]

    @functools.cached_property
    def _secrets(self) -> set[str]:
        named = {
            part
            for rule in self._cohort.private
            for parts in re.findall(rf"{QUOTED}|(\d{{3,}})", rule)
            for part in parts
        }
        return named.union(*(rare for _, rare in self._levels)) - {""}

    def text(self, text: str) -> str:
        for rule in self._cohort.private:
            for written in (rule, json.dumps(rule, ensure_ascii=False)[1:-1]):
                text = text.replace(written, WITHHELD)
        if text in self._secrets:
            return WITHHELD
        for secret in [each for each in self._secrets if each in text]:
            for written in (repr(secret), f'"{secret}"', f"={secret}'"):
                text = text.replace(written, written.replace(secret, WITHHELD))
        return text

    def finding(self, finding: Finding) -> Finding:
        """Its counts go where the tables withhold some of its variable's."""
        features, name = self._cohort.predictors, finding.column
        message, bare = finding.message, without_counts(finding.message)
        if bare != message and name in self.withheld:
            kept = "The recipe keeps" if finding.allowed else "This concerns"
            message = f"{kept} {name!r}. The evidence is about few patients; see `diabfw check`."
        elif bare != message and name in features.names:
            cells = self.cells_of(features.column(name), features[name]).cells
            message = bare if any(c.is_hidden or not c.is_plain for c in cells) else message
        return super().finding(attrs.evolve(finding, message=message))

    def table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Without the rows for rare answers, in any column that lists a variable's answers."""
        for position in range(table.shape[1]) if self._levels else ():
            if (column := table.iloc[:, position]).dtype.kind == "O":
                held = {cell for cell in column if isinstance(cell, str)}
                for levels, rare in self._levels:
                    if len(held & levels) > 1:
                        table = table[~table.iloc[:, position].isin(rare)]
        return table


def gate_of(run: RunView) -> Gate:
    return run.gate if isinstance(run.gate, Gate) else Gate(run.as_read)
