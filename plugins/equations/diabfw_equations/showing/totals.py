"""A card's table from total to risk, with the sensitivity and specificity of each cut-off."""

from collections.abc import Iterator

import numpy as np

from diabfw import Bools, Floats, Ints, RunView
from diabfw_kit.equations.whole import WrittenModel

_MOST_TOTALS = 80


def _rates(is_yes: Bools, outcome: Ints, weight: Floats) -> list[float]:
    right = np.bincount(outcome, weight * (is_yes == outcome), 2) / np.bincount(outcome, weight, 2)
    return [float(right[1]), float(right[0])]


def totals_of(run: RunView, name: str, written: WrittenModel) -> Iterator[dict[str, object]]:
    cohort, formula, held_out = run.cohort, written.formula, run.predictions[name]
    if formula.kind != "points":
        return
    totals, weight = formula.total(cohort.predictors), cohort.scoring_weights()
    is_learned = bool(len(written.card_totals))
    shown = written.card_totals if is_learned else np.unique(totals)
    if not is_learned and len(shown) > _MOST_TOTALS:
        shown = np.unique(np.linspace(shown[0], shown[-1], _MOST_TOTALS // 2).round(1))
    for total, risk in zip(shown, formula.risks(shown), strict=True):
        rates = _rates(totals >= total, cohort.outcome, weight)
        # Each split's card has points of its own, so they meet on the scale of risk.
        if is_learned and len(run.splits[0].train):
            lowest = formula.risks(np.array([total - 0.5]))[0] if total else 0
            rates += _rates(held_out.risk >= lowest, held_out.outcome, held_out.weight)
        keys = ("sensitivity", "specificity", "held_out_sensitivity", "held_out_specificity")
        yield {"total": total, "risk": risk, **dict(zip(keys, rates, strict=False))}
