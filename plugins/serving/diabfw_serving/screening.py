"""Refuses rows that a model would score wrongly without a sign. docs/models.md gives the rules."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from diabfw import Bools, Features, Floats
from diabfw_kit.tables.units import UNITS, converter, human_range, unit_key
from diabfw_kit.tables.variable import Variable
from diabfw_serving.archive import About
from diabfw_serving.profiles import Profile

_FEWEST_FOR_A_SHIFT = 5
_MOST_REASONS = 3


class Refusals:
    """Why each row gets no risk."""

    def __init__(self, rows: int) -> None:
        self.refused = np.zeros(rows, dtype=bool)
        self.shifts: list[str] = []
        """The reasons that apply to a whole column."""
        self._causes: list[tuple[Bools, Callable[[int], str]]] = []

    def add(self, rows: Bools, why: Callable[[int], str]) -> None:
        if rows.any():
            self.refused |= rows
            self._causes.append((rows, why))

    def reason(self, row: int) -> str:
        return "; ".join([why(row) for rows, why in self._causes if rows[row]][:_MOST_REASONS])


def limits(name: str, profile: Profile, variable: Variable) -> tuple[float, float]:
    """The recipe's range or, without one, the training data's fences within what a person can
    have."""
    if variable.range:
        return variable.range[0], variable.range[1]
    low, high = profile.fences()
    human = human_range(name, variable.unit or "")
    if (
        human
        and profile.quantiles
        and human[0] <= profile.quantile(0.02) <= profile.quantile(0.98) <= human[1]
    ):
        # Age is told by its name alone, and a child is outside any adult cohort's fences for good
        # reason.
        return max(low, human[0]), min(high, human[1])
    return low, high


def _other_units(variable: Variable) -> dict[str, tuple[float, float]]:
    if not variable.quantity or not variable.unit:
        return {}
    known = list(UNITS[variable.quantity])
    if unit_key(variable.unit) not in map(unit_key, known):
        return {}
    others = [unit for unit in known if unit_key(unit) != unit_key(variable.unit)]
    return {unit: converter(variable.quantity, unit, variable.unit) for unit in others}


def _explaining_unit(
    value: float, profile: Profile, variable: Variable, share: float
) -> str | None:
    """Another unit in which the value would be ordinary."""
    low, high = profile.quantile(share), profile.quantile(round(1 - share, 3))
    return next(
        (
            u
            for u, (factor, offset) in _other_units(variable).items()
            if low <= value * factor + offset <= high
        ),
        None,
    )


def _cause(name: str, value: float, profile: Profile, variable: Variable) -> str:
    if profile.quantiles and value > 0:
        if unit := _explaining_unit(value, profile, variable, 0.005):
            return (
                f"it is probably in {unit}, not {variable.unit}, so declare its unit (--unit "
                f"{name}={unit})"
            )
        if not 1 / 8 < value / profile.quantile(0.5) < 25:
            return "check its unit, such as mmol/L for mg/dL, and its typing"
    return "check its typing and its unit"


def _shift(
    name: str, values: Floats, outside: Bools, profile: Profile, variable: Variable, declared: bool
) -> str | None:
    counted = ~np.isnan(values) & (values != 0)
    if not profile.quantiles or counted.sum() < 2:
        return None
    median, usual = float(np.median(values[counted])), profile.quantile(0.5)
    is_odd = (
        not profile.quantile(0.02) <= median <= profile.quantile(0.98)
        and not 1 / 1.8 < median / (usual or 1) < 1.8
    )
    explained = not declared and is_odd and _explaining_unit(median, profile, variable, 0.02)
    many, most_outside = counted.sum() >= _FEWEST_FOR_A_SHIFT, outside[counted].mean() > 0.5
    if (many and (explained or most_outside)) or (explained and most_outside):
        figures = f"its median is {median:.4g}, against {usual:.4g} in training"
        return (
            f"the whole column {name} has shifted ({figures}): "
            f"{_cause(name, median, profile, variable)}"
        )
    return None


def screen_number(
    name: str,
    values: Floats,
    profile: Profile,
    variable: Variable,
    declared: bool,
    refusals: Refusals,
) -> None:
    if profile.column.unit == "date":
        return
    low, high = limits(name, profile, variable)
    outside = (values < low) | (values > high)
    if not variable.range and profile.zeros:
        outside &= values != 0
    if variable.range and not declared and profile.quantiles:
        # A generous range must not let another unit through.
        floor, ceiling = profile.fences()
        for factor, offset in _other_units(variable).values():
            as_other = values * factor + offset
            ordinary = (as_other >= profile.quantile(0.005)) & (as_other <= profile.quantile(0.995))
            outside |= ordinary & ((values < floor) | (values > ceiling))
    if shift := _shift(name, values, outside, profile, variable, declared):
        refusals.shifts.append(shift)
        refusals.add(np.ones(len(values), dtype=bool), lambda _: shift)
        return
    expected = f"{low:.3g} to {high:.4g} {variable.unit or ''}".strip()
    refusals.add(
        outside,
        lambda row: (
            f"{name} = {values[row]:.6g} is implausible (limits: {expected}): "
            f"{_cause(name, values[row], profile, variable)}"
        ),
    )


def screen(
    about: About,
    variables: Mapping[str, Variable],
    features: Features,
    declared: Collection[str],
    refusals: Refusals,
) -> None:
    for profile, values in zip(about.profiles, features.values.T, strict=True):
        column = profile.column
        if column.kind == "number":
            screen_number(
                column.name,
                values,
                profile,
                variables[column.name],
                column.name in declared,
                refusals,
            )
        elif column.levels:
            why = f"{column.name} is not one of its levels ({', '.join(column.levels[:20])})"
            refusals.add(values == -1, lambda _, why=why: why)  # type: ignore[misc]
    gaps, names = np.isnan(features.values), features.names
    present = len(names) - gaps.sum(axis=1)
    needed = about.fewest_values if about.takes_gaps else len(names)

    def too_blank(row: int) -> str:
        lacking = [name for name, gap in zip(names, gaps[row], strict=True) if gap]
        listed = ", ".join(lacking[:5]) + (", ..." if lacking[5:] else "")
        return (
            f"only {present[row]} of {len(names)} variables have a value, and the model needs "
            f"{needed} (blank: {listed})"
        )

    refusals.add((present < needed) & ~refusals.refused, too_blank)
