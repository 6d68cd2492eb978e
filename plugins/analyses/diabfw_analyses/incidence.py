"""Cumulative incidence, for everyone and in groups by predicted risk."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import ANY_ROWS, Analysis, Cohort, Floats, FollowUp, RunView, option
from diabfw_kit.frames import SMALLEST_CELL, Tables, cells_of, tables
from diabfw_kit.gate.counts import is_few
from diabfw_kit.gate.people import People
from diabfw_kit.gate.summaries import wide_enough
from diabfw_kit.variance import layout_of, mean_of, share_between, spread_of
from diabfw_kit.weighted import quantiles

_STEPS = 60
_FEWEST_IN_A_GROUP = 40


def aalen_johansen(rows: FollowUp, weight: Floats, times: Floats) -> tuple[Floats, Floats]:
    """The incidence by each of these times, and each row's influence on that by the horizon."""
    from diabfw_kit.cox import RiskSets

    if not rows.outcome.any():
        return np.zeros(len(times)), np.zeros(len(weight))
    sets = RiskSets(rows.time, (rows.ended > 0) & (rows.time <= rows.horizon), weight)
    at_risk, cases = sets.totals(np.ones(len(weight)))[0], sets.totals(1.0 * rows.outcome)[1]
    free = np.r_[1, np.cumprod(1 - sets.events / at_risk)[:-1]]
    incidence = np.cumsum(free * cases / at_risk)
    # A case adds to the incidence at its time, and any event takes from all that follows.
    adds = free / at_risk
    takes = (incidence[-1] - incidence) / (at_risk - sets.events).clip(1e-9)
    expected = sets.so_far((adds * cases - takes * sets.events) / at_risk)
    pulls = rows.outcome * sets.at_event(adds) - sets.at_event(takes) - expected
    return np.r_[0, incidence][np.searchsorted(sets.times, times, "right")], weight * pulls


def _group(name: str, cohort: Cohort, risks: Floats) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    rows, layout = cohort.follow_up, layout_of(cohort)
    assert rows is not None
    weight = np.ones(len(cohort)) if cohort.weight is None else cohort.weight
    times = np.linspace(0, rows.horizon, _STEPS + 1).round(9)
    curve, pulls = aalen_johansen(rows, weight, times)
    at_risk = len(cohort) - np.searchsorted(np.sort(rows.time), times)
    summary = {
        "group": name,
        "rows": len(cohort),
        "cases": int(cohort.outcome.sum()),
        "competing": int(np.sum((rows.ended == 2) & (rows.time <= rows.horizon))),
        "person_years": float(rows.time.clip(max=rows.horizon).sum()),
        "risk": np.average(risks, weights=weight),
        **cells_of(share_between(float(curve[-1]), spread_of(pulls, layout))),
        "weighted": None,
    }
    if rows.is_known.any():
        summary["weighted"] = mean_of(1.0 * cohort.outcome, cohort.outcome_weight, layout)[0]
    people, ended = People(cohort.groups, cohort.outcome), np.searchsorted(times, rows.time)
    kept = wide_enough(
        _STEPS, lambda a, b: people.are_enough((cohort.outcome == 1) & (a < ended) & (ended <= b))
    ) or [0, _STEPS]
    points = zip(times, np.interp(times, times[kept], curve[kept]), at_risk, strict=True)
    return summary, [
        {"group": name, "years": t, "incidence": y, "at_risk": n}
        for t, y, n in points
        if n >= SMALLEST_CELL
    ]


@attrs.frozen
class Incidence(Analysis):
    """With follow-up, Aalen and Johansen's incidence by the primary model's held-out risk."""

    groups: int = option("The most groups, of equal size.", 4, at_least=1, at_most=7)

    accepts: ClassVar = ANY_ROWS

    def _parts(self, cohort: Cohort, risks: Floats) -> Iterator[tuple[str, Cohort, Floats]]:
        yield "everyone", cohort, risks
        count = max(1, min(self.groups, len(risks) // _FEWEST_IN_A_GROUP))
        cuts = quantiles(risks, np.arange(1, count) / count, cohort.weight)
        # Round cuts, so that each group's label is exactly true of it.
        cuts = np.unique([float(f"{cut:.2g}") for cut in cuts])
        people, place = People(cohort.groups, cohort.outcome), np.searchsorted(cuts, risks, "right")
        edges = wide_enough(
            len(cuts) + 1,
            lambda a, b: people.are_enough((cohort.outcome == 1) & (a <= place) & (place < b)),
        )
        cuts = cuts[[edge - 1 for edge in edges[1:-1]]]
        shown, place = [f"{100 * cut:g}%" for cut in cuts], np.searchsorted(cuts, risks, "right")
        for number in np.unique(place).tolist() if np.ptp(place) else ():
            label = " to ".join(shown[max(number - 1, 0) : number + 1])
            label = (
                f"under {label}" if not number else label + " or more" * int(number == len(cuts))
            )
            yield label, cohort.take(place == number), risks[place == number]

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        if not run.cohort.follow_up:
            return {}
        first = run.layout.runs(by_fold=False)[0]
        cohort = attrs.evolve(run.cohort, predictors=run.cohort.predictors.select([]))
        risks = next(iter(run.predictions.values())).risk[first]
        found = [_group(*part) for part in self._parts(cohort.take(run.positions[first]), risks)]
        summaries = [summary for summary, _ in found]
        if any(is_few(each["competing"]) for each in summaries):
            summaries = [each | {"competing": None} for each in summaries]
        return tables(
            risk_groups=summaries,
            incidence=[point for _, curve in found for point in curve],
        )

    def describe(self) -> str:
        return (
            "Cumulative incidence was estimated by Aalen and Johansen's method, in groups by "
            "predicted risk, and drawn through points at least five cases apart."
        )
