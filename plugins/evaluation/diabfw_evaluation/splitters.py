"""Ways to choose test rows."""

from collections.abc import Iterator

import attrs
import numpy as np

from diabfw import Bools, Cohort, Fault, InputError, Ints, Split, Splitter, deal, option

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


def _require_patients(cohort: Cohort, needed: int, key: str, problem: str) -> None:
    for label, noun in ((1, "cases"), (0, "non-cases")):
        rows = int(np.sum(cohort.outcome == label))
        distinct = len(np.unique(cohort.groups[cohort.outcome == label]))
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

    def split(self, cohort: Cohort, seed: int, *, literal: bool = False) -> Iterator[Split]:
        problem = f"fewer than the {self.folds} folds; use fewer folds, or more rows"
        _require_patients(cohort, self.folds, "folds", problem)
        for repeat, each in enumerate(self._seeds(seed)):
            parts = deal(self._strata(cohort), cohort.groups, [1] * self.folds, each)
            if literal:
                from sklearn import model_selection

                kind = model_selection.StratifiedKFold if self.stratify else model_selection.KFold
                folds = kind(self.folds, shuffle=True, random_state=each).split(
                    parts, cohort.outcome
                )
                for fold, (_, test) in enumerate(list(folds)):
                    parts[test] = fold
            yield from (_split(parts == fold, repeat, fold) for fold in range(self.folds))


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


@attrs.frozen
class ByColumn(Splitter):
    """A fold for each value of a column, such as a site, in sorted order. It is never a
    predictor."""

    column: str = option("The column that fixes the folds.")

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
        for position, value in enumerate(distinct):
            yield _split(values == value, fold=int(value) if numbered else position)


def _complete(cohort: Cohort, column: str) -> np.ndarray:
    values = cohort.aside[column]
    if gaps := int(np.isnan(values).sum()):
        fix = f'fill them in, or add include.known = "not missing(`{column}`)" under [data]'
        raise InputError(Fault("column", f"{column!r} is empty in {gaps:,} rows; {fix}"))
    return values
