"""Ways to choose test rows."""

import itertools
import re
from collections.abc import Iterator
from datetime import date
from typing import ClassVar

import attrs
import numpy as np

from diabfw import Bools, Cohort, Column, Fault, InputError, Ints, Split, Splitter, deal, option
from diabfw_kit.rows import count_distinct

MOST_FOLDS = 1000


def _split(is_test: Bools, repeat: int = 0, fold: int = 0) -> Split:
    return Split(np.flatnonzero(~is_test), np.flatnonzero(is_test), repeat, fold)


@attrs.frozen(slots=False)
class _Random(Splitter):
    repeats: int = option("How often to split afresh.", 1, at_least=1, at_most=1000)
    stratify: bool = option("Give each part the same share of cases.", True)

    def _strata(self, cohort: Cohort) -> Ints:
        return cohort.outcome if self.stratify else np.zeros_like(cohort.outcome)

    def _seeds(self, seed: int) -> list[int]:
        return [(seed + repeat) % 2**32 for repeat in range(self.repeats)]

    def _manner(self) -> str:
        repeated = f", {self.repeats} times over" if self.repeats > 1 else ""
        return f"at random{', stratified by outcome' if self.stratify else ''}{repeated}"


def _require_patients(cohort: Cohort, needed: int, key: str, problem: str) -> None:
    for label, noun in ((1, "cases"), (0, "non-cases")):
        rows = int(np.sum(cohort.outcome == label))
        distinct = count_distinct(cohort.groups[cohort.outcome == label])
        if distinct < needed:
            apart = (
                f" ({rows} rows, but repeats and shared groups stay together)"
                if rows > distinct
                else ""
            )
            raise InputError(Fault(key, f"the table has {distinct} {noun}{apart}, {problem}"))


@attrs.frozen
class KFold(_Random):
    """Cross-validation. Rows that share a group stay in one fold."""

    folds: int = option("The number of folds.", 10, at_least=2, at_most=MOST_FOLDS)
    shuffle: bool = option("Without it, folds are runs of rows, as in scikit-learn.", True)

    def split(self, cohort: Cohort, seed: int, *, literal: bool = False) -> Iterator[Split]:
        problem = f"fewer than the {self.folds} folds; use fewer folds, or more rows"
        _require_patients(cohort, self.folds, "folds", problem)
        for repeat, each in enumerate(self._seeds(seed)):
            parts = deal(self._strata(cohort), cohort.groups, [1] * self.folds, each)
            if literal or not self.shuffle:
                from sklearn import model_selection

                kind = model_selection.StratifiedKFold if self.stratify else model_selection.KFold
                splitter = kind(
                    self.folds, shuffle=self.shuffle, random_state=each if self.shuffle else None
                )
                folds = splitter.split(parts, cohort.outcome)
                for fold, (_, test) in enumerate(list(folds)):
                    parts[test] = fold
            yield from (_split(parts == fold, repeat, fold) for fold in range(self.folds))

    def describe(self) -> str:
        manner = self._manner() if self.shuffle else self._manner().replace("at random", "in order")
        return f"Rows were dealt into {self.folds} folds for cross-validation, {manner}."


@attrs.frozen
class Holdout(_Random):
    """One random split. Rows that share a group stay on one side."""

    test_size: float = option("The share of rows to test on.", 0.2, above=0, below=1)

    def split(self, cohort: Cohort, seed: int, *, literal: bool = False) -> Iterator[Split]:
        _require_patients(cohort, 2, "", "too few to both train and test on")
        rows, shares = np.arange(len(cohort)), [1 - self.test_size, self.test_size]
        for repeat, each in enumerate(self._seeds(seed)):
            if literal:
                from sklearn.model_selection import train_test_split

                strata = cohort.outcome if self.stratify else None
                _, test = train_test_split(
                    rows, test_size=self.test_size, random_state=each, stratify=strata
                )
                yield _split(np.isin(rows, test), repeat)
            else:
                yield _split(deal(self._strata(cohort), cohort.groups, shares, each) == 1, repeat)

    def describe(self) -> str:
        return f"About {100 * self.test_size:g}% of the rows were held out, {self._manner()}."


