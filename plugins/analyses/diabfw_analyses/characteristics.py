"""Each variable's summary in each group of the cohort, by any sampling weights."""

import math
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from diabfw import Cohort, Column, Estimate, Floats, Ints, Layout
from diabfw_kit.frames import cells_of
from diabfw_kit.gate.cells import Cell, Cells
from diabfw_kit.gate.cohort import Gate
from diabfw_kit.gate.counts import WITHHELD
from diabfw_kit.gate.summaries import FEWEST_FOR_A_MEAN, FEWEST_FOR_QUARTILES
from diabfw_kit.variance import layout_of, mean_of, share_between
from diabfw_kit.weighted import of_rows, present, quantiles, variances

Rows = Iterator[dict[str, Any]]

EVERYONE = "everyone"
_FIGURES = ("missing", "count", "mean", "sd", "q1", "median", "q3", "low", "high")


@attrs.frozen(eq=False)
class _Group:
    rows: Ints
    weight: Floats | None
    layout: Layout | None
    """For a survey's intervals."""


def groups_of(cohort: Cohort, gate: Gate) -> dict[str, _Group]:
    names, classes = ["non-cases", "cases", "censored earlier"], gate.classes
    if cohort.follow_up and classes.max() < 2 and not cohort.follow_up.is_known.all():
        names[0] = "non-cases or censored"
    masks = {EVERYONE: classes >= 0} | {name: classes == n for n, name in enumerate(names)}
    layout = layout_of(cohort) if cohort.design or cohort.weight is not None else None
    return {
        name: _Group(
            np.flatnonzero(mask), of_rows(cohort.weight, mask), layout and layout.take(mask)
        )
        for name, mask in masks.items()
        if mask.any()
    }


def _mean(values: Floats, group: _Group, *, is_share: bool) -> dict[str, float | None]:
    known, weight = present(values, group.weight)
    mean = float(np.average(known, weights=weight))
    found: dict[str, float | None] = {"mean": mean}
    if not is_share:
        found["sd"] = float(np.sqrt(variances(known, weight) * len(known) / (len(known) - 1)))
    if group.layout:
        spread = mean_of(known, weight, group.layout.take(~np.isnan(values)))[1]
        plain = Estimate(mean, mean - spread.margin, mean + spread.margin)
        between = share_between(mean, spread) if is_share else plain
        found |= {"low": between.low, "high": between.high} if spread.variance < np.inf else {}
    return found


def _measured(values: Floats, cells: Cells, groups: dict[str, _Group], gate: Gate) -> Rows:
    people = {
        name: gate.people.count(g.rows[~np.isnan(values[g.rows])]) for name, g in groups.items()
    }
    has_means = not any(
        gate.people.one_dominates(values, group.rows)
        for name, group in groups.items()
        if people[name] >= FEWEST_FOR_A_MEAN
    )
    for name, group in groups.items():
        own, found = values[group.rows], dict[str, Any](group=name)
        known, weight = present(own, group.weight)
        # One group's mean would follow from the others'.
        if (
            has_means
            and (people[name] if name == EVERYONE else min(people.values())) >= FEWEST_FOR_A_MEAN
        ):
            figures = _mean(own, group, is_share=False)
            if figures["sd"] and not all(_may_count_gaps(cells, each) for each in groups):
                # Further digits would give the number of values.
                digits = 1 - math.floor(math.log10(figures["sd"]))
                figures = {key: each and round(each, digits) for key, each in figures.items()}
            found |= figures
        if people[name] >= FEWEST_FOR_A_MEAN:
            q1, found["median"], q3 = quantiles(known, [0.25, 0.5, 0.75], weight)
            found |= {"q1": q1, "q3": q3} if people[name] >= FEWEST_FOR_QUARTILES else {}
        yield found


def _may_count(cell: Cell | None, group: str) -> bool:
    return cell is None or group == EVERYONE or not cell.is_hidden


def _may_count_gaps(cells: Cells, group: str) -> bool:
    gaps = cells.of_gaps
    return gaps is None or (gaps.is_plain and _may_count(gaps, group))


def _answered(column: Column, values: Floats, cells: Cells, groups: dict[str, _Group]) -> Rows:
    for number, cell in enumerate(cells.cells):
        if cell.codes == (cells.gap,) or (column.kind == "binary" and 1 not in cell.codes):
            continue
        for name, group in groups.items():
            found = dict[str, Any](level=cell.label, group=name)
            if _may_count(cell, name):
                inside = 1.0 * (cells.place[group.rows] == number)
                found["count"] = int(inside.sum())
                # Otherwise a share of those with a value would give their number.
                if all(_may_count_gaps(cells, each) for each in groups):
                    inside[np.isnan(values[group.rows])] = np.nan
                found |= {} if np.isnan(inside).all() else _mean(inside, group, is_share=True)
            yield found


def characteristics_of(
    column: Column, values: Floats, cells: Cells, groups: dict[str, _Group], gate: Gate
) -> Rows:
    """A figure that is withheld is blank."""
    if column.name in gate.withheld:
        kind, rows = WITHHELD, iter([{"group": name} for name in groups])
    elif cells.are_answers:
        kind, rows = "answer", _answered(column, values, cells, groups)
    else:
        kind, rows = "number", _measured(values, cells, groups, gate)
    gaps = {
        name: int(np.isnan(values[group.rows]).sum())
        for name, group in groups.items()
        if kind != WITHHELD and _may_count_gaps(cells, name)
    }
    for row in rows:
        what = {"variable": column.name, "unit": column.unit, "kind": kind, "level": ""}
        sizes = {"group": row["group"], "rows": len(groups[row["group"]].rows)}
        yield what | sizes | dict.fromkeys(_FIGURES) | {"missing": gaps.get(row["group"])} | row


def share_of_cases(cohort: Cohort) -> Rows:
    if cohort.outcome_weight is not None or cohort.design:
        found = mean_of(1.0 * cohort.outcome, cohort.outcome_weight, layout_of(cohort))
        yield cells_of(share_between(*found)) | {"freedom": found[1].freedom}
