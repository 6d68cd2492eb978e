"""Logistic regression whose penalties, splines and variables are chosen by the evidence.

Each penalty maximises the marginal likelihood, by MacKay's (1992) updates on the likelihood's
quadratic approximation. That takes no folds, so a fit takes milliseconds.
"""

from collections.abc import Sequence

import attrs
import numpy as np

from diabfw import Floats, Ints
from diabfw_equations.terms import Terms
from diabfw_kit.logistic import expit, fit_logistic
from diabfw_kit.newton import gram

_FIRST_PENALTY, _FIRST_BEND_PENALTY = 4.0, 25.0
_WEAKEST, _STRONGEST = 0.25, 1e5
_UPDATES = 12
_LIKENESS = 2.0  # The degrees of freedom of the slopes' prior: a few may be far larger.


@attrs.define(eq=False)
class Problem:
    terms: Sequence[Terms]
    outcome: Ints
    weight: Floats
    design: Floats
    owner: Ints
    """The variable of each column."""
    is_bend: np.ndarray
    penalty: Floats
    approximation: tuple[Floats, Floats] = attrs.Factory(lambda: (np.empty((0, 0)), np.empty(0)))
    """The `quadratic` by which the evidence was weighed."""

    @classmethod
    def of(cls, terms: Sequence[Terms], outcome: Ints, weight: Floats) -> Problem:
        parts = [each.values @ basis for each in terms for basis in (each.straight, each.bends)]
        place = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
        design, is_bend = np.hstack([np.empty((len(outcome), 0)), *parts]), place % 2 == 1
        penalty = np.where(is_bend, _FIRST_BEND_PENALTY, _FIRST_PENALTY)
        return cls(terms, outcome, weight, design, place // 2, is_bend, penalty)

    def keep(self, kept: np.ndarray) -> None:
        self.design, self.owner = self.design[:, kept], self.owner[kept]
        self.is_bend, self.penalty = self.is_bend[kept], self.penalty[kept]

    def solve(self) -> tuple[float, Floats]:
        scale = self.penalty**-0.5
        fitted = fit_logistic(self.design * scale, self.outcome, ridge=1, weights=self.weight)
        return fitted.intercept, fitted.slopes * scale

    def quadratic(self) -> tuple[Floats, Floats]:
        """The log-likelihood near its best is b · x - x · H x / 2. This gives H and b."""
        intercept, slopes = self.solve()
        risks = expit(self.design @ slopes + intercept)
        curvature = self.weight * risks * (1 - risks)
        centred = self.design - curvature @ self.design / curvature.sum()
        hessian = gram(centred, curvature)
        return hessian, hessian @ slopes + (self.weight * (self.outcome - risks)) @ centred

    def weigh_the_evidence(self) -> None:
        """Set the penalties, and drop each spline that is over half shrunk away."""
        (hessian, pull), straight = self.quadratic(), ~self.is_bend
        for _ in range(_UPDATES):
            covariance = np.linalg.inv(hessian + np.diag(self.penalty))
            learned, squares = (
                1 - self.penalty * np.diag(covariance),
                (covariance @ pull) ** 2 + 1e-12,
            )
            shared = learned[straight].sum() / squares[straight].sum()
            shared = float(np.clip(shared, _WEAKEST, _STRONGEST))
            of_bends, bent, count = (
                np.bincount(self.owner, each * self.is_bend)[self.owner]
                for each in (learned, squares, 1.0)
            )
            own = (learned + _LIKENESS) / (squares + _LIKENESS / shared)
            self.penalty = np.where(straight, own, of_bends / (bent + 1e-12)).clip(
                _WEAKEST, _STRONGEST
            )
        self.keep(kept := straight | (of_bends > count / 2))
        self.approximation = hessian[np.ix_(kept, kept)], pull[kept]

    def best_variables(self, most: int) -> list[int]:
        """Each in turn the one that adds most to the evidence."""
        hessian, pull = self.approximation
        left, chosen = hessian + np.diag(self.penalty), list[int]()
        columns = {int(each): np.flatnonzero(self.owner == each) for each in np.unique(self.owner)}

        def gain(variable: int) -> float:
            own = columns[variable]
            block = left[np.ix_(own, own)]
            cost = np.linalg.slogdet(block)[1] - np.log(self.penalty[own]).sum()
            return float(pull[own] @ np.linalg.solve(block, pull[own]) - cost)

        while columns and len(chosen) < most:
            chosen.append(max(columns, key=gain))
            own = columns.pop(chosen[-1])
            explained = np.linalg.solve(left[np.ix_(own, own)], left[own]).T
            left, pull = left - explained @ left[own], pull - explained @ pull[own]
        return chosen


def shrunken(terms: Sequence[Terms], outcome: Ints, weight: Floats, most: int) -> Problem:
    problem = Problem.of(terms, outcome, weight)
    if terms:
        problem.weigh_the_evidence()
    if len(terms) > most:
        problem = Problem.of(
            [terms[n] for n in sorted(problem.best_variables(most))], outcome, weight
        )
        problem.weigh_the_evidence()
    return problem
