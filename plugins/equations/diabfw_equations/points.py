"""A points card."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import ANY_INPUT, Bools, Classifier, Column, Context, Floats, Sample, option
from diabfw_equations.regression import regression_of
from diabfw_equations.searching import Search
from diabfw_equations.terms import nearest
from diabfw_kit.equations.formula import Formula, figure, logistic_in
from diabfw_kit.equations.scorer import Printed
from diabfw_kit.equations.writing import is_one_of, or_else
from diabfw_kit.gate.people import People
from diabfw_kit.logistic import expit, fit_logistic
from diabfw_kit.newton import gram
from diabfw_kit.tables.expressions import quoted
from diabfw_kit.terms import common_levels
from diabfw_kit.weighted import commonest, median, present, quantiles
from diabfw_kit.wording import listed

_MOST_CANDIDATES = 30
_SHARES = np.r_[0.02, np.arange(1, 20) / 20, 0.98]
_STEPS_BETWEEN_QUARTILES = 3


def _round_cuts(known: Floats, weight: Floats | None) -> list[float]:
    """At multiples of 1, 2 or 5 in the last digit."""
    cuts = quantiles(known, _SHARES, weight)
    widest = (cuts[15] - cuts[5] or float(np.ptp(known))) / _STEPS_BETWEEN_QUARTILES
    power = 10.0 ** math.floor(math.log10(widest))
    step = max(each * power for each in (1, 2, 5) if each * power <= widest * (1 + 1e-9))
    step = step if (known % 1).any() else max(step, 1)
    return sorted({nearest(cut, step) for cut in cuts})


@attrs.frozen(eq=False)
class _Question:
    """A variable, and its possible terms: a number's cut-offs, or a category's levels."""

    column: Column
    usual: float
    """What a gap counts as."""
    cuts: list[float]
    values: Bools

    @classmethod
    def of(cls, column: Column, given: Floats, weight: Floats, people: People) -> _Question:
        known, weights = present(given, weight)
        if column.kind == "number":
            usual, cuts = median(known, weights), _round_cuts(known, weights)
            values = np.nan_to_num(given, nan=usual)[:, None] >= cuts
        else:
            usual = commonest(known, weights)
            cuts = (
                [1.0]
                if column.kind == "binary"
                else list(map(float, common_levels(given, weight, 12)))
            )
            values = np.nan_to_num(given, nan=usual)[:, None] == cuts
        kept = np.array(
            [people.are_enough(each) and people.are_enough(~each) for each in values.T], bool
        )
        return cls(column, usual, list(itertools.compress(cuts, kept)), values[:, kept])

    def scored(self, points: np.ndarray) -> tuple[str, list[tuple[str, int]]]:
        """Its expression, and each answer's points, of which the fewest are 0."""
        cuts, text = (
            [cut for cut, each in zip(self.cuts, points, strict=True) if each],
            quoted(self.column.name),
        )
        if self.column.kind == "number":
            each = np.r_[0, points[points != 0].cumsum()]
            labels = [f"{figure(a)} to under {figure(b)}" for a, b in itertools.pairwise(cuts)]
            labels = [f"under {figure(cuts[0])}", *labels, f"{figure(cuts[-1])} or more"]
            tests, usual = (
                [f"{text} < {figure(cut)}" for cut in cuts],
                int(np.searchsorted(cuts, self.usual, "right")),
            )
        else:
            each, labels = np.r_[points[points != 0], 0], list(map(self.column.show, cuts))
            others = [level for level in self.column.levels or ["no"] if level not in labels]
            tests = [is_one_of(text, [label]) if self.column.levels else text for label in labels]
            labels.append(others[0] if len(others) == 1 else "any other")
            usual = [*cuts, self.usual].index(self.usual)
        each = (each - each.min()).tolist()
        choice = " ".join(
            f"{score} if {test} else" for score, test in zip(each, tests, strict=False)
        )
        return or_else(f"{choice} {each[-1]}", each[usual]), [
            *zip(labels, each, strict=True),
            ("not known", each[usual]),
        ]


@attrs.frozen
class Points(Classifier):
    """A card of a few questions, with round cut-offs and small whole points.

    It is fitted to follow `regression`. Give it a feature set with no steps.
    """

    max_variables: int = option("The most questions.", 6, at_least=1, at_most=_MOST_CANDIDATES)
    max_terms: int = option(
        "The most cut-offs and answers that change the total.", 10, at_least=1, at_most=60
    )
    max_points: int = option(
        "The most by which one of those changes it.", 5, at_least=1, at_most=15
    )

    accepts: ClassVar = ANY_INPUT | {"weights"}

    def fit(self, train: Sample, context: Context) -> Printed:
        smooth, features = regression_of(train, _MOST_CANDIDATES)
        intercept, slopes = smooth.solve()
        logits = smooth.design @ slopes + intercept
        people = People(train.groups, train.outcome)
        questions = [
            _Question.of(t.column, features[t.column.name], smooth.weight, people)
            for t in smooth.terms
        ]
        terms = np.hstack([np.empty((len(train), 0)), *(each.values for each in questions)])
        owner = np.repeat(np.arange(len(questions)), [len(each.cuts) for each in questions])
        curvature = smooth.weight * expit(logits) * expit(-logits)
        terms -= curvature @ terms / curvature.sum()
        limits = self.max_variables, self.max_terms, self.max_points
        points = Search(
            gram(terms, curvature), (curvature * logits) @ terms, owner, *limits
        ).points()
        scored = {
            each.column: each.scored(points[owner == n])
            for n, each in enumerate(questions)
            if points[owner == n].any()
        }
        formula = Formula("points", tuple(text for text, _ in scored.values()) or ("0",))
        totals = formula.total(features)
        line = fit_logistic(totals[:, None], expit(logits), ridge=1e-6, weights=smooth.weight)
        risk = logistic_in("points", line.intercept, max(float(line.slopes[0]), 1e-6))
        names = [column.name for column in scored]
        return Printed(
            attrs.evolve(formula, risk=risk),
            legend=tuple(_legend(scored)),
            remarks={"variables": names},
        )

    def describe(self) -> str:
        limits = [
            f"{self.max_variables} variables",
            f"{self.max_terms} terms",
            f"{self.max_points} points a term",
        ]
        return (
            f"A points card of at most {listed(limits)} was fitted to follow a shrunken logistic "
            "regression with splines, and a logistic curve gave each total its risk."
        )


def _legend(
    scored: dict[Column, tuple[str, list[tuple[str, int]]]],
) -> Iterator[dict[str, Any]]:
    for column, (_, answers) in scored.items():
        for answer, points in answers:
            yield {"variable": column.name, "unit": column.unit, "answer": answer, "points": points}