@attrs.frozen
class ByColumn(Splitter):
    """A fold for each value of a column, such as a site, in sorted order. It is never a
    predictor."""

    column: str = option("The column that fixes the folds.")

    sites: bool | None = option(
        'Whether its values are sites, and stand for new ones; so unless its header says "fold".',
        None,
    )

    example: ClassVar = {"column": "site"}

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def split(self, cohort: Cohort, seed: int, *, literal: bool = False) -> Iterator[Split]:
        values = _complete(cohort, self.column)
        distinct = np.unique(values)
        if not 2 <= len(distinct) <= MOST_FOLDS:
            problem = f"has {len(distinct):,} different values; folds need from 2 to {MOST_FOLDS:,}"
            raise InputError(Fault("column", f"{self.column!r} {problem}"))
        numbered = cohort.aside.column(self.column).kind != "category" and not (distinct % 1).any()
        numbered = numbered and distinct[0] >= 0 and distinct[-1] < 2**31
        are_sites = "fold" not in self.column.casefold() if self.sites is None else self.sites
        for position, value in enumerate(distinct):
            split = _split(values == value, fold=int(value) if numbered else position)
            yield attrs.evolve(split, site=_site(cohort, self.column, value) * are_sites)

    def describe(self) -> str:
        return f"Each value of {self.column} was held out in turn."


@attrs.frozen
class Temporal(Splitter):
    """Trains on earlier rows and tests on later ones. The column is never a predictor."""

    column: str = option("The date, or a number such as the year.")
    cutoff: str | float | None = option(
        'The first date to test on, as "2020-01-31" or a number.', None
    )
    test_size: float = option(
        "Without a cutoff, the share of rows to test on.", 0.25, above=0, below=1
    )
    folds: int = option(
        "Periods to test on, each after training on all before it.",
        1,
        at_least=1,
        at_most=MOST_FOLDS,
    )

    example: ClassVar = {"column": "year"}

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def split(self, cohort: Cohort, seed: int, *, literal: bool = False) -> Iterator[Split]:
        times, column = _complete(cohort, self.column), cohort.aside.column(self.column)
        # Labels such as 2009_10 sort in time; month names do not.
        if words := [
            level
            for level in column.levels
            if not re.fullmatch(r"(19|20)\d\d(\D+(\d\d|\d{4})|\W?Q\d)?", level)
        ]:
            raise InputError(
                Fault(
                    "column", f"{self.column!r} holds {words[0]!r}, which is not a date or a number"
                )
            )
        start = (
            _nearest_cut(times, 1 - self.test_size) if self.cutoff is None else self._start(column)
        )
        later = times[times >= start]
        if not 0 < len(later) < len(times):
            side = "after" if len(later) else "before"
            raise InputError(Fault("cutoff", f"every row of {self.column!r} falls {side} the cut"))
        edges = [
            start,
            *(_nearest_cut(later, n / self.folds) for n in range(1, self.folds)),
            np.inf,
        ]
        for fold, (first, end) in enumerate(itertools.pairwise(edges)):
            yield Split(
                np.flatnonzero(times < first),
                np.flatnonzero((times >= first) & (times < end)),
                fold=fold,
                period=f"{self.column} from {column.show(first)} "
                + (f"to before {column.show(end)}" if end < np.inf else "on"),
            )

    def _start(self, column: Column) -> float:
        try:
            if column.unit == "date":
                return float((date.fromisoformat(str(self.cutoff)) - date(1970, 1, 1)).days)
            return float(
                column.levels.index(str(self.cutoff)) if column.levels else str(self.cutoff)
            )
        except ValueError:
            expected = (
                'a date such as "2020-01-31"'
                if column.unit == "date"
                else f"a value of {self.column!r}"
            )
            raise InputError(Fault("cutoff", f"expected {expected}, not {self.cutoff!r}")) from None

    def describe(self) -> str:
        latest = f"about the latest {100 * self.test_size:g}% of the rows by {self.column}"
        tested = latest if self.cutoff is None else f"rows with {self.column} from {self.cutoff} on"
        periods = f", in {self.folds} successive periods" if self.folds > 1 else ""
        return f"Models were trained on earlier rows and tested on {tested}{periods}."


def _site(cohort: Cohort, name: str, value: float) -> str:
    column = cohort.aside.column(name)
    return column.show(value) if column.levels or column.unit == "date" else f"{name} {value:.15g}"


def _nearest_cut(times: np.ndarray, share: float) -> float:
    """The time before which the share of rows is nearest to `share`. A day is never divided."""
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) < 2:
        return float(distinct[0])
    return float(distinct[1:][np.abs(counts.cumsum()[:-1] - share * len(times)).argmin()])


def _complete(cohort: Cohort, column: str) -> np.ndarray:
    values = cohort.aside[column]
    if gaps := int(np.isnan(values).sum()):
        fix = f'fill them in, or add include.known = "not missing(`{column}`)" under [data]'
        raise InputError(Fault("column", f"{column!r} is empty in {gaps:,} rows; {fix}"))
    return values
