"""Unpenalised regressions of the outcome, with each slope's variance."""

import math

import numpy as np

from diabfw import Cohort, Floats, relative_weights
from diabfw_kit.logistic import fit_logistic
from diabfw_kit.variance import Spread, layout_of, spread_of

# It lets the other terms be estimated beside one that separates or repeats.
_FAINT_RIDGE = 1e-6
_WIDEST_ERROR = 5.0  # On the log scale; beyond it, the classes are as good as separated.

type Slopes = list[tuple[float, Spread] | None]
"""None for one that cannot be estimated."""


def _weights(cohort: Cohort) -> Floats:
    return np.ones(len(cohort)) if cohort.weight is None else relative_weights(cohort.weight)


def _is_plain(cohort: Cohort) -> bool:
    """Otherwise variances come from the sandwich, by patient or by the survey's design."""
    has_own_rows = np.bincount(layout_of(cohort).groups).max() == 1
    return bool(has_own_rows and cohort.weight is None and cohort.design is None)


def _with_spreads(slopes: Floats, modelled: Floats, pulls: Floats | None, cohort: Cohort) -> Slopes:
    spreads = [Spread(abs(float(variance))) for variance in modelled]
    if pulls is not None:
        layout = layout_of(cohort)
        spreads = [spread_of(each, layout) for each in pulls.T]
    return [
        (float(slope), spread)
        if spread.variance > 0 and math.sqrt(max(spread.variance, abs(plain))) < _WIDEST_ERROR
        else None
        for slope, spread, plain in zip(slopes, spreads, modelled, strict=True)
    ]


def log_odds_ratios(values: Floats, cohort: Cohort) -> Slopes:
    if len(np.unique(cohort.outcome)) < 2:
        return [None] * values.shape[1]
    fitted = fit_logistic(values, cohort.outcome, ridge=_FAINT_RIDGE, weights=_weights(cohort))
    modelled = np.diag(np.linalg.inv(fitted.information))[1:]
    pulls = (
        None
        if _is_plain(cohort)
        else fitted.influences(values, cohort.outcome, _weights(cohort))[:, 1:]
    )
    return _with_spreads(fitted.slopes, modelled, pulls, cohort)


def log_hazard_ratios(values: Floats, cohort: Cohort) -> Slopes:
    from diabfw_kit.cox import RiskSets, fit_cox

    if not cohort.follow_up or not (event := cohort.follow_up.ended == 1).any():
        return [None] * values.shape[1]
    sets = RiskSets(cohort.follow_up.time, event, _weights(cohort))
    fitted = fit_cox(values, sets, ridge=_FAINT_RIDGE)
    pulls = None if _is_plain(cohort) else fitted.influences(values, sets)
    return _with_spreads(fitted.slopes, np.diag(np.linalg.inv(fitted.information)), pulls, cohort)
