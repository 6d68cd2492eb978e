"""Finds predictors that give the outcome away together. docs/audit.md gives the tests."""

import itertools
import re
from collections.abc import Iterator

import attrs
import numpy as np

from diabfw import Audit, Bools, Cohort, Features, Finding, Floats
from diabfw_audits.giveaway import upper_bound
from diabfw_kit.frames import sample_by_class
from diabfw_kit.logistic import expit, fit_logistic
from diabfw_kit.rows import akin_pairs
from diabfw_kit.tables.words import tokens

_MOST_ROWS = 6000
_FEWEST_OF_A_CLASS = 25
_MOST_TOGETHER = 6
_NEARLY_PERFECT_AUC = 0.99
# The stems that the WHO gives glucose-lowering drugs, which most languages keep.
_DRUG = re.compile(
    r"formin|\bgl[iy][bcmpq]\w{4}|gl[iy](ptin|flo[zx]in|ta[zs]on|nid)|(glu|[ei]na|epa)tid"
    r"|^(on |taking )?insulin[ae]?( (use|prescri|dos|therap|treat)\w*)?$"
)


def _treatments(features: Features, is_case: Bools) -> Iterator[tuple[list[str], str]]:
    """Columns that are at their usual value in nearly all non-cases, and not in many cases."""
    marks, named, weaker = {}, {}, {}
    for column, values in zip(features.columns, features.values.T, strict=True):
        levels, counts = np.unique(values[~is_case], return_counts=True)
        if counts[~np.isnan(levels)].sum() - counts.max() > 0.2 * counts.sum():
            continue
        marked = ~np.isnan(values) & (values != levels[counts.argmax()])
        rate, stray_rate = marked[is_case].mean(), marked[~is_case].mean()
        ratio = rate / upper_bound(int(marked[~is_case].sum()), int(np.sum(~is_case)))
        if marked[is_case].sum() < 8:
            continue
        if rate >= max(0.1, 7 * stray_rate) and stray_rate <= 0.05 and ratio >= 4:
            marks[column.name] = marked
        elif ratio >= 4 and stray_rate <= 0.01:
            weaker[column.name] = marked
        texts = (" ".join(tokens(text)) for text in (column.name, *column.levels[:20]))
        if ratio >= 3 and stray_rate <= 0.2 and any(map(_DRUG.search, texts)):
            named[column.name] = marked
    if named or len(marks) >= 2:
        either = np.any(list((marks := marks | named | weaker).values()), axis=0)
        if not named and either[is_case].mean() < min(0.5, 10 * either[~is_case].mean()):
            return  # As a few rare risk factors may be.
        how = "as treatment for the disease or its consequences would"
        yield list(marks), f"{how}: {_shares(either, is_case, 'cases')} have one"


def _shares(rows: Bools, label: Bools, noun: str) -> str:
    return f"{rows[label].mean():.0%} of the {noun} and {rows[~label].mean():.1%} of the other rows"


def _copy(features: Features, is_case: Bools) -> Iterator[tuple[list[str], str]]:
    """A column that was filled from another in one class, as age at diagnosis is from age."""
    columns = zip(features.columns, features.values.T, strict=True)
    numbers = {column.name: values for column, values in columns if column.kind == "number"}
    smaller_class = min(is_case.sum(), np.sum(~is_case))
    for first, second in akin_pairs(numbers):
        is_equal = numbers[first] == numbers[second]
        if np.count_nonzero(is_equal) < 0.9 * smaller_class:
            continue
        for label, noun in ((is_case, "cases"), (~is_case, "non-cases")):
            if is_equal[label].mean() > max(0.9, 0.5 + is_equal[~label].mean()):
                yield [first, second], f"by being equal in {_shares(is_equal, label, noun)}"


def _best_tails(values: Floats, label: Bools) -> Bools:
    """For each column, the rows beyond nearly every row without the label, on the side that holds
    more with it."""
    others = np.sort(values[~label].T, axis=1)
    known, each = np.sum(~np.isnan(others), axis=1), np.arange(len(others))
    skipped = (0.002 * (known - 1)).astype(int)
    low, high = values < others[each, skipped], values > others[each, known - 1 - skipped]
    is_low = low[label].sum(axis=0) >= high[label].sum(axis=0)
    return np.where(known >= _FEWEST_OF_A_CLASS, np.where(is_low, low, high), False)


