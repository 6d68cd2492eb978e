"""What the primary model relies on, in the user's own variables."""

from collections import defaultdict
from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

import diabfw
from diabfw import (
    ANY_ROWS,
    Analysis,
    Cohort,
    Context,
    Features,
    Floats,
    FoldView,
    Predictions,
    Predictor,
    RunView,
    option,
)
from diabfw_kit.frames import (
    SMALLEST_CELL,
    Tables,
    has_enough_cases,
    sample_by_class,
    sample_of,
    tables,
)
from diabfw_kit.gate.cohort import gate_of
from diabfw_kit.gate.counts import WITHHELD
from diabfw_kit.gate.people import People
from diabfw_kit.gate.summaries import effects_by_third
from diabfw_kit.shapley import MOST_EXPLAINED, shapley_values, spread_of, worth_explaining
from diabfw_kit.weighted import commonest, median, of_rows, present

_MOST_SHUFFLES = 5
_FEWEST_ROWS = 40
_BACKGROUND = 12
_ROWS_FOR_BACKGROUND = 2000


@attrs.frozen
class Permutation(Analysis[tuple[int, Floats] | None, object]):
    """How far the AUC on held-out rows falls when one variable is shuffled among them."""

    budget: int = option("About how many rows to score, over all folds.", 100_000, at_least=1000)

    accepts: ClassVar = ANY_ROWS

    def of_fold(self, fold: FoldView) -> tuple[int, Floats] | None:
        cohort, width = fold.cohort, len(fold.cohort.predictors.columns)
        allowed = max(_FEWEST_ROWS, int(self.budget * fold.share / min(width, MOST_EXPLAINED)))
        weight = cohort.scoring_weights()
        rows = sample_by_class(
            fold.split.test[weight[fold.split.test] > 0], cohort.outcome, allowed, fold.context.seed
        )
        held_out, outcome = cohort.predictors.take(rows), cohort.outcome[rows]
        by_column = np.ascontiguousarray(held_out.values.T)
        # As for the AUC itself, a small site is left out.
        if np.bincount(outcome, minlength=2).min() < (SMALLEST_CELL if fold.split.site else 1):
            return None
        metric, model = diabfw.component(diabfw.Metric, "auc"), fold.primary
        random = np.random.default_rng(fold.context.seed)
        shuffles = min(_MOST_SHUFFLES, allowed // len(rows))

        def aucs(values: Floats) -> list[float]:
            scores = model.score(Features(values, held_out.columns)).reshape(-1, len(rows))
            return [
                metric.value(Predictions(outcome, each, each > 0.5, each, weight[rows]))
                for each in scores
            ]

        (whole,), drops = aucs(held_out.values), np.full(width, np.nan)
        for position in worth_explaining(cohort.predictors, model.score):
            fold.context.checkpoint()
            shuffled = np.tile(by_column, shuffles).T
            shuffled[:, position] = random.permuted(
                shuffled[:, position].reshape(shuffles, -1), axis=1
            ).ravel()
            drops[position] = whole - np.mean(aucs(shuffled))
        return len(rows), drops

    def tables(
        self, run: RunView, of_folds: Sequence[tuple[int, Floats] | None], of_model: object
    ) -> Tables:
        folds = list(filter(None, of_folds)) * has_enough_cases(run)
        drops = np.array([each for _, each in folds]).T
        shuffled = ~np.isnan(drops).all(axis=-1)
        return tables(
            permutation_importance=(
                {
                    "variable": name,
                    "auc_drop": each.mean(),
                    "sd_over_folds": each.std(ddof=1) if len(each) > 1 else None,
                    "rows": sum(rows for rows, _ in folds),
                }
                for at, name in enumerate(run.cohort.predictors.names if folds else ())
                if shuffled[at] and name not in gate_of(run).withheld
                for each in [np.nan_to_num(drops[at])]
            )
        )

    def describe(self) -> str:
        return (
            "A variable's importance was the fall in AUC in the scored rows when its values were "
            "shuffled."
        )


def typical_case(cohort: Cohort) -> tuple[Features, list[str]]:
    """Nobody: each variable's median, or commonest answer, among the cases; also as it is shown."""
    values, shown, people = [], [], People(cohort.groups, cohort.outcome)
    cases = np.flatnonzero(cohort.outcome)
    for column, own in zip(
        cohort.predictors.columns, cohort.predictors.values[cases].T, strict=True
    ):
        given, weight = present(own, of_rows(cohort.outcome_weight, cases))
        value, behind = np.nan, cases[~np.isnan(own)]
        if len(given) and column.kind == "number":
            value = float(f"{median(given, weight):.3g}")
        elif len(given):
            behind = cases[own == (value := commonest(given, weight))]
        values.append(value)
        shown.append(column.show(value) if people.are_enough(behind) else WITHHELD)
    return Features(np.array([values]), cohort.predictors.columns), shown


def _like_the_population(cohort: Cohort, most: int, seed: int) -> Features:
    rows = sample_of(np.arange(len(cohort)), most, seed)
    if (weight := cohort.scoring_weights() if cohort.prevalence else cohort.weight) is not None:
        rows = np.random.default_rng(seed).choice(len(cohort), len(rows), p=weight / weight.sum())
    return cohort.predictors.take(rows)


@attrs.frozen
class Shap(Analysis[object, dict[str, list[dict[str, object]]]]):
    """SHAP values, in units of risk, of the model fitted on all rows."""

    budget: int = option("About how many rows to score.", 60_000, at_least=1000)

    accepts: ClassVar = ANY_ROWS

    def of_model(
        self, model: Predictor, cohort: Cohort, context: Context
    ) -> dict[str, list[dict[str, object]]]:
        def risk(features: Features) -> Floats:
            context.checkpoint()
            return model.risk(model.score(features))

        pool = _like_the_population(cohort, _ROWS_FOR_BACKGROUND, context.seed)
        explained, risks = worth_explaining(cohort.predictors, model.score), risk(pool)
        columns = pool.select(explained).columns
        paths = int(np.clip(self.budget // (2 * _FEWEST_ROWS * len(columns)), 2, _BACKGROUND))
        count = int(np.clip(self.budget // (2 * paths * len(columns)), _FEWEST_ROWS, 300))
        rows = _like_the_population(cohort, count, context.seed + 1)
        typical, shown = typical_case(cohort)
        (_, values), (base, (parts,)) = (
            shapley_values(risk, each, pool.values[spread_of(risks, n)], context.seed, explained)
            for each, n in ((rows, paths), (typical, 4 * paths))
        )

        summary: list[dict[str, object]] = []
        for column, given, effects in zip(columns, rows.values.T[explained], values.T, strict=True):
            known = np.sort(given[~np.isnan(given)])
            middle = (
                np.searchsorted(known, given, "left") + np.searchsorted(known, given, "right")
            ) / 2
            ranks = np.where(
                np.isnan(given) | (len(column.levels) > 2), np.nan, middle / max(len(known), 1)
            )
            shared = {"variable": column.name, "rows": len(rows)}
            summary += [shared | row for row in effects_by_third(effects, ranks)]
        waterfall: list[dict[str, object]] = [
            {"variable": column.name, "value": shown[at], "shap": part, "base": base, "risk": end}
            for end in risk(typical)
            for column, at, part in zip(columns, explained, parts, strict=True)
        ]
        return {"shap": summary, "shap_waterfall": waterfall}

    def tables(
        self, run: RunView, of_folds: Sequence[object], of_model: dict[str, list[dict[str, object]]]
    ) -> Tables:
        withheld = gate_of(run).withheld
        shown = {
            name: [row for row in rows if row["variable"] not in withheld]
            for name, rows in of_model.items()
        }
        return tables(**shown)

    def describe(self) -> str:
        return "SHAP values were estimated from sampled orders of the variables."


@attrs.frozen
class TreeImportance(Analysis[dict[str, dict[str, float]], object]):
    """The trees' own importances, for each result whose inputs are the user's variables."""

    accepts: ClassVar = ANY_ROWS

    def of_fold(self, fold: FoldView) -> dict[str, dict[str, float]]:
        found, variables = {}, {column.source for column in fold.cohort.predictors.columns}
        for name, predictor in fold.predictors.items():
            shares: dict[str, float] = {}
            for column, importance in predictor().importances(fold.cohort.predictors):
                source = column.source if column.source in variables else "(learned features)"
                shares[source] = shares.get(source, 0) + importance
            if shares.keys() & variables:
                found[name] = shares
        return found

    def tables(
        self, run: RunView, of_folds: Sequence[dict[str, dict[str, float]]], of_model: object
    ) -> Tables:
        totals: dict[tuple[str, str], float] = defaultdict(float)
        for fold in of_folds:
            for name, shares in fold.items():
                for variable, share in shares.items():
                    totals[name, variable] += share / len(of_folds)
        return tables(
            tree_importance=(
                {"model": name, "variable": variable, "importance": share}
                for (name, variable), share in totals.items()
                if variable not in gate_of(run).withheld
            )
        )
