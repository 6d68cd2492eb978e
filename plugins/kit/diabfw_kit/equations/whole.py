"""A model as it is handed over: its equation, its rule for a yes, and its legend."""

from typing import Any, Self

import attrs
import numpy as np

from diabfw import Cohort, Floats, Predictor
from diabfw_kit.equations.composing import equation_of
from diabfw_kit.equations.formula import Formula, figure
from diabfw_kit.equations.scorer import Printed
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.gate.cohort import Gate


def _tells_of_a_few(formula: Formula, cohort: Cohort) -> str:
    features, gate = cohort.predictors, Gate(cohort)
    text = " ".join([*formula.terms, *formula.define.values()])
    for name in formula.variables(features.names):
        column, values = features.column(name), features[name]
        known = np.unique(values[~np.isnan(values)])
        if column.levels:
            counts = gate.people.counts(
                np.nan_to_num(values, nan=len(column.levels)).astype(int), len(column.levels) + 1
            )
            if any(
                repr(level) in text
                for level, n in zip(column.levels, counts, strict=False)
                if n < SMALLEST_CELL
            ):
                return "it names an answer that few patients gave; recode that"
        elif len(known) > 1 and not gate.may_describe(column, values):
            return f"few patients differ in {name!r}; drop it"
        elif (
            len(known) > 1
            and f") / {figure(float(known[-1] - known[0]))})" in text
            and not all(gate.people.are_enough(values == end) for end in known[[0, -1]])
        ):
            return f"it gives the extremes of {name!r}; use standardize in place of min_max"
    return ""


@attrs.frozen
class WrittenModel:
    formula: Formula
    fewest_points: float | None
    """That are a yes. Without it, a yes is a risk above the predictor's cut-off."""
    legend: tuple[dict[str, Any], ...]
    private: str
    """Why it tells of so few patients that it may not be shared; nothing, if it may."""

    @classmethod
    def of(cls, model: Predictor, cohort: Cohort) -> Self | None:
        chain, formula = model.chain(cohort.predictors), equation_of(model, cohort.predictors)
        if chain is None or formula is None:
            return None
        is_fitted_plainly = chain.steps or not isinstance(chain.scorer, Printed)
        private = _tells_of_a_few(formula, cohort) if is_fitted_plainly else ""
        if not isinstance(chain.scorer, Printed):
            return cls(formula, None, (), private)
        # After steps, a legend would describe their output and not the user's variables.
        is_true = not chain.steps or all("variable" not in row for row in chain.scorer.legend)
        return cls(
            formula,
            chain.scorer.fewest_points(model.threshold),
            chain.scorer.legend * is_true,
            private,
        )

    @property
    def card_totals(self) -> Floats:
        """Each total up to the highest of a learned card; none for any other model."""
        rows = [row for row in self.legend if "points" in row]
        names = {row["variable"] for row in rows}
        most = sum(max(float(r["points"]) for r in rows if r["variable"] == name) for name in names)
        return np.arange(most + 1.0 if rows else 0.0)
