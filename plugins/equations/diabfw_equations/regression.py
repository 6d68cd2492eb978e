"""A logistic regression that is printed in full."""

from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import ANY_INPUT, Classifier, Context, Features, Sample, option
from diabfw_equations.shrinking import Problem, shrunken
from diabfw_equations.terms import Terms, terms_of
from diabfw_kit.equations.formula import Formula, figure
from diabfw_kit.equations.scorer import Printed
from diabfw_kit.gaps import telling_gaps_in, with_drawn_answers
from diabfw_kit.gate.people import People
from diabfw_kit.telling import most_telling
from diabfw_kit.weighted import effective
from diabfw_kit.wording import listed

_MOST_CANDIDATES = 150
_DIGITS, _DIGITS_OF_A_SPLINE = 5, 7  # Its cubes nearly cancel.


def regression_of(train: Sample, most: int) -> tuple[Problem, Features]:
    """Also the rows that it learns from, with any blanks that mark the outcome filled."""
    weight = effective(train.weight_or_ones)
    features = with_drawn_answers(train.features, telling_gaps_in(train))
    terms = terms_of(
        features.select(most_telling(features, 1.0 * train.outcome, weight, _MOST_CANDIDATES)),
        weight,
        train.features,
        People(train.groups, train.outcome),
    )
    return shrunken(list(terms), train.outcome, weight, most), features


def _legend(terms: Terms, is_bent: bool) -> dict[str, Any]:
    form = (
        f"a restricted cubic spline with knots at {listed(map(figure, terms.knots))}"
        if is_bent
        else terms.form
    )
    return {
        "variable": terms.column.name,
        "unit": terms.column.unit,
        "form": form,
        "limits": terms.limits,
        "gap": terms.gap,
    }


@attrs.frozen
class Regression(Classifier):
    """Logistic regression with shrinkage, and splines where the data supports them.

    Give it a feature set with no steps: it is written in your own variables and units. Its fits
    record their `variables`, the most telling first.
    """

    max_variables: int = option(
        "With more, it chooses so many, one by one.", 50, at_least=1, at_most=_MOST_CANDIDATES
    )

    accepts: ClassVar = ANY_INPUT | {"weights"}

    def fit(self, train: Sample, context: Context) -> Printed:
        problem = regression_of(train, self.max_variables)[0]
        (intercept, slopes), texts, define, legend = (
            problem.solve(),
            list[str](),
            dict[str, str](),
            [],
        )
        for number, terms in enumerate(problem.terms):
            own = problem.owner == number
            is_bent = bool(problem.is_bend[own].any())
            basis = np.hstack([terms.straight, terms.bends]) if is_bent else terms.straight
            pairs = zip(basis @ slopes[own], terms.texts, strict=True)
            digits = _DIGITS_OF_A_SPLINE if is_bent else _DIGITS
            texts += [f"{figure(slope, digits)} * {text}" for slope, text in pairs if slope]
            define |= terms.define
            legend.append(_legend(terms, is_bent))
        formula = Formula("log_odds", (figure(intercept, _DIGITS_OF_A_SPLINE), *texts), define)
        return Printed(
            formula,
            legend=tuple(legend),
            remarks={
                "variables": [legend[n]["variable"] for n in problem.best_variables(len(legend))]
            },
        )

    def describe(self) -> str:
        return (
            "Logistic regression was fitted with ridge penalties that maximised the marginal "
            f"likelihood, on up to {self.max_variables} variables. Numbers were limited to about "
            "their "
            "central 98%, and had a restricted cubic spline where the data supported one. Gaps "
            "were "
            "filled with a median or the average answer, and had a term of their own where there "
            "were ten or more."
        )