def _rule(features: Features, is_case: Bools) -> Iterator[tuple[list[str], str]]:
    """An outcome that is "this or that", or "this and that", of a few cut-offs."""
    for label, noun in ((is_case, "cases"), (~is_case, "non-cases")):
        tails = _best_tails(features.values, label)
        chosen: list[str] = []
        found = np.zeros(len(label), dtype=bool)
        for _ in range(_MOST_TOGETHER):
            gains = tails[label & ~found].sum(axis=0)
            if gains.max() < max(5, 0.03 * label.sum()):
                break
            chosen.append(features.names[gains.argmax()])
            found |= tails[:, gains.argmax()]
        if len(chosen) > 1 and found[label].mean() >= 0.9:
            yield chosen, f"by a rule: {_shares(found, label, noun)} pass a cut-off in one of them"


def _auc(scores: Floats, is_case: Bools) -> float:
    others = np.sort(scores[~is_case])
    ranks = sum(np.searchsorted(others, scores[is_case], side) for side in ("left", "right"))
    return float(np.mean(ranks) / 2 / len(others))


def _formula(features: Features, is_case: Bools) -> Iterator[tuple[list[str], str]]:
    """An outcome that a few numbers compute. Half the rows choose them, and half try them."""
    kept = [n for n, column in enumerate(features.columns) if len(column.levels) <= 2]
    values, fitting = features.values[:, kept], np.arange(len(is_case)) % 2 == 0
    known = ~np.isnan(values)
    values = np.where(known, values - np.nansum(values, axis=0) / known.sum(axis=0).clip(1), 0)
    values /= values.std(axis=0).clip(1e-12)
    if min(np.bincount(2 * is_case + fitting, minlength=4)) < _FEWEST_OF_A_CLASS // 2:
        return
    chosen: list[int] = []
    rows, outcome = values[fitting], is_case[fitting].astype(int)
    risks = np.full(len(outcome), outcome.mean())
    for _ in range(min(_MOST_TOGETHER + 2, len(kept))):
        # The score test of each column, beside those already chosen.
        weights = risks * (1 - risks)
        design = np.column_stack([np.ones(len(rows)), rows[:, chosen]]) * np.sqrt(weights)[:, None]
        explained = np.linalg.qr(design)[0].T @ (rows * np.sqrt(weights)[:, None])
        gains = ((outcome - risks) @ rows) ** 2 / (
            weights @ rows**2 - np.sum(explained**2, axis=0) + 1e-6
        )
        gains[chosen] = 0
        if gains.max() < 6:
            return
        chosen.append(int(gains.argmax()))
        fit = fit_logistic(rows[:, chosen], outcome, ridge=1e-3)
        scores = values[:, chosen] @ fit.slopes + fit.intercept
        risks = expit(scores[fitting])
        if (auc := _auc(scores[~fitting], is_case[~fitting])) >= _NEARLY_PERFECT_AUC:
            if len(names := [features.names[kept[n]] for n in chosen]) > 1:
                yield names, f"by a formula, whose AUC is {auc:.3f} in rows that it had not seen"
            return


@attrs.frozen
class Together(Audit):
    """Stops at a few predictors that give the outcome away together, as treatments do."""

    def examine(self, cohort: Cohort) -> Iterator[Finding]:
        rows = sample_by_class(np.arange(len(cohort)), cohort.outcome, _MOST_ROWS, 0)
        is_case = cohort.outcome[rows] == 1
        if min(is_case.sum(), np.sum(~is_case)) < _FEWEST_OF_A_CLASS:
            return
        # What gives it away alone has its own finding, and would hide the rest.
        spoken_for = {each.column for each in cohort.findings if each.stops}
        sample = cohort.predictors.take(rows)
        sample = Features(np.asfortranarray(sample.values), sample.columns)
        for test in (_treatments, _copy, _rule, _formula):
            others = [n for n, name in enumerate(sample.names) if name not in spoken_for]
            if not others:
                return
            for names, how in itertools.islice(test(sample.select(others), is_case), 1):
                spoken_for.update(names)
                listed = ", ".join(map(repr, names))
                message = f"{listed} {'give' if names[1:] else 'gives'} the outcome away, {how}."
                yield from (
                    Finding("giveaway-together", message, name, stops=True) for name in names
                )
