"""Odds ratios or, with follow-up, hazard ratios, as papers tabulate them."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

import diabfw
from diabfw import (
    ANY_ROWS,
    Analysis,
    Cohort,
    Context,
    Fault,
    Features,
    Floats,
    InputError,
    RunView,
    Values,
    option,
)
from diabfw_analyses.characteristics import Rows
from diabfw_analyses.ratio_terms import Terms, terms_of
from diabfw_analyses.regressions import Slopes, log_hazard_ratios, log_odds_ratios
from diabfw_kit.frames import Tables, sample_by_class, tables
from diabfw_kit.gate.cohort import Gate
from diabfw_kit.gate.counts import WITHHELD
from diabfw_kit.imputation.rubin import pooled
from diabfw_kit.variance import Spread
from diabfw_kit.weighted import median, of_rows

Regression = Callable[[Floats, Cohort], Slopes]


def _imputations(run: RunView, cohort: Cohort, features: Features) -> list[Features]:
    """By the primary model's own multiple imputation, if it has one."""
    sets: Any = run.recipe["features"]
    steps = (step for each in sets.values() for step in each["steps"])
    if not (step := next((s for s in steps if s.get("strategy") == "multiple"), None)):
        return []
    options = {key: step[key] for key in ("strategy", "draws", "sweeps") if key in step}
    imputer = diabfw.component(diabfw.Preprocessor, step["use"], **options)
    rows = attrs.evolve(cohort.sample, features=features)
    contexts = (Context(run.seed + draw, draw=draw) for draw in range(imputer.times_to_fit))
    return [imputer.fit(rows, context).transform_sample(rows) for context in contexts]


def _by_rubins_rules(draws: list[Slopes], rows: int) -> Iterator[tuple[float, Spread] | None]:
    for term in zip(*draws, strict=True):
        if None in term:
            yield None
            continue
        freedom = min(term[0][1].freedom, max(rows - len(draws[0]) - 1, 1))
        yield pooled([slope for slope, _ in term], [each.variance for _, each in term], freedom)


def _side_by_side(chosen: list[Terms], features: Features, weight: Floats | None) -> Floats:
    """A number's gaps get its median. An answer's get a term of their own, after all the others."""
    columns, of_gaps = [], []
    for terms, given in zip(chosen, features.values.T, strict=True):
        values = terms.columns(given)
        gaps = np.isnan(values[:, 0])
        values[gaps] = 0 if terms.reference else median(values[~gaps, 0], of_rows(weight, ~gaps))
        columns.append(values)
        of_gaps += [gaps] * bool(terms.reference and gaps.any())
    return np.column_stack([*columns, *{each.tobytes(): each for each in of_gaps}.values()])


@attrs.frozen(slots=False)
class _Ratios(Analysis):
    terms: int = option(
        "The most terms in the joint model, smallest p-values first.", 60, at_least=1
    )
    references: dict[str, str] = option(
        "By variable, the answer that the others are set against; by default, the commonest.", {}
    )
    steps: dict[str, float] = option(
        "By number, what its ratio is per; by default, a power of ten.", {}
    )

    accepts: ClassVar = ANY_ROWS

    def __attrs_post_init__(self) -> None:
        for name in [name for name, step in self.steps.items() if not step > 0]:
            raise InputError(Fault(f"steps.{name}", "must be above 0"))

    @abstractmethod
    def cohort(self, run: RunView) -> Cohort | None:
        """The rows to use, if it applies to this study."""

    def _terms(self, cohort: Cohort) -> Iterator[tuple[str, Floats, Terms]]:
        features, gate = cohort.predictors, Gate(cohort)
        # A validation may read a variable that its model has dropped, for a subgroup.
        known = {*features.names, *cohort.aside.names}
        for name in sorted((self.references.keys() | self.steps.keys()) - known):
            raise InputError(
                f"there is no predictor {name!r}. {diabfw.suggest(name, features.names)}"
            )
        for position, column in enumerate(features.columns):
            values, name = np.ascontiguousarray(features.values[:, position]), column.name
            chosen = self.references.get(name), self.steps.get(name)
            if (terms := terms_of(position, column, values, gate, *chosen)).terms:
                yield name, values, terms

    def settled(self, run: RunView) -> Values:
        cohort = self.cohort(run)
        found = {name: terms for name, _, terms in self._terms(cohort)} if cohort else {}
        return {
            "references": {name: t.reference.label for name, t in found.items() if t.reference},
            "steps": {name: t.step for name, t in found.items() if not t.reference},
        }

    def table(self, run: RunView, regress: Regression, ratio: str) -> Rows:
        if (whole := self.cohort(run)) is None:
            return
        # The regressions take many subsets of the rows, and need none of the other columns.
        cohort = attrs.evolve(whole, predictors=whole.predictors.select([]), ingredients=None)
        variables = []
        for name, values, terms in self._terms(whole):
            columns = terms.columns(values)
            known = ~np.isnan(columns[:, 0])
            alone = regress(columns[known], cohort.take(known))
            rows = int(known.sum()) if terms.counts_rows else None
            for term, each in zip(terms.terms, alone, strict=True):
                shared = {"variable": name, "model": "univariate", "rows": rows, "term": term.label}
                yield shared | _cells(ratio, each, term.alone)
            if p_values := [spread.p(slope) for slope, spread in filter(None, alone)]:
                variables.append((min(p_values), terms))
        variables.sort(key=lambda variable: variable[0])
        counts = np.cumsum([len(terms.terms) for _, terms in variables])
        if chosen := [
            terms for _, terms in variables[: np.searchsorted(counts, self.terms, "right")]
        ]:
            kept = whole.predictors.select(terms.position for terms in chosen)
            slopes, draws = _together(run, cohort, chosen, kept, regress)
            named = ((n, term) for n, t in zip(kept.names, chosen, strict=True) for term in t.terms)
            for (name, term), each in zip(named, slopes, strict=False):
                shared = {"variable": name, "model": "multivariate", "rows": len(cohort)}
                shared |= {"term": term.label, "imputations": draws}
                yield shared | _cells(ratio, each, term.together)


def _together(
    run: RunView, cohort: Cohort, chosen: list[Terms], features: Features, regress: Regression
) -> tuple[Slopes, int]:
    """Also, the number of imputations."""
    if np.isnan(features.values).any() and (draws := _imputations(run, cohort, features)):
        count = sum(len(terms.terms) for terms in chosen)
        slopes = [
            regress(_side_by_side(chosen, each, cohort.weight), cohort)[:count] for each in draws
        ]
        return list(_by_rubins_rules(slopes, len(cohort))), len(draws)
    return regress(_side_by_side(chosen, features, cohort.weight), cohort), 0


def _cells(ratio: str, found: tuple[float, Spread] | None, may_show: bool) -> dict[str, object]:
    keys = (ratio, "low", "high", "p", "coefficient", "standard_error")
    if found is None or abs(found[0]) > 50 or not may_show:
        return dict.fromkeys(keys) | {"why_not": "not estimable" if may_show else WITHHELD}
    slope, spread = found
    ratios = map(math.exp, (slope, slope - spread.margin, slope + spread.margin))
    figures = (*ratios, spread.p(slope), slope, spread.variance**0.5)
    return dict(zip(keys, figures, strict=True)) | {"why_not": ""}


@attrs.frozen
class OddsRatios(_Ratios):
    """Each variable alone, on the rows that have it; then together, with gaps filled."""

    rows: int = option(
        "The most rows to use, unless it is a survey; the rarer class is sampled last.",
        50_000,
        at_least=100,
    )

    def cohort(self, run: RunView) -> Cohort | None:
        if (cohort := run.as_read).follow_up:
            return None
        if cohort.weight is not None or cohort.design or len(cohort) <= self.rows:
            return cohort
        return cohort.take(
            sample_by_class(np.arange(len(cohort)), cohort.outcome, self.rows, run.seed)
        )

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        return tables(odds_ratios=self.table(run, log_odds_ratios, "odds_ratio"))

    def describe(self) -> str:
        return (
            "Odds ratios came from unpenalised logistic regression, on each variable alone and "
            "on several together."
        )


@attrs.frozen
class HazardRatios(_Ratios):
    """With follow-up, cause-specific Cox regression on each variable alone, and then together."""

    def cohort(self, run: RunView) -> Cohort | None:
        return run.as_read if run.as_read.follow_up else None

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        return tables(hazard_ratios=self.table(run, log_hazard_ratios, "hazard_ratio"))

    def describe(self) -> str:
        return (
            "Hazard ratios came from cause-specific Cox regression over all follow-up, on each "
            "variable alone and on several together."
        )
